"""Colliders that have a density, whose objects a liquid moves."""

import subprocess
import tomllib

import bpy
import numpy as np
import pytest
from stage import activate, at, blob, marked, point_emitter, pool, same

pytestmark = pytest.mark.long


def crate(location=(0.1, 0, 1), **values):
    body = marked("collider", name="crate", size=1, location=location, settings={"use_density": True} | values)
    body.scale = 0.6, 0.5, 0.3
    return body


def place(obj, frame, subframe=0.0):
    bpy.context.scene.frame_set(frame, subframe=subframe)
    return np.array(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world)


def thrown():
    """A crate that moves 0.5 m and turns 10 degrees a frame, in a tank with no gravity and only a drop of liquid."""
    marked("volume", size=0.3, location=(0, 0, -0.6)).hide_render = True
    body = crate((-1, 0, 0.3), velocity=(12, 0, 0), angular_velocity=(0, 0, 240))
    system = marked("system", settings={"model": "liquid", "gravity": 0, "capacity": 100, "frame_end": 4})
    system.scale, system.clarion.liquid.spacing = (2, 1, 1), 0.1
    return system, body


def limit_to(system, *objects):
    system.clarion.collection = bpy.data.collections.new("wet")
    for obj in objects:
        system.clarion.collection.objects.link(obj)


def flight(frame):
    cos, sin = np.cos(np.radians(10 * frame)), np.sin(np.radians(10 * frame))
    return [[0.6 * cos, -0.5 * sin, 0, frame / 2 - 1], [0.6 * sin, 0.5 * cos, 0, 0], [0, 0, 0.3, 0.3], [0, 0, 0, 1]]


def test_a_body_floats_as_the_engine_has_it_and_its_motion_is_no_edit(scene, extension, steps):
    body, system = crate(density=400), pool()
    body.rotation_euler.x = 0.3
    start = np.array(body.matrix_basis)
    played = {frame: place(body, frame) for frame in range(1, 41)}
    run = extension.simulating.timeline.status(system).run
    (engine,) = run._simulation.world
    np.testing.assert_allclose(played[40], engine.pose(engine.colliders[0]), atol=1e-5)
    assert 0.45 < np.mean([played[frame][2, 3] for frame in range(20, 41)]) < 0.7  # the water is 0.5 deep
    bpy.context.view_layer.update()
    assert not run.outdated and not system.clarion.problem
    steps.clear()
    for frame in 12, 30, 7:
        same(place(body, frame), played[frame])
    assert len(steps) <= 4
    same(np.array(body.matrix_basis), start)
    np.testing.assert_allclose(place(body, 0), start, atol=1e-6)


def test_a_body_moves_between_frames_and_starts_where_its_parent_puts_it(scene, steps):
    _, body = thrown()
    body.parent = marked("none", bpy.ops.object.empty_add, location=(0, 0, 0.3))
    body.location.z = 0
    for time in 3, 2.25, 0.5:
        np.testing.assert_allclose(place(body, int(time), time % 1), flight(time), atol=5e-3)
    place(body, 2)
    body.location.y = 0.2
    assert place(body, 3)[1, 3] == pytest.approx(0.2, abs=1e-3)


def test_the_users_pose_survives_saving_undo_and_the_end_of_the_density(scene, tmp_path):
    thrown()
    bpy.ops.ed.undo_push()
    scene.frame_set(3)
    bpy.ops.ed.undo_push()
    bpy.data.objects["crate"].clarion.collider.use_density = False
    np.testing.assert_allclose(place(bpy.data.objects["crate"], 3), flight(0), atol=1e-6)
    assert not bpy.data.objects["crate"].constraints
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    np.testing.assert_allclose(bpy.data.objects["crate"].matrix_world, flight(3), atol=5e-3)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    body = bpy.data.objects["crate"]
    np.testing.assert_allclose(body.matrix_world, flight(3), atol=5e-3)
    assert len(body.constraints) == 1
    bpy.data.objects.remove(bpy.data.objects["system"])
    np.testing.assert_allclose(place(body, 3), flight(0), atol=1e-6)


def test_a_duplicate_does_not_share_the_motion_and_a_child_does_not_feed_back(scene, extension):
    system, body = thrown()
    child = bpy.data.objects["volume"]
    child.parent, child.matrix_parent_inverse = body, body.matrix_basis.inverted()
    limit_to(system, body, child)
    scene.frame_set(2)
    scene.collection.objects.link(twin := body.copy())
    twin.location.x = 1.5
    for frame in 1, 2, 3, 1, 2:
        np.testing.assert_allclose(place(body, frame), flight(frame), atol=5e-3)
        assert place(twin, frame)[0, 3] == pytest.approx(1.5, abs=1e-3)
        assert not extension.simulating.timeline.status(system).run.outdated
    assert place(child, 2)[0, 3] > 0.8
    assert "it follows a rigid body, but acts as if that stayed at its start" in system.clarion.problem


@pytest.mark.parametrize("is_baked", [False, True])
def test_cycles_shows_and_blurs_a_body_even_if_its_liquid_is_left_out(render, scene, is_baked):
    system, body = thrown()
    body.clarion.collider.angular_velocity, system.hide_render = (0, 0, 0), True
    if is_baked:
        bpy.ops.clarion.bake()
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 2
    for frame, picture in enumerate(render(2, 3), 2):
        centre, spread = blob(picture)
        np.testing.assert_allclose(centre, (frame / 2 - 1, 0), atol=0.03)
        np.testing.assert_allclose(spread, np.array([np.hypot(0.6, 1), 0.5]) / 12**0.5, atol=0.02)


def test_a_bake_moves_a_body_with_no_device_whatever_is_done_to_it(scene, extension, monkeypatch):
    _, body = thrown()
    bpy.ops.clarion.bake()
    monkeypatch.delattr(extension.device.opencl, "context")
    body.name, body.location.y, body.rotation_euler.x = "renamed", 0.4, 1
    for time in 4, 1.5:
        np.testing.assert_allclose(place(body, int(time), time % 1), flight(time), atol=5e-3)


@pytest.mark.parametrize("suffix", ["abc", "usdc"])
def test_blenders_exporters_write_a_bodys_motion(scene, tmp_path, suffix):
    thrown()[1].data.name = "crate"  # USD names the object after it
    scene.frame_end, path = 4, str(tmp_path / f"shot.{suffix}")
    if suffix == "abc":
        bpy.ops.wm.alembic_export(filepath=path, start=1, end=4, as_background_job=False)
    else:
        bpy.ops.wm.usd_export(filepath=path, export_animation=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    (bpy.ops.wm.alembic_import if suffix == "abc" else bpy.ops.wm.usd_import)(filepath=path)
    for frame in 2, 4:
        np.testing.assert_allclose(place(bpy.data.objects["crate"], frame), flight(frame), atol=5e-3)


def test_another_system_meets_a_body_where_it_is_and_so_does_an_export(scene, tmp_path, clarion_command):
    system, body = thrown()
    body.clarion.collider.angular_velocity = 0, 0, 0
    limit_to(system, body, bpy.data.objects["volume"])
    point_emitter((0, 0, 0.3), burst=1)
    dust = marked("system", name="dust", settings={"gravity": 0, "capacity": 8, "frame_end": 3})
    (struck,) = at(dust, 3)
    assert struck[0] > 0.8  # ahead of the crate
    activate(dust)
    bpy.ops.clarion.export_scene(filepath=str(tmp_path / "shot.toml"))
    liquid, other = tomllib.loads((tmp_path / "shot.toml").read_text())["systems"]
    assert liquid["colliders"][0]["density"] == 500 and other["colliders_from"] == "system"
    subprocess.run([*clarion_command, "run", "shot.toml", "--out", "last.ply"], cwd=tmp_path, check=True)
    assert struck.tobytes() in (tmp_path / "last.ply").read_bytes()

    bpy.data.objects.remove(system)
    assert not at(dust, 3)[0, 0] and "its Density has no effect" in dust.clarion.problem
