import bpy
import numpy as np
import pytest
from stage import activate, afresh, at, keyed, marked, played, rain, same, seen


def test_a_jump_gives_the_played_frame_from_the_nearest_state(scene, steps):
    system, *_ = rain()
    expected = played(system, 30)
    for frame, cost in (12, 2), (28, 3), (3, 3), (20, 0), (21, 1), (1, 1), (30, 0):
        steps.clear()
        same(at(system, frame), expected[frame])
        assert len(steps) == cost and scene.frame_current == frame
    assert len(at(system, 0)) == 0
    same(afresh(system, 27), expected[27])


def test_kept_states_are_thinned_and_may_vanish(scene, steps, extension, monkeypatch):
    monkeypatch.setattr(extension.simulating.checkpoints, "MOST_STATES", 4)
    system, *_ = rain()
    expected = played(system, 60)
    files = list(extension.simulating.timeline.status(system).run.checkpoints._path(0).parent.iterdir())
    assert 2 <= len(files) <= 4
    for file in files:
        file.unlink()
    same(at(system, 56), expected[56])


@pytest.mark.parametrize("start", [1, -19])
def test_a_subframe_lies_between_its_frames(scene, start):
    marked("emitter", bpy.ops.object.empty_add, settings={"rate": 2400, "speed": 2})
    system = marked("system", settings={"gravity": 0, "frame_start": start})
    position = at(system, start + 9, 0.25)
    shown = seen(system)
    assert len(position) == pytest.approx(1025, abs=1) and shown["age"].max() == pytest.approx(10.25 / 24, abs=1e-3)
    np.testing.assert_allclose(position, shown["velocity"] * shown["age"][:, None], atol=1e-5)
    assert scene.frame_float == start + 9.25
    at(system, start + 29)
    same(at(system, start + 9, 0.25), position)


def test_a_subframe_does_not_cross_a_collider(scene):
    marked("emitter", location=(0, 0, 2), settings={"rate": 2000, "speed": 0})
    marked("collider", bpy.ops.mesh.primitive_plane_add, size=10)
    assert at(marked("system"), 30, 0.9)[:, 2].min() >= 0


EDITS = {
    "setting": lambda system, emitter, floor: setattr(floor.clarion.collider, "bounce", 0.1),
    "fixed setting": lambda system, emitter, floor: setattr(system.clarion, "seed", 1),
    "scale": lambda system, emitter, floor: setattr(emitter, "scale", (2, 2, 2)),
    "keyframe": lambda system, emitter, floor: keyed(emitter.clarion.emitter, "speed", {1: -1, 6: -3, 12: -1}),
    "removal": lambda system, emitter, floor: bpy.data.objects.remove(floor),
    "frame rate": lambda *_: setattr(bpy.context.scene.render, "fps", 30),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("frame", [18, 25, 28])
def test_an_edit_reaches_back_to_the_start(scene, steps, edit, frame):
    system, *others = rain()
    before = at(system, frame)
    at(system, 25)
    EDITS[edit](system, *others)
    after = at(system, frame)
    assert not np.array_equal(after, before)
    same(after, afresh(system, frame))


def test_an_edit_during_playback_shows_at_once_and_fully_on_the_next_lap(scene, steps, extension, monkeypatch):
    system, emitter, _ = rain()
    monkeypatch.setattr(extension.handlers, "_is_playing", lambda: True)
    played(system, 10)
    emitter.clarion.emitter.speed = 50
    bpy.context.view_layer.update()
    steps.clear()
    assert at(system, 12)[:, 2].max() > 4 and len(steps) == 2
    same(played(system, 12)[12], afresh(system, 12))


def test_an_unkeyed_change_survives_and_a_new_look_shows_while_paused(scene, steps, extension):
    system, emitter, _ = rain()
    before = at(system, 10)
    steps.clear()
    system.clarion.appearance.size = 0.5
    assert seen(system)["radius"].min() == 0.25 and not extension.simulating.timeline.status(system).run.outdated
    emitter.location.y = 5
    same(seen(system)["position"], before)
    assert emitter.location.y == 5 and not steps and extension.simulating.timeline.status(system).run.outdated


def test_a_system_that_was_hidden_shows_no_earlier_frame(scene, extension):
    system, *_ = rain()
    at(system, 3)
    system.hide_viewport = True
    scene.frame_set(9)
    system.hide_viewport = False
    assert len(seen(system)["position"]) == 0 and extension.simulating.timeline.status(system).behind
    assert len(at(system, 9)) and not extension.simulating.timeline.status(system).behind


def test_blender_survives_a_tag_after_a_jump(scene):
    system, _, floor = rain()
    expected = at(system, 18)
    at(system, 25)
    floor.update_tag()
    same(at(system, 18), expected)


def test_undo_and_redo(scene):
    system, _, floor = rain()
    before = at(system, 25)
    bpy.ops.ed.undo_push(message="before")
    floor.clarion.collider.bounce = 0.9
    after = at(system, 22)
    bpy.ops.ed.undo_push(message="after")
    bpy.ops.ed.undo()
    same(seen(bpy.data.objects["system"])["position"], before)
    bpy.ops.ed.redo()
    same(seen(bpy.data.objects["system"])["position"], after)


@pytest.mark.parametrize("linked", [False, True])
def test_a_duplicate_starts_the_same_and_goes_its_own_way(scene, linked):
    system, *_ = rain()
    expected = played(system, 12)
    activate(system)
    bpy.ops.object.duplicate(linked=linked)
    twin = bpy.context.object
    same(seen(twin)["position"], expected[12])
    twin.clarion.gravity = -1
    same(at(system, 10), expected[10])
    assert seen(twin)["position"][:, 2].mean() > expected[10][:, 2].mean() + 0.3


def test_a_saved_file_holds_no_particles_and_reopens_on_its_frame(scene, tmp_path):
    marked("emitter", settings={"burst": 90_000})
    system, path = marked("system"), tmp_path / "scene.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    empty, expected = path.stat().st_size, at(system, 9)
    bpy.ops.wm.save_mainfile(compress=False)
    assert path.stat().st_size < empty + 100_000
    same(seen(system)["position"], expected)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    same(seen(bpy.data.objects["system"])["position"], expected)
