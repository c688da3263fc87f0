"""A window's user interface: the mouse and keyboard handling, and the overlays."""

from __future__ import annotations

import copy
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import glfw

from clarion.errors import ArgumentError, Error
from clarion.files.numbered import next_numbered
from clarion.records import Record, settings
from clarion.render._camera.camera import Camera
from clarion.render._window import editor_overlay
from clarion.render._window.controls import Controls
from clarion.render._window.handles import RINGS, handles, under
from clarion.render._window.hud import DARK, Hud
from clarion.render._window.panel import Panel
from clarion.render.editable import titled_solids, uses_light
from clarion.render.slider import Sliders

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.render._raytrace.solids import Solid
    from clarion.render._window.editing import Editor
    from clarion.render._window.glfw_window import GlfwWindow, InputEvent
    from clarion.render._window.painter import Painter
    from clarion.render._window.window import Window

_WHEEL_PAUSE = 0.5  # in seconds; closer notches of the wheel are one step for undo
_HELD = 1, 0.8, 0.2


class Interface:
    """Handles input through the window's public members, and records the requests that the frame loop must act on."""

    def __init__(self, window: Window, title: str) -> None:
        self.systems: Sequence[System] = ()
        self.solids: Sequence[Solid] = ()
        self.more_records: dict[str, Record] = {}  # for the panel
        self.sliders = Sliders()  # the program's own
        self.steps_asked = 0
        self.restarted = self._stopping = False
        self.controls, self.hud, self.panel = Controls(self._change), Hud(), Panel(self._change)
        self._window, self._title, self._shown_title = window, title, title
        self._editor: Editor | None = None
        self._overlay: editor_overlay.EditorOverlay | None = None
        self._wheel_rests = 0.0
        self._wants_screenshot = False
        self._home: tuple[Camera, Camera] | None = None  # a camera, and its settings before the user moved it

    def connect(self, editor: Editor) -> None:
        self._editor = self.panel.editor = editor
        self._overlay = editor_overlay.EditorOverlay(self._window, editor, self.panel)
        self.hud.help += f"\n{editor_overlay.HELP}"

    def editor_states(self) -> tuple[str, ...]:
        """For the status line."""
        editor = self._editor
        return ("unsaved" * editor.saving.is_unsaved, "recording" * editor.is_recording) if editor else ()

    def handle(self, event: InputEvent, scale: float) -> None:
        window = self._window
        is_busy = self.controls.button is not None or self.panel.is_active or self.panel.covers(event)
        if self._overlay and self._overlay.consumes(event, is_busy=is_busy):
            return
        if event.kind == "press":
            self._wheel_rests = 0.0
            self._end_step()
        if self.panel.consumes(event) and self.controls.button is None:
            return
        if not event.kind.startswith(("key", "character")):
            self.controls.handle(event, window.camera, window.view, self.systems if self.hud.visible else (), scale)
            if event.kind == "scroll":
                self._wheel_rests = time.perf_counter() + _WHEEL_PAUSE
        elif event.code == glfw.KEY_RIGHT and event.kind in ("key down", "key repeat"):
            window.paused, self.steps_asked = True, self.steps_asked + 1 if event.kind == "key down" else 1
        elif event.kind == "key down":
            window.paused ^= event.code == glfw.KEY_SPACE
            self.restarted |= event.code == glfw.KEY_R
            self._wants_screenshot |= event.code == glfw.KEY_S
            self._stopping |= event.code == glfw.KEY_ESCAPE
            self.hud.shows_help ^= event.code == glfw.KEY_H
            self.hud.visible ^= event.code == glfw.KEY_TAB
            if event.code == glfw.KEY_C and self._home and self._home[0] is window.camera:
                for name in settings(Camera):
                    setattr(window.camera, name, getattr(self._home[1], name))

    def end_frame(self, surface: GlfwWindow) -> None:
        """Call it before `draw`, so that a screenshot has only the picture."""
        self.hud.count_frame(self.systems)
        if self._wants_screenshot:
            self._wants_screenshot = False
            self._screenshot()
        self._end_step()
        command, self.panel.command = self.panel.command, None
        if command:
            command()
        if self._editor:
            title = self._editor.saving.name + " (unsaved)" * self._editor.saving.is_unsaved
            if title != self._shown_title:
                self._shown_title = title
                surface.set_title(title)

    def may_close(self, surface: GlfwWindow) -> bool:
        """Whether the user has closed the window. An editor may first ask what to do with unsaved changes."""
        is_asked = self._stopping or surface.closing
        if self._editor is None:
            return is_asked
        if is_asked:
            self._stopping = False
            surface.stay_open()
            self._editor.saving.ask_to_close()
        return self._editor.saving.may_close

    def draw(self, painter: Painter) -> None:
        window, scale = self._window, painter.scale
        if self.systems and self.hud.visible:
            self._draw_handles(painter)
        bottom = self.hud.draw(painter, window.status, window.error)
        if self._overlay:
            bottom = self._overlay.draw_timeline(painter, bottom, visible=self.hud.visible)
        self.hud.draw_notice(painter, bottom)
        records = titled_solids(self.solids)
        is_lit = uses_light((each.model for each in self.systems), self.solids, window.look.mode)
        records |= {"camera": window.camera} | ({"light": window.light} if is_lit else {})
        records |= {"render": window.look} if self.systems else {}
        shown = self.hud.visible and (self.systems or self.solids)
        self.panel.sliders = self.sliders if self.hud.visible else None
        self.panel.draw(self.systems, records | self.more_records if shown else {}, window.size, scale)
        if self.panel.command:  # It waits for the next frame, since building kernels may hold this one on the screen.
            painter.label("working", "Working...", DARK, above=bottom)
        if self._overlay:
            self._overlay.draw_question(painter)

    def _draw_handles(self, painter: Painter) -> None:
        shown = handles(self._window.view, self.systems)
        held = [each.record for each in self.controls.dragged or under(self.controls.pointer, shown, painter.scale)]
        for (pixel, family), is_held in {(each.pixel, each.family): each.record in held for each in shown}.items():
            radius, color = RINGS[family]
            painter.ring(pixel, radius * painter.scale, _HELD if is_held else color)

    def _end_step(self) -> None:
        """Ends the editor's step for undo, unless a drag, a typed value or the wheel is still under way."""
        is_busy = self.controls.button is not None or self.panel.is_active or time.perf_counter() < self._wheel_rests
        if self._editor and not is_busy:
            self._editor.end_step()

    def _change(self, record: Record, name: str, value: Any) -> None:
        if self._editor:
            return self._editor.change(record, name, value)
        camera = self._window.camera
        if record is camera and (self._home is None or self._home[0] is not camera):
            self._home = camera, copy.copy(camera)
        try:
            setattr(record, name, value)
        except ArgumentError as error:
            self.hud.notify(str(error))

    def _screenshot(self) -> None:
        stem = re.sub(r"[^\w-]+", "-", self._title)[:100].strip("-").lower() or "clarion"
        path = next_numbered(stem, ".png")
        try:
            self._window.save(path)
            self.hud.notify(f"Saved {path.resolve()}")
        except Error as error:
            self.hud.notify(str(error))
