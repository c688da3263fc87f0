"""Emitters that move in Blender's ways, and the engine's warnings about motion."""

import subprocess

import bpy
import numpy as np
import pytest
import trimesh
from stage import at, keyed, marked, played, point_emitter, same, seen


def test_an_emitter_that_an_armature_moves_leaves_an_even_trail_at_its_speed(scene):
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    rig.pose.bones[0].driver_add("location", 0).driver.expression = "frame"  # 24 m/s
    emitter = marked("emitter", bpy.ops.mesh.primitive_plane_add, size=0.01, settings={"speed": 0, "rate": 2400})
    emitter.vertex_groups.new(name=rig.pose.bones[0].name).add(range(4), 1, "REPLACE")
    emitter.modifiers.new("", "ARMATURE").object = rig
    system = marked("system", settings={"gravity": 0})
    counts, _ = np.histogram(at(system, 6)[:, 0], bins=20, range=(1, 6))
    assert counts[1:].min() > 20 and counts[1:].max() < 30
    emitter.clarion.emitter.inherit = 1
    at(system, 6)
    np.testing.assert_allclose(seen(system)["velocity"] - (24, 0, 0), 0, atol=0.01)


def test_a_burst_on_the_first_frame_inherits_the_emitters_velocity_in_an_export_too(scene, tmp_path, clarion_command):
    emitter = point_emitter(burst=3, inherit=1)
    emitter.driver_add("location", 0).driver.expression = "frame"
    system = marked("system", settings={"gravity": 0, "frame_start": 10, "frame_end": 12})
    for frame in 10, 12:
        np.testing.assert_allclose(at(system, frame), [(frame, 0, 0)] * 3, atol=1e-4)
    bpy.ops.clarion.export_scene(filepath=str(tmp_path / "shot.toml"))
    subprocess.run([*clarion_command, "run", "shot.toml", "--out", "last.ply"], cwd=tmp_path, check=True)
    same(trimesh.load(tmp_path / "last.ply").vertices, seen(system)["position"])


@pytest.mark.parametrize("role", ["emitter", "collider"])
def test_a_scale_may_pass_through_zero(scene, role):
    point_emitter((0, 0, 3), rate=240)
    keyed(marked(role), "scale", {1: (1, 1, 1), 3: (0, 1, 1), 5: (-1, 1, 1), 7: (0, 0, 0), 9: (1, 1, 1)})
    system = marked("system")
    for frame, position in played(system, 10).items():
        assert len(position) >= 10 * frame - 1 and abs(position).max() < 4
    assert system.clarion.problem == ""


def test_particles_that_are_not_finite_are_removed_with_a_warning(scene):
    point_emitter((1, 0, 0), burst=2)
    point_emitter((-1, 0, 0), burst=3)
    system = marked("system", settings={"model": "flow"})
    system.clarion.flow.source = "(float3)(0, sqrt(p.x), 0)"
    for frame in 4, 12, 8:
        assert len(at(system, frame)) == 2 and system.clarion.problem.count("finite") == 1
    system.clarion.flow.source = "(float3)(0, 1, 0)"
    assert len(at(system, 4)) == 5 and system.clarion.problem == ""


def test_motion_too_slow_for_its_distance_gives_a_warning(scene):
    point_emitter((100_000, 0, 0), burst=1, velocity=(0.02, 0, 0))
    system = marked("system", settings={"gravity": 0})
    assert len(at(system, 4)) == 1 and "nearer to the origin" in system.clarion.problem
