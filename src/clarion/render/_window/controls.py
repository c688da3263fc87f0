"""The mouse: it orbits, pans and zooms the camera, and drags handles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clarion.render._camera.camera import Camera, View
from clarion.render._window.handles import Handle, handles, under
from clarion.render.navigation import orbit, pan, unproject, zoom

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.records import Record
    from clarion.render._window.glfw_window import InputEvent

Change = Callable[["Record", str, Any], None]


class Controls:
    """Turns mouse events into changes of settings, each made through `change(record, name, value)`."""

    def __init__(self, change: Change) -> None:
        self.pointer = (0.0, 0.0)
        self.button: int | None = None
        self.dragged: list[Handle] = []
        self._change = change
        self._panning = False
        self._drag_offset = np.zeros(3)  # from the pointer to the dragged handles: columns and rows, then their depth

    def handle(self, event: InputEvent, camera: Camera, view: View, systems: Sequence[System], scale: float) -> None:
        across, down = event.x - self.pointer[0], event.y - self.pointer[1]
        self.pointer = event.x, event.y
        if event.kind == "scroll":
            self._move(camera, zoom(camera, event.amount))
        elif event.kind == "press" and self.button is None:
            self.button, self._panning = event.code, event.code != 0 or event.shift
            self.dragged = [] if self._panning else under(self.pointer, handles(view, systems), scale)
            if self.dragged:
                self._drag_offset = view.project(self.dragged[0].position) - (*self.pointer, 0)
        elif event.kind == "release" and event.code == self.button:
            self.button, self.dragged = None, []
        elif not (across or down):  # A click alone changes nothing.
            return
        elif event.kind == "move" and self.dragged:
            position = unproject(view, *(self._drag_offset + np.array([*self.pointer, 0])))
            for each in self.dragged:
                self._change(each.record, "position", position)
        elif event.kind == "move" and self.button is not None:
            self._move(camera, (pan if self._panning else orbit)(camera, view, across, down))

    def _move(self, camera: Camera, changes: dict[str, Any]) -> None:
        for name, value in changes.items():
            self._change(camera, name, value)
