import subprocess

import bpy
import numpy as np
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
