"""Streaks, trails and instanced objects."""

import bpy
import numpy as np
import pytest
from stage import at, marked, point_emitter, seen, shown


def thrown():
    """One particle on a parabola, from a turned and squashed system."""
    point_emitter(burst=1, velocity=(4, 0, 3), color=(1, 0, 0, 1))
    system = marked("system", location=(1, 2, 3), rotation=(1, 0, 1), settings={"capacity": 64, "frame_end": 12})
    system.scale, system.clarion.appearance.size = (3, 1, 0.2), 0.2
    return system


def meshes(system, *, tubes):
    return [(matrix, mesh) for matrix, mesh in shown(system, "MESH") if ("clarion_line" in mesh) == tubes]


def curve(system):
    """The centre, radius and colour of each ring of the one tube."""
    ((matrix, tube),) = meshes(system, tubes=True)
    np.testing.assert_allclose(matrix, np.eye(4), atol=1e-5)
    rings = tube["position"].reshape(-1, 6, 3)
    radius = np.linalg.norm(rings[:, 0] - rings.mean(axis=1), axis=1)
    return {"position": rings.mean(axis=1), "radius": radius, "particle_color": tube["particle_color"][::6]}


def test_a_streak_lies_along_the_velocity_and_starts_no_earlier_than_the_birth(scene):
    system = thrown()
    assert len(at(system, 12)) == 1 and not meshes(system, tubes=True)
    system.clarion.appearance.streak = 0.25  # while paused
    for frame, seconds in (12, 0.25), (3, 0.125):
        head = at(system, frame)[0]
        line = curve(system)
        np.testing.assert_allclose(
            line["position"][[0, -1]], [head - seconds * seen(system)["velocity"][0], head], atol=1e-5
        )
        np.testing.assert_allclose(line["radius"][[0, -1]], (0, 0.1), atol=1e-6)
        np.testing.assert_allclose(line["particle_color"], [(1, 0, 0, 1)] * 3)
    system.clarion.appearance.streak = 0
    assert len(at(system, 3)) == 1 and not meshes(system, tubes=True)


@pytest.mark.long
def test_a_trail_and_an_instance_follow_the_path_live_and_baked(scene, steps, tmp_path):
    dart = marked("none", size=1, location=(9, 9, 9))
    for vertex in dart.data.vertices:
        vertex.co = vertex.co.x + 5, vertex.co.y, vertex.co.z * 4
    dart.hide_viewport = True
    system = thrown()
    look = system.clarion.appearance
    look.trail, look.mesh, look.orientation = 0.25, dart, "velocity"

    def check(frame, subframe=0.0):
        scene.frame_set(frame, subframe=subframe)
        seconds = (frame + subframe) / 24
        ((matrix, mesh),) = meshes(system, tubes=False)
        corners = mesh["position"] @ matrix[:3, :3].T + matrix[:3, 3]
        along = np.array((4, 0, 3 - 9.81 * seconds))
        np.testing.assert_allclose(corners.mean(axis=0), (4 * seconds, 0, 3 * seconds - 4.905 * seconds**2), atol=0.003)
        assert np.ptp(corners @ along) / np.linalg.norm(along) == pytest.approx(0.2, abs=1e-3)
        x, _, z = curve(system)["position"].T
        np.testing.assert_allclose(z, 3 * x / 4 - 4.905 * (x / 4) ** 2, atol=0.003)
        np.testing.assert_allclose(x[[0, -1]], (frame / 6 - 1, frame / 6), atol=0.003)
        assert not shown(system, "POINTCLOUD")

    for frame in 12, 7, 11:  # the last two from checkpoints
        check(frame)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.clarion.bake()
    look.trail, look.orientation = 0, "random"
    check(9)
    check(9, 0.25)
    look.mesh = marked("none", bpy.ops.mesh.primitive_monkey_add)
    assert [len(mesh["position"]) for _, mesh in meshes(system, tubes=False)] == [507]
    look.mesh = None
    assert len(at(system, 9)) == 1 and not meshes(system, tubes=False)
