"""Blender's own exporters."""

import bmesh
import bpy
import numpy as np
import pytest
from stage import marked


def skin(obj):
    """The vertices of its faces in the world, and the volume that they enclose as they face."""
    solid = bmesh.new()
    solid.from_object(obj, bpy.context.evaluated_depsgraph_get())
    volume = solid.calc_volume(signed=True) * abs(obj.matrix_world.determinant())
    return np.array([obj.matrix_world @ each.co for each in solid.verts if each.link_faces]), volume, len(solid.verts)


@pytest.mark.parametrize(("suffix", "mirror"), [("abc", 1), ("abc", -1), ("usdc", 1)])
def test_a_liquid_is_exported_as_its_surface(scene, tmp_path, suffix, mirror):
    marked("volume", size=0.6, location=(1, 0, 0.5))
    system = marked("system", location=(1, 0, 0), settings={"model": "fluid", "capacity": 300, "use_surface": True})
    system.scale, system.clarion.fluid.spacing, scene.frame_end = (mirror * 2, 1, 1.5), 0.1, 8
    expected = {}
    for frame in 2, 8:
        scene.frame_set(frame)
        expected[frame] = skin(system)
    assert expected[8][0][:, 2].mean() < expected[2][0][:, 2].mean() - 0.3
    path = str(tmp_path / f"water.{suffix}")
    if suffix == "abc":
        bpy.ops.wm.alembic_export(filepath=path, start=1, end=8, selected=True, as_background_job=False)
    else:
        bpy.ops.wm.usd_export(filepath=path, export_animation=True, selected_objects_only=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    (bpy.ops.wm.alembic_import if suffix == "abc" else bpy.ops.wm.usd_import)(filepath=path)
    (water,) = (obj for obj in bpy.data.objects if obj.type == "MESH")
    for frame, (corners, _, _) in expected.items():
        bpy.context.scene.frame_set(frame)
        found, volume, count = skin(water)
        np.testing.assert_allclose(found, corners, atol=1e-5)
        assert count == len(found) and 0.15 < volume < 0.35  # no outline, and a cube of 0.216 that faces outwards
