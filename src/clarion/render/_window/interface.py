"""A window's user interface: the mouse and keyboard handling, and the overlays."""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glfw

from clarion.errors import ArgumentError, Error
from clarion.particles import EventEmitter
from clarion.records import Record, settings
from clarion.render._camera.camera import Camera
from clarion.render._window.controls import HANDLE_RADIUS, Controls, handles
from clarion.render._window.hud import Hud
from clarion.render._window.panel import Panel
from clarion.render.slider import Sliders

if TYPE_CHECKING:
    from clarion.particles import Emitter, System
    from clarion.render._raytrace.solids import Solid
    from clarion.render._window.glfw_window import InputEvent
    from clarion.render._window.painter import Painter
    from clarion.render._window.window import Window


class Interface:
    """Handles input through the window's public members, and records the requests that the frame loop must act on."""

    def __init__(self, window: Window, title: str) -> None:
        self.systems: Sequence[System] = ()
        self.solids: Sequence[Solid] = ()
        self.more_records: dict[str, Record] = {}  # for the panel
        self.sliders = Sliders()  # the program's own
        self.on_change: Callable[[Record, str], None] | None = None
        self.steps_asked = 0
        self.restarted = self.stopping = False
        self.controls, self.hud, self.panel = Controls(self._change), Hud(), Panel(self._change)
        self._window, self._title = window, title
        self._wants_screenshot = False
        self._home: tuple[Camera, Camera] | None = None  # a camera, and its settings before the user moved it

    def handle(self, event: InputEvent, scale: float) -> None:
        window = self._window
        if self.panel.consumes(event) and self.controls.button is None:
            return
        if not event.kind.startswith(("key", "character")):
            self.controls.handle(event, window.camera, window.view, self._emitters(), scale)
        elif event.code == glfw.KEY_RIGHT and event.kind in ("key down", "key repeat"):
            window.paused, self.steps_asked = True, self.steps_asked + 1 if event.kind == "key down" else 1
        elif event.kind == "key down":
            window.paused ^= event.code == glfw.KEY_SPACE
            self.restarted |= event.code == glfw.KEY_R
            self._wants_screenshot |= event.code == glfw.KEY_S
            self.stopping |= event.code == glfw.KEY_ESCAPE
            self.hud.shows_help ^= event.code == glfw.KEY_H
            self.hud.visible ^= event.code == glfw.KEY_TAB
            if event.code == glfw.KEY_C and self._home and self._home[0] is window.camera:
                for name in settings(Camera):
                    setattr(window.camera, name, getattr(self._home[1], name))

    def end_frame(self) -> None:
        """Call it before `draw`, so that a screenshot has only the picture."""
        self.hud.count_frame(self.systems)
        if self._wants_screenshot:
            self._wants_screenshot = False
            self._screenshot()

    def draw(self, painter: Painter) -> None:
        window, scale = self._window, painter.scale
        if emitters := self._emitters():
            view = window.view
            held = self.controls.dragged or self.controls.under_pointer(view, emitters, scale)
            for place, lit in {place: emitter in held for emitter, place in handles(view, emitters).items()}.items():
                painter.ring(place, HANDLE_RADIUS * scale, (1, 0.8, 0.2) if lit else (0.6, 0.65, 0.75))
        self.hud.draw(painter, window.status, window.error)
        records: dict[str, Record] = {f"solid {n}: {solid.kind}": solid for n, solid in enumerate(self.solids, 1)}
        records |= {"camera": window.camera} | ({"light": window.light} if self.solids else {})
        records |= {"render": window.look} if self.systems else {}
        shown = self.hud.visible and (self.systems or self.solids)
        self.panel.sliders = self.sliders if self.hud.visible else None
        self.panel.draw(self.systems, records | self.more_records if shown else {}, window.size, scale)

    def _emitters(self) -> list[Emitter]:
        """Those that have a handle to drag."""
        listed = (emitter for system in self.systems for emitter in system.emitters if self.hud.visible)
        return [emitter for emitter in listed if not isinstance(emitter, EventEmitter)]

    def _change(self, record: Record, name: str, value: Any) -> None:
        camera = self._window.camera
        if record is camera and (self._home is None or self._home[0] is not camera):
            self._home = camera, copy.copy(camera)
        try:
            setattr(record, name, value)
        except ArgumentError as error:
            self.hud.notify(str(error))
        else:
            if self.on_change:
                self.on_change(record, name)

    def _screenshot(self) -> None:
        stem = re.sub(r"[^\w-]+", "-", self._title)[:100].strip("-").lower() or "clarion"
        path = next(path for index in itertools.count(1) if not (path := Path(f"{stem}-{index:03}.png")).exists())
        try:
            self._window.save(path)
            self.hud.notify(f"Saved {path.resolve()}")
        except Error as error:
            self.hud.notify(str(error))
