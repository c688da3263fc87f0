import subprocess

import bpy
import numpy as np
import pytest
from trimesh.exchange.ply import load_ply


def test_blender_imports_the_points_that_clarion_run_caches(scene, clarion_command, tmp_path):
    (tmp_path / "spray.toml").write_text(
        "emitters = [{ type = 'cone', rate = 2000, speed = 3, position = [1, 2, 3] }]\nforces = [{ type = 'gravity' }]"
    )
    for out in "cache.usdc", "cache/%04d.ply":
        command = [*clarion_command, "run", "spray.toml", "--frames", "6", "--fps", "25", "--out", out]
        subprocess.run(command, cwd=tmp_path, check=True)
    bpy.ops.wm.usd_import(filepath=str(tmp_path / "cache.usdc"))
    (cloud,) = (each for each in scene.objects if each.type == "POINTCLOUD")
    assert (scene.frame_start, scene.frame_end) == (0, 5)

    for frame in 0, 5, 2:
        scene.frame_set(frame)
        evaluated = cloud.evaluated_get(bpy.context.evaluated_depsgraph_get())
        points = [evaluated.matrix_world @ each.vector for each in evaluated.data.attributes["position"].data]
        with (tmp_path / f"cache/{frame:04d}.ply").open("rb") as file:
            expected = load_ply(file)["vertices"]
        assert abs(len(points) - 80 * (frame + 1)) <= 1
        np.testing.assert_allclose(points, expected, atol=1e-6)


BLOB = """
model = { type = "fluid", spacing = 0.05, bounds = [[-2, -2, -2], [2, 2, 2]] }
capacity = 500
emitters = [{ type = "ball", radius = 0.2, fill = true, velocity = [5, 0, 0], color = "#ff8000" }]
"""


def rendered_width(scene, path):
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    alpha = np.reshape(bpy.data.images.load(str(path)).pixels[:], (64, 64, 4))[..., 3]
    return (alpha > 0.02).any(axis=0).sum() * scene.camera.data.ortho_scale / 64


@pytest.mark.long
def test_blender_imports_a_liquids_surface_with_normals_colours_and_motion_blur(scene, clarion_command, tmp_path):
    (tmp_path / "blob.toml").write_text(BLOB)
    for out in "blob.usdc", "%d.ply":
        command = [*clarion_command, "run", "blob.toml", "--frames", "3", "--fps", "25", "--surface", "--out", out]
        subprocess.run(command, cwd=tmp_path, check=True)
    bpy.ops.wm.usd_import(filepath=str(tmp_path / "blob.usdc"))
    (blob,) = (each for each in scene.objects if each.name.startswith("system0"))
    for frame in 2, 0, 1:
        scene.frame_set(frame)
        mesh = blob.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        with (tmp_path / f"{frame}.ply").open("rb") as file:
            expected = load_ply(file)
        corners = expected["faces"].ravel()
        np.testing.assert_allclose([each.co for each in mesh.vertices], expected["vertices"], atol=1e-6)
        assert [each.vertex_index for each in mesh.loops] == corners.tolist()
        normals = [each.vector for each in mesh.corner_normals]
        np.testing.assert_allclose(normals, expected["vertex_normals"][corners], atol=0.02)
        assert np.allclose([each.color for each in mesh.attributes["displayColor"].data], (1, 0.216, 0, 1), atol=0.01)

    bpy.ops.object.camera_add(location=(0.4, 0, 5))
    scene.camera = bpy.context.object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 1
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 32, False
    scene.render.resolution_x = scene.render.resolution_y = 64
    scene.render.resolution_percentage, scene.render.film_transparent = 100, True
    sharp = rendered_width(scene, tmp_path / "sharp.png")
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1
    assert rendered_width(scene, tmp_path / "blurred.png") - sharp == pytest.approx(5 / 25, abs=0.05)
