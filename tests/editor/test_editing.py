"""The editor without a window: what it saves, what it asks, and what undo brings back."""

import codecs
import os
import stat
import tomllib
from pathlib import Path

import av
import numpy as np
import pytest

from clarion.records import Record, settings
from clarion.render.editable import titled
from clarion.render.renderers import default_view
from clarion.scene import Player, Scene, builtin_scenes
from clarion.scene._editor import scene_file
from clarion.scene._editor.draft import first_draft
from clarion.scene._editor.live_player import LivePlayer
from clarion.scene._editor.merging import merged
from clarion.scene._editor.new_tables import FAMILIES, addable_kinds, new_table

SCENE = """# A spray.
capacity = 1_000

[[emitters]]                # The only one.
type = "cone"
rate = 1_000                # A second.
lifetime = 0.5
position = [0.123456789, 0, 0]
speed = { times = [0, 1], values = [1, 2] }

[[forces]]
type = "gravity"

[camera]
position = [0, -5, 0]
target = [0, 0, 0]
"""
FILE = Path("s.toml")


def slid(value):
    """As a slider gives it."""
    return np.float32(value).tolist()


def emitter(editor):
    return editor.player.systems[0].emitters[0]


def step(editor, record, name, value):
    editor.change(record, name, value)
    editor.end_step()


def described(record):
    values = {name: getattr(record, name) for name in settings(type(record))}
    return {name: described(each) if isinstance(each, Record) else repr(each) for name, each in values.items()}


def assert_the_file_gives_what_plays(editor, **options):
    """Compares every setting with those of an ordinary player of the saved file."""
    players = editor.player, Player(editor.player._ctx, Scene(editor.saving.file.path), size=(64, 48), **options)
    found = []
    for player in players:
        player._seek(0.25)
        records = titled(player.systems, ()) | {"camera": player.renderer.camera, "look": player._look}
        records |= dict(enumerate(player.solids)) | {"playback": player._playback}
        found.append({title: described(record) | {"samples": None} for title, record in records.items()})
    assert found[0] == found[1]


def answer(editor, key):
    editor.saving.answer(next(each for each in editor.saving.question.answers if each.key == key))


def edit_elsewhere(editor, text):
    FILE.write_text(text)
    os.utime(FILE, ns=(0, FILE.stat().st_mtime_ns + 10**9))  # A file system's clock may be coarse.
    editor.saving.poll()


def test_a_save_writes_only_the_changes_and_the_run_goes_on(edit):
    editor = edit(SCENE, particles=3000)
    player = editor.player
    editor.step(0.02, player.size)
    editor.change(emitter(editor), "rate", 4500.0)  # for three times the file's particles
    editor.change(emitter(editor), "position", slid([0.123456789, 0.1, 0]))
    editor.change(emitter(editor), "lifetime", slid(0.7))
    editor.change(emitter(editor), "lifetime", 0.5)
    editor.change(emitter(editor), "speed", slid(3.3))
    editor.change(player.systems[0].forces[0], "acceleration", slid([0, 0, -9.81]))
    editor.change(player.renderer.camera, "position", np.array([1 / 3, -5.1, 1e-17]))
    editor.change(player.renderer.look, "background", slid([1, 0.5, 0, 1]))
    editor.change(player._playback, "time_scale", 0.5)
    assert "emitters[0].speed no longer follows its keyframes" in editor.said[0]
    assert editor.saving.is_unsaved and editor.is_changed(emitter(editor))
    assert not editor.is_changed(player.systems[0].forces[0])

    assert editor.saving.save()
    expected = SCENE.replace("rate = 1_000", "rate = 1500 ").replace("789, 0, 0]", "789, 0.1, 0]")
    expected = expected.replace("{ times = [0, 1], values = [1, 2] }", "3.3").replace("[0, -5,", "[0.3333, -5.1,")
    expected = expected.replace("1_000\n", "1_000\ntime_scale = 0.5\n") + '\n[render]\nbackground = "#ff8000"\n'
    assert FILE.read_text() == expected
    editor.saving.poll()
    assert editor.player is player and player.time == 0.02
    assert not (editor.saving.is_unsaved or editor.is_changed(emitter(editor)))
    assert_the_file_gives_what_plays(editor, particles=3000)

    editor.move(-1)  # past the save
    assert editor.saving.is_unsaved and editor.saving.save() and FILE.read_text() == SCENE
    assert_the_file_gives_what_plays(editor, particles=3000)


@pytest.mark.parametrize("change", ["appearance", "color", "model"])
def test_what_the_file_left_to_defaults_stays_as_the_window_shows_it(edit, change):
    editor = edit(SCENE)
    system = editor.player.systems[0]
    changes = {
        "appearance": (system.appearance, "speed_range", (0.0, 2.0)),
        "color": (emitter(editor), "color", (1.0, 0.0, 0.0, 1.0)),
        "model": (system.model, "max_step", slid(0.01)),
    }
    editor.change(*changes[change])
    assert editor.saving.save()
    assert_the_file_gives_what_plays(editor)


def test_a_matrix_stays_a_matrix(edit):
    sheared = "transform = [[1, 0.5, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]"
    text = SCENE.replace("position = [0.123456789, 0, 0]", sheared)
    editor = edit(text)
    editor.change(emitter(editor), "position", slid([0.1, 0, 2]))
    editor.saving.save()
    assert FILE.read_text() == text.replace("0.5, 0, 0]", "0.5, 0, 0.1]").replace("1, 0], [0, 0, 0", "1, 2], [0, 0, 0")
    editor.move(-1)
    assert emitter(editor).transform[0].tolist() == [1, 0.5, 0, 0]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_a_save_keeps_the_link_the_permissions_the_mark_and_the_line_endings(edit):
    data, real = codecs.BOM_UTF8 + SCENE.replace("\n", "\r\n").encode(), Path("real.toml")
    real.write_bytes(data)
    real.chmod(0o640)
    FILE.symlink_to(real)
    editor = edit(FILE)
    editor.change(emitter(editor), "angle", 5.0)
    editor.saving.save()
    assert real.read_bytes() == data.replace(b"2] }\r\n", b"2] }\r\nangle = 5\r\n")
    assert FILE.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert sorted(Path().iterdir()) == [real, FILE]


def test_a_failed_save_leaves_the_file_and_the_changes(edit, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    editor = edit(SCENE)
    editor.change(emitter(editor), "angle", 5.0)
    monkeypatch.setattr(os, "fsync", fail)
    editor.saving.ask_to_close()
    answer(editor, "S")
    assert "No space left" in editor.said[-1] and editor.saving.is_unsaved and not editor.saving.may_close
    assert list(Path().iterdir()) == [FILE] and FILE.read_text() == SCENE


def test_settings_that_would_not_start_are_not_saved(edit):
    editor = edit(SCENE)
    editor.change(editor.player.renderer.camera, "position", (0.0, 0.0, 0.0))
    assert not editor.saving.save() and "the same point" in editor.said[-1] and FILE.read_text() == SCENE


@pytest.mark.filterwarnings("ignore:.*its own OpenCL C")
def test_a_read_only_scene_is_saved_as_a_copy_that_finds_its_assets(edit, tmp_path):
    folder = tmp_path / "theirs"
    folder.mkdir()
    (folder / "push.cl").write_text("(float3)(0, 0, k)")
    text = SCENE.replace('"gravity"', '"custom"\nsource = "push.cl"\nparameters = { k = 1, other = 0.5 }')
    (folder / "a.toml").write_text(text)
    folder.chmod(0o555)
    editor = edit(folder / "a.toml")
    force = editor.player.systems[0].forces[0]
    for value in 2.0, 3.0:
        editor.change(force, "parameters", force.parameters | {"k": value})
        editor.saving.save()
    folder.chmod(0o755)
    assert editor.said == [
        f"a.toml is read-only, so a copy is saved: {tmp_path / 'a.toml'}",
        f"Saved {tmp_path / 'a.toml'}",
    ]
    assert Path("a.toml").read_text() == text.replace("k = 1", "k = 3").replace(
        "push.cl", f"{folder.as_posix()}/push.cl"
    )
    assert (folder / "a.toml").read_text() == text


def test_a_built_in_scene_is_copied_with_its_assets_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = Scene("rain")
    file = scene_file.SceneFile(scene)
    assert file.why_not_writable() == "rain is a built-in scene"
    Path("rain.toml").write_text("mine")
    assert file.prepare_copy(scene.files[1:]) == tmp_path / "rain-2.toml"
    assert Path("umbrella.ply").read_bytes() == scene.files[1].read_bytes()
    Path("umbrella.ply").write_text("mine")
    file.write(builtin_scenes()["rain"].read_text(), file.prepare_copy(scene.files[1:]))
    assert Scene(file.path).files == (tmp_path / "rain/rain.toml", tmp_path / "rain/umbrella.ply")
    assert Path("rain.toml").read_text() == Path("umbrella.ply").read_text() == "mine"


def test_closing_asks_only_about_unsaved_changes(edit):
    editor = edit(SCENE)
    saving = editor.saving
    editor.change(emitter(editor), "angle", 5.0)
    for key, closes in ("Esc", False), ("D", True):
        saving.ask_to_close()
        assert not saving.may_close
        answer(editor, key)
        assert saving.may_close == closes and saving.question is None
    editor.release()
    assert list(Path().iterdir()) == [FILE] and FILE.read_text() == SCENE

    saving.may_close = False  # as after Ctrl-C, with no chance to ask
    editor.release()
    assert "angle = 5" in Path("s-unsaved.toml").read_text() and FILE.read_text() == SCENE
    saving.ask_to_close()
    assert saving.may_close and saving.question is None


@pytest.mark.parametrize(("key", "angle", "lifetime"), [("M", 5, 0.75), ("L", 20, 0.75), ("C", 5, 0.5)])
def test_a_file_that_was_edited_elsewhere_is_never_overwritten(edit, key, angle, lifetime):
    editor, theirs = edit(SCENE), SCENE.replace("0.5", "0.75")
    editor.change(emitter(editor), "angle", 5.0)
    edit_elsewhere(editor, theirs)
    answer(editor, "Esc")
    assert not editor.saving.save() and (emitter(editor).angle, emitter(editor).lifetime) == (5, 0.5)
    answer(editor, key)
    assert FILE.read_text() == theirs and editor.saving.is_unsaved == (key == "M")
    assert (emitter(editor).angle, emitter(editor).lifetime) == (angle, lifetime)
    assert editor.saving.save() and editor.saving.file.path.name == ("s-2.toml" if key == "C" else "s.toml")
    assert_the_file_gives_what_plays(editor)


def test_no_merge_is_offered_where_changes_could_go_astray(edit):
    editor = edit(SCENE)
    editor.change(emitter(editor), "angle", 5.0)
    edit_elsewhere(editor, "not TOML")
    assert "not valid TOML" in editor.saving.load_error and editor.saving.question is None
    assert not editor.saving.save()
    assert [each.key for each in editor.saving.question.answers] == ["C", "Esc"]
    answer(editor, "Esc")
    edit_elsewhere(editor, SCENE.replace("[[emitters]]", '[[emitters]]\ntype = "ball"\n[[emitters]]'))
    assert [each.key for each in editor.saving.question.answers] == ["L", "C", "Esc"]


@pytest.mark.parametrize(
    ("theirs", "is_offered"),
    [
        ("ab", True),
        ("aB", True),
        ("abc", True),
        ("ba", False),
        ("Ba", False),
        ("acb", False),
        ("acB", False),
        ("bc", False),
    ],
)
def test_a_merge_tells_tables_of_one_type_apart(theirs, is_offered):
    numbers = {"a": (1, 1), "b": (2, 2), "B": (2, 9), "c": (3, 3)}  # B is b after an edit

    def scene(names):
        tables = ('[[emitters]]\ntype = "cone"\nrate = {}\nspeed = {}\n'.format(*numbers[each]) for each in names)
        return Scene._from_data(FILE, "".join(tables).encode())

    old = scene("ab")
    draft = merged({("emitters", 1, "angle"): 5.0}, old, first_draft(old).table(), scene(theirs))
    assert (draft is not None) == is_offered


@pytest.mark.parametrize("key", ["K", "R"])
def test_looking_round_does_not_cost_the_camera_its_keyframes_unasked(edit, key):
    keyframes = "{ times = [0, 1], values = [[0, -5, 0], [5, 0, 0]] }"
    text = SCENE.replace("[0, -5, 0]", keyframes)
    editor = edit(text)
    for name, value in {"position": (1.0, -4.0, 0.0), "target": (1.0, 0.0, 0.0), "fov": 50.0}.items():
        editor.change(editor.player.renderer.camera, name, value)
    editor.saving.ask_to_close()
    answer(editor, "S")
    assert FILE.read_text() == text and not editor.saving.may_close
    answer(editor, key)
    replaced = text.replace(keyframes, "[1, -4, 0]").replace("target = [0,", "target = [1,")
    assert FILE.read_text() == (text if key == "K" else replaced) + "fov = 50\n"
    assert editor.saving.may_close and not editor.saving.is_unsaved


def test_changes_are_rescued_even_if_the_scene_no_longer_loads(edit):
    Path("dot.png").write_bytes(builtin_scenes()["picture"].with_name("butterfly.png").read_bytes())
    editor = edit(SCENE + '[render]\nsprite = "dot.png"\n')
    editor.change(emitter(editor), "angle", 5.0)
    Path("dot.png").unlink()
    editor.release()
    assert tomllib.loads(Path("s-unsaved.toml").read_text())["emitters"][0]["angle"] == 5


def test_a_mode_left_open_follows_streaks_as_the_saved_file_does(ctx):
    text = 'capacity = 100\nmodel.type = "flock"\nemitters = [{ type = "ball", burst = 10 }]\n'
    player = LivePlayer(ctx, Scene._from_data(FILE, text.encode()), {}, size=(64, 48))
    streak, modes = {("appearance", "streak"): 0.1}, []
    for values in streak, {}, streak:
        player.follow(values)
        modes.append(player._look.mode)
    assert modes == ["opaque", "darts", "opaque"]
    assert player.values_with(player._look, "mode", "darts")["render", "mode"] == "darts"


def test_a_moved_camera_outlasts_a_reload_and_can_be_put_back(edit):
    editor = edit(SCENE)
    editor.change(editor.player.renderer.camera, "zoom", 2.0)
    edit_elsewhere(editor, SCENE.replace("0.5", "0.75"))
    assert editor.saving.question is None and editor.saving.is_unsaved
    assert (editor.player.renderer.camera.zoom, emitter(editor).lifetime) == (2, 0.75)
    editor.restore_camera()
    assert editor.player.renderer.camera.zoom == 1 and not editor.saving.is_unsaved


def test_undo_and_redo_go_by_steps(edit):
    editor = edit(SCENE)
    for speed in 3.0, 4.0, 5.0:  # one drag
        editor.change(emitter(editor), "speed", speed)
    editor.end_step()
    step(editor, emitter(editor), "lifetime", -1.0)
    assert "lifetime: expected" in editor.said[-1]
    step(editor, emitter(editor), "angle", 5.0)
    seen = []
    for direction in -1, -1, -1, 1, 1, 1:
        editor.move(direction)
        editor.player._seek(0.5)
        seen.append((emitter(editor).speed, emitter(editor).angle))
    assert seen == [(5, 20), (1.5, 20), (1.5, 20), (5, 20), (5, 5), (5, 5)]
    editor.move(-1)
    step(editor, emitter(editor), "angle", 6.0)
    assert not editor.can_move(1)


@pytest.mark.long
def test_a_collider_sweeps_particles_only_when_it_is_dragged_in_play(edit):
    editor = edit("""capacity = 100
emitters = [{ type = "ball", radius = 0.2, burst = 100, speed = 0, lifetime = 9 }]
colliders = [{ type = "sphere", radius = 0.5, position = [-3, 0, 0] }]
""")
    system, size = editor.player.systems[0], editor.player.size

    def fastest():
        editor.step(0.02, size)
        return np.linalg.norm(system.read().velocity, axis=1).max()

    assert fastest() == 0
    editor.step(0, size)
    step(editor, system.colliders[0], "position", (3.0, 0.0, 0.0))
    assert fastest() == 0
    editor.move(-1)
    assert fastest() == 0
    step(editor, system.colliders[0], "position", (3.0, 0.0, 0.0))
    assert fastest() > 100


def test_adding_and_removing_are_saved_and_undone(edit):
    editor = edit(SCENE)
    editor.remove(emitter(editor))
    assert "nothing to draw" in editor.said[-1] and not editor.saving.is_unsaved
    editor.add(0, "emitters", "cone")
    step(editor, editor.player.systems[0].emitters[1], "angle", 45.0)
    step(editor, emitter(editor), "angle", 5.0)
    editor.remove(emitter(editor))
    editor.saving.save()
    (saved,) = tomllib.loads(FILE.read_text())["emitters"]
    assert (saved["angle"], saved["position"], saved["rate"]) == (45, [0, 0, 0], 100)
    assert_the_file_gives_what_plays(editor)
    editor.move(-1)
    assert [each.angle for each in editor.player.systems[0].emitters] == [5, 45]
    for _ in range(3):
        editor.move(-1)
    editor.saving.save()
    assert FILE.read_text() == SCENE


@pytest.mark.parametrize("name", ["fountain", "lorenz", "hose"])
def test_every_kind_on_offer_loads(name):
    scene = Scene(name)
    draft, plan = first_draft(scene), scene._systems[0]
    offered = {family: addable_kinds(plan, family) for family in FAMILIES}
    assert "cone" in offered["emitters"] and ("vortex" in offered["forces"]) == (name != "lorenz")
    for family, kinds in offered.items():
        for kind in kinds:
            added = draft.adding(scene, 0, family, new_table(plan, family, kind, default_view((64, 48))))
            assert added.scene(scene.path)._systems[0].lists[family][-1].record.kind == kind


SHARED = """[[systems]]
name = "lender"
capacity = 100
emitters = [{ type = "point", rate = 10 }]
colliders = [{ type = "plane" }, { type = "plane", position = [0, 0, -1] }]

[[systems]]
capacity = 100
colliders_from = "lender"
emitters = [{ type = "event", on = "collision", collider = 1 }]
"""


@pytest.mark.long
def test_a_shared_collider_is_saved_where_it_is_listed_and_keeps_its_listeners(edit):
    editor = edit(SHARED)
    editor.remove(editor.player.systems[1].colliders[1])
    assert editor.said == ["systems[0].colliders[1] cannot be removed, as systems[1].emitters[0].collider names it"]
    step(editor, editor.player.systems[1].colliders[1], "bounce", 0.25)
    editor.remove(editor.player.systems[1].colliders[0])
    editor.saving.save()
    expected = SHARED.replace('{ type = "plane" }, ', "").replace("-1] }", "-1], bounce = 0.25 }")
    assert FILE.read_text() == expected.replace("collider = 1", "collider = 0")
    editor.add(1, "colliders", "plane")  # A system's own come first.
    borrower = editor.player.systems[1]
    assert borrower.colliders[borrower.emitters[0].collider].bounce == 0.25


@pytest.mark.long
def test_the_preview_of_a_mesh_is_saved_as_a_scene(edit):
    Path("m.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 3\nf 1 2 3\n")
    editor = edit("m.obj")
    editor.change(editor.player.solids[0], "color", (0.0, 1.0, 0.0, 1.0))
    editor.step(0, editor.player.size)
    shown = editor.player.read()  # of one sample; each later frame adds another
    assert editor.saving.save() and editor.saving.file.path.name == "m.toml"
    player = Player(editor.player._ctx, Scene("m.toml"), size=editor.player.size, samples=1)
    player.step(0)
    assert np.abs(player.read().astype(int) - shown).mean() < 0.1


def test_a_recording_has_even_frames_whatever_the_windows_rate(edit):
    editor = edit(SCENE, fps=30)
    editor.toggle_recording()
    for frame in range(50):
        editor.step(0.01 * (frame < 40), (64, 48) if frame < 20 else (32, 48))  # then paused
    assert editor.player.time == pytest.approx(12 / 30)
    editor.release()
    with av.open("s-001.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
        assert video.streams.video[0].average_rate == 30
    assert len(frames) == 12 and frames[-1].shape == (48, 64, 3) and frames[-1].max() > 100
    assert editor.said[-1].endswith("s-001.mp4: 12 frames")


@pytest.mark.long
def test_an_unset_stiffness_is_set_by_its_slider_and_unset_by_undo(edit):
    model = 'model = { type = "sand", spacing = 0.1, bounds = [[0, 0, 0], [1, 1, 1]] }'
    editor = edit(f'capacity = 10\n{model}\nemitters = [{{ type = "point", burst = 1 }}]\n')
    step(editor, editor.player.systems[0].model, "stiffness", 2e5)
    editor.saving.save()
    assert tomllib.loads(FILE.read_text())["model"]["stiffness"] == 2e5
    editor.move(-1)
    assert editor.player.systems[0].model.stiffness is None
