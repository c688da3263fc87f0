"""The editor in a real window, worked through the X server."""

import sys
import tomllib
from pathlib import Path

import glfw
import numpy as np
import pytest

from clarion.scene import Scene
from clarion.scene.viewer import Viewer

SCENE = """# The camera frames it by itself.
capacity = 1000
emitters = [{ type = "ball", radius = 1, rate = 1000, lifetime = 0.5 }]

[[colliders]]
type = "plane"   # The floor.
"""
FILE = Path("s.toml")


class Session:
    def __init__(self, window, user):
        FILE.write_text(SCENE)
        self.window, self.user, self._frames = window, user, iter(window)
        self.viewer = Viewer(window, Scene(FILE), particles=None, fps=None)
        self.editor = self.viewer.editor
        self.settle()
        user.title = "s.*"

    def frame(self):
        next(self._frames)
        self.viewer.step()

    def settle(self, frames=5):
        for _ in range(frames):
            self.frame()

    def until(self, condition):
        self.user.until(condition, self.frame)
        self.settle(2)

    def click(self, x, y):
        self.user.move(x, y)
        self.settle()
        self.user.xdotool("click", 1)
        self.settle()

    @property
    def title(self):
        return self.user.xdotool("getwindowname", self.user.window).strip()


def test_drag_undo_save_scrub_and_close_without_the_extra(open_window, user, monkeypatch):
    monkeypatch.setitem(sys.modules, "imgui_bundle", None)
    session = Session(open_window((400, 300)), user)
    editor, window, system = session.editor, session.window, session.viewer.player.systems[0]
    session.until(lambda: editor.timeline.time > 1)
    user.press("space")
    session.until(lambda: window.paused)

    x, y, _ = window.view.project((0, 0, 0))
    user.move(x + 17, y)  # on the collider's ring, outside the emitter's
    user.xdotool("mousedown", 1)
    for down in 20, 40:
        user.move(x + 17, y + down)
        session.settle()
    np.testing.assert_allclose(window.view.project(system.colliders[0].position)[:2], (x, y + 40), atol=2)
    user.xdotool("mouseup", 1)
    session.until(lambda: session.title == "s (unsaved)")
    moved = system.colliders[0].position
    assert system.emitters[0].position == (0, 0, 0) and "unsaved" in window.status

    user.press("ctrl+z")
    session.until(lambda: session.title == "s")
    assert system.colliders[0].position == (0, 0, 0)
    user.press("ctrl+shift+z", "ctrl+s")
    session.until(lambda: FILE.read_text() != SCENE)
    assert FILE.read_text() == f"{SCENE}position = {list(moved)}\n" and list(Path().iterdir()) == [FILE]

    user.drag((380, 285), (152, 285))  # The timeline runs from column 140 to 388.
    session.until(lambda: editor.timeline.goal is None and system.time < 0.9)
    assert system.time == pytest.approx(editor.timeline.end * 12 / 248, abs=1 / 60)

    user.press("ctrl+z")
    session.until(lambda: editor.saving.is_unsaved)
    plain = user.look()
    glfw.set_window_should_close(window._glfw._handle, True)  # as its close button does
    session.until(lambda: editor.saving.question)
    assert (user.look() != plain)[100:200].any(axis=2).mean() > 0.5
    user.press("Escape")
    session.until(lambda: not editor.saving.question)
    user.press("Escape")
    session.until(lambda: editor.saving.question)
    user.click(200, 128)  # "Save them and close"
    with pytest.raises(StopIteration):
        session.settle(1000)
    assert FILE.read_text() == SCENE


@pytest.mark.long
def test_the_panel_adds_changes_removes_and_saves(open_window, user, imgui):
    session = Session(open_window((900, 500)), user)
    editor = session.editor
    user.press("space")
    session.click(840, 72)  # Add
    user.press("Escape")  # closes only the menu
    session.settle()
    for place in (840, 72), (850, 119), (770, 121):  # Add, collider, plane
        session.click(*place)
    session.until(lambda: len(editor.player.systems[0].colliders) == 2)
    session.click(700, 142)  # unfolds the first
    user.move(600, 234)  # its bounce
    user.xdotool("mousedown", 1)
    for _ in range(3):
        user.xdotool("mousemove_relative", 70, 0)
        session.settle()
    user.xdotool("mouseup", 1)
    session.settle()
    session.click(595, 72)  # Save
    assert [each.get("bounce") for each in tomllib.loads(FILE.read_text())["colliders"]] == [1, None]
    session.click(655, 72)  # Undo
    assert editor.player.systems[0].colliders[0].bounce == 0.5
    user.move(680, 234)
    for words in ("keydown", "ctrl"), ("click", 1), ("keyup", "ctrl"), ("type", "0.25"), ("key", "ctrl+s"):  # no Enter
        user.xdotool(*words)
        session.settle()
    session.until(lambda: tomllib.loads(FILE.read_text())["colliders"][0].get("bounce") == 0.25)
    session.click(866, 142)  # the first one's cross
    session.until(lambda: len(editor.player.systems[0].colliders) == 1)
    session.click(595, 72)
    assert "The floor" not in FILE.read_text() and len(tomllib.loads(FILE.read_text())["colliders"]) == 1
