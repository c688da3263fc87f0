"""A Liquid, its surface mesh and its whitewater."""

import subprocess
import tomllib
from pathlib import Path

import bmesh
import bpy
import numpy as np
import pytest
import trimesh
from stage import activate, at, attributes, blob, keyed, marked, pool, same, seen, skin


def enclosed(system):
    mesh = skin(system)
    solid = trimesh.Trimesh(mesh["position"], mesh["triangles"], process=False)
    assert solid.is_watertight
    return solid.volume


def flying_ball(**values):
    """A red ball of liquid, 1 m across, that moves 0.5 m a frame in a turned, squashed and mirrored tank."""
    ball = {"velocity": (12 / values.get("time_scale", 1), 0, 0), "color": (1, 0, 0, 1)}
    marked("volume", bpy.ops.mesh.primitive_uv_sphere_add, radius=0.5, location=(-1, 0, 0), settings=ball)
    bpy.context.object.hide_render = True
    own = {"model": "liquid", "gravity": 0, "capacity": 1000} | values
    system = marked("system", rotation=(0, 0, np.pi / 2), settings=own)
    system.scale, system.clarion.liquid.spacing = (-1, 2, 1), 0.1
    return system


def test_the_surface_is_the_engines_mesh_in_the_world(scene, extension):
    system = flying_ball(time_scale=0.5)
    system.clarion.meshing.thickness = 0.25
    scene.frame_set(2)
    (engine,) = extension.simulating.timeline.status(system).run._simulation.world
    expected, found = engine.surface(thickness=0.25), skin(system)
    np.testing.assert_allclose(found["position"], expected.vertices, atol=1e-5)
    np.testing.assert_allclose(found["velocity"], expected.velocities / 2, atol=1e-4)
    np.testing.assert_allclose(found["particle_color"], [(1, 0, 0, 1)] * len(expected.vertices), atol=1e-3)
    assert bpy.app.version < (4, 5) or np.allclose(found["normal"], expected.vertex_normals, atol=1e-3)
    assert len(seen(system)["position"]) == 0
    system.clarion.meshing.thickness = 0
    assert enclosed(system) == pytest.approx(np.pi / 6, rel=0.1)
    assert not extension.simulating.timeline.status(system).run.outdated

    before = skin(system)["position"]
    scene.frame_set(2, subframe=0.25)
    np.testing.assert_allclose(skin(system)["position"] - before, [(0.125, 0, 0)] * len(before), atol=0.01)
    system.clarion.use_surface = False
    assert len(at(system, 2)) > 400 and len(skin(system)["position"]) == 0


def test_cycles_blurs_the_surface_and_shows_its_colour(render, scene):
    flying_ball()
    (sharp,) = render(2, 2)
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 2
    (centre, spread), (blurred_centre, blurred) = blob(sharp), blob(*render(2, 2))
    np.testing.assert_allclose([centre, blurred_centre], 0, atol=0.04)
    np.testing.assert_allclose(blurred, (np.hypot(spread[0], 12**-0.5), spread[1]), atol=0.02)
    red, green, blue = sharp[sharp[..., 3] > 0.99, :3].mean(axis=0)
    assert red > 2 * max(green, blue)


def test_a_baked_surface_plays_with_no_device_and_keeps_its_particles(scene, extension, tmp_path, monkeypatch):
    flying_ball(frame_end=2, bake_particles=True)
    scene.frame_set(2)
    expected = skin(bpy.context.object)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.clarion.bake()
    bpy.ops.wm.save_mainfile()
    monkeypatch.delattr(extension.device.opencl, "context")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    system = bpy.data.objects["system"]
    for name, values in skin(system).items():
        same(values, expected[name])
    system.clarion.use_surface = False
    assert len(seen(system)["position"]) > 400

    file = next(tmp_path.glob("*/*/000001.clarion.npz"))
    arrays = dict(np.load(file))
    np.savez(file, **arrays | {"surface.triangles": arrays["surface.triangles"] + 1})
    assert len(at(system, 1)) == 0 and "damaged" in system.clarion.problem


def test_a_liquid_is_baked_as_its_surface_alone_by_default(scene):
    system = flying_ball(frame_end=1)
    bpy.ops.clarion.bake()
    assert enclosed(system) == pytest.approx(np.pi / 6, rel=0.1) and not system.clarion.problem
    system.clarion.use_surface = False
    assert len(at(system, 1)) == 0 and "Only its surface was baked" in system.clarion.problem


def test_a_bake_with_no_mesh_gets_its_surface_through_a_volume(scene):
    system = flying_ball(frame_end=1, use_surface=False)
    bpy.ops.clarion.bake()
    system.clarion.use_surface = True
    solid = bmesh.new()
    solid.from_object(system, bpy.context.evaluated_depsgraph_get())
    assert {len(face.verts) for face in solid.faces} == {4} and 0.5 < 2 * solid.calc_volume() < 0.9


def test_a_surface_that_was_on_in_clarion_0_1_keeps_its_look(scene):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "fixtures/version1_surface.blend"))
    system = bpy.data.objects["system"]

    def shape():
        mesh = system.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        (material,) = {mesh.materials[face.material_index].name for face in mesh.polygons}
        return material, {len(face.vertices) for face in mesh.polygons}, attributes(mesh)["position"]

    material, sides, position = shape()
    position = position[:-8]  # without the tank's outline
    assert (material, sides) == ("Clarion Water", {4})
    if bpy.app.version < (5, 0):  # which lays its voxels differently
        np.testing.assert_allclose(position, np.reshape(system["released_surface"], (-1, 3)), atol=1e-3)
    system.clarion.surface_method = "mesh"
    assert shape()[:2] == ("Clarion Water", {3})


def test_a_moving_tank_and_whitewater_with_no_liquid_are_messages(scene):
    system = flying_ball()
    keyed(system, "location", {1: (0, 0, 0), 3: (1, 0, 0)})
    foam = marked("system", name="foam", settings={"model": "whitewater"})
    scene.frame_set(3)
    assert "tank moves or changes at frame 2" in system.clarion.problem
    assert "set its Source to a Liquid" in foam.clarion.problem


@pytest.mark.long
def test_a_hose_fills_the_tank_and_a_drain_empties_it(scene):
    nozzle = {"radius": 0.2, "speed": 2, "budget": 150}
    marked("hose", bpy.ops.object.empty_add, location=(0, 0, 0.9), rotation=(np.pi, 0, 0), settings=nozzle)
    drain = marked("collider", size=1.5, location=(0, 0, -2), settings={"kill": True})
    keyed(drain, "location", {20: (0, 0, -2), 22: (0, 0, -0.4)})
    system = marked("system", size=1, location=(0, 0, 0.5), settings={"model": "liquid", "use_surface": False})
    system.clarion.capacity, system.clarion.liquid.spacing = 1000, 0.1
    assert len(at(system, 20)) == 150 and len(at(system, 36)) == 0 and not system.clarion.problem


@pytest.mark.long
def test_the_menus_give_liquids_that_fall_and_keep_their_volume(scene):
    with pytest.raises(RuntimeError, match="Select at least one closed mesh"):
        bpy.ops.clarion.quick_liquid()
    bpy.ops.mesh.primitive_cube_add()
    for add, volume in (bpy.ops.clarion.quick_liquid, 8), (bpy.ops.clarion.add_liquid, 3.36):
        add()
        system = bpy.context.object
        bpy.context.scene.frame_set(1)
        height = skin(system)["position"][:, 2].mean()
        bpy.context.scene.frame_set(6)
        assert skin(system)["position"][:, 2].mean() < height - 0.02 and not system.clarion.problem
        assert enclosed(system) == pytest.approx(volume, rel=0.05)
        bpy.ops.wm.read_homefile(use_empty=True)


@pytest.mark.long
def test_whitewater_comes_from_its_liquid_and_is_exported_with_it(scene, steps, tmp_path, clarion_command):
    liquid = pool()
    marked("volume", size=0.6, location=(0, 0, 1.2), settings={"velocity": (0, 0, -4)})
    activate(liquid)
    bpy.ops.clarion.add_whitewater()
    foam = bpy.context.object
    foam.clarion.capacity, foam.clarion.frame_end, foam.clarion.whitewater.amount = 5000, 12, 3
    steps.clear()
    expected, grains = at(foam, 12), seen(foam)
    assert len(expected) > 50 and len({*grains["particle_kind"]} & {0, 1, 2}) > 1 and grains["radius"].max() > 0.002
    assert len(steps) <= 13 and not foam.clarion.problem
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    materials = [each.object.data.materials[0].name for each in instances if each.object.type == "POINTCLOUD"]
    assert materials == ["Clarion Whitewater"]
    at(foam, 7)
    liquid.hide_viewport = True
    same(at(foam, 12), expected)

    liquid.clarion.meshing.smoothing = 1
    bpy.ops.clarion.export_scene(filepath=str(tmp_path / "shot.toml"))
    written = tomllib.loads((tmp_path / "shot.toml").read_text())
    assert written["systems"][1]["model"]["source"] == "pool" and written["meshing"]["smoothing"] == 1
    subprocess.run([*clarion_command, "run", "shot.toml", "--out", "last.ply"], cwd=tmp_path, check=True)
    written = {tuple(row) for row in trimesh.load(tmp_path / "last.ply", process=False).vertices}
    assert {tuple(row) for row in expected.tolist()} <= written
