"""Going back and forth in time, against the particles that an unbroken run had."""

import numpy as np
import pytest

from clarion.scene import Player, Scene
from clarion.scene._editor import timeline
from clarion.scene._editor.snapshot import Snapshot

SCENE = """capacity = 1_000
emitters = [{ type = "cone", rate = 1_000, lifetime = 0.5, speed = { times = [0, 1], values = [1, 2] } }]
forces = [{ type = "gravity" }]
camera = { position = [0, -5, 0], target = [0, 0, 0] }
"""


@pytest.fixture
def eager(monkeypatch):
    """A snapshot before every frame, so that no test depends on the clock."""
    for name in "_PLAYING", "_SEEKING":
        monkeypatch.setattr(timeline, name, (1 << 26, 0, 1e9))


def positions(player):
    return np.concatenate([system.read().position for system in player.systems])


def play(editor, frames):
    """The particles by time, over frames of uneven length."""
    seen = {}
    for seconds in np.random.default_rng(1).uniform(0.005, 0.03, frames).tolist():
        editor.step(seconds, editor.player.size)
        seen[editor.player.time] = positions(editor.player)
    return seen


def arrive(editor):
    """Returns how many frames of the window it took."""
    for frames in range(1, 1000):
        editor.step(0, editor.player.size)
        if editor.timeline.goal is None:
            return frames
    pytest.fail("it never arrived")


def assert_frames_come_back(editor, seen, order):
    for time in np.array(list(seen))[order].tolist():
        editor.timeline.seek(time + 0.001)
        arrive(editor)
        assert editor.player.time == time
        np.testing.assert_array_equal(positions(editor.player), seen[time])


def test_any_frame_comes_back_as_it_was_within_bounded_memory(edit, eager, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_BYTES", 100_000)
    editor = edit(SCENE)
    seen = play(editor, 40)
    assert_frames_come_back(editor, seen, [20, 3, 39, 0, 25, 24])
    sizes = [each.nbytes for each in editor.timeline.snapshots.values()]
    assert 50_000 < sum(sizes) <= 100_000 and len(sizes) < 20
    editor.timeline.seek_previous_frame()
    arrive(editor)
    assert editor.player.time == list(seen)[23]

    editor.change(editor.player.renderer.camera, "zoom", 2.0)  # no part of the simulation
    assert_frames_come_back(editor, seen, [10])
    editor.step(0.002, editor.player.size)  # Playing on from here makes other frames.
    assert_frames_come_back(editor, play(editor, 20), [2, 19])


def test_going_back_past_an_edit_gives_what_the_saved_file_does(ctx, edit, eager, monkeypatch):
    monkeypatch.setattr(timeline, "_WORK_SECONDS", (0, 0))
    editor = edit("warm_up = 0.2\n" + SCENE)
    play(editor, 20)
    editor.change(editor.player.systems[0].forces[0], "acceleration", (1.0, 0.0, 0.0))
    assert_frames_come_back(editor, play(editor, 10), [2])
    editor.timeline.seek(0.25)
    assert arrive(editor) == 4 + 15 + 1  # The window is served after every step, in the warm-up too.
    editor.saving.save()
    player = Player(ctx, Scene("s.toml"), draw=False)
    for _ in range(15):
        player.step()
    np.testing.assert_allclose(positions(editor.player), positions(player), atol=1e-5)


def test_a_large_system_is_never_copied_and_starts_again_instead(edit, monkeypatch):
    for name in "_PLAYING", "_SEEKING":
        monkeypatch.setattr(timeline, name, (10_000, 0, 1e9))
    monkeypatch.setattr(Snapshot, "take", lambda *_: pytest.fail("it waited for the device"))
    editor = edit(SCENE)
    play(editor, 20)
    editor.timeline.seek(0.1)
    arrive(editor)
    assert editor.player.systems[0].time == pytest.approx(0.1) and editor.player.systems[0].count == 100


@pytest.mark.long
def test_systems_that_events_join_come_back_too(edit, eager):
    sparks = '{ type = "event", source = "a", on = "death", count = 2, speed = 1 }'
    first = SCENE.replace("0.5", "0.1").rpartition("camera")[0]
    editor = edit(f'[[systems]]\nname = "a"\n{first}\n[[systems]]\ncapacity = 1000\nemitters = [{sparks}]\n')
    seen = play(editor, 20)
    assert editor.player.systems[1].count > 100
    assert_frames_come_back(editor, seen, [10, 19, 12])
