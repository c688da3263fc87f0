"""The mouse: it orbits, pans and zooms the camera, and drags emitters."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clarion.render._camera.camera import Camera, View
from clarion.render.navigation import orbit, pan, unproject, zoom

if TYPE_CHECKING:
    from clarion.particles import Emitter
    from clarion.records import Record
    from clarion.render._window.glfw_window import InputEvent

HANDLE_RADIUS = 9  # in points

Change = Callable[["Record", str, Any], None]


class Controls:
    """Turns mouse events into changes of settings, each made through `change(record, name, value)`."""

    def __init__(self, change: Change) -> None:
        self.pointer = (0.0, 0.0)
        self.button: int | None = None
        self.dragged: list[Emitter] = []
        self._change = change
        self._panning = False
        self._drag_offset = np.zeros(3)  # from the pointer to the dragged emitters: columns and rows, then their depth

    def handle(self, event: InputEvent, camera: Camera, view: View, emitters: Sequence[Emitter], scale: float) -> None:
        across, down = event.x - self.pointer[0], event.y - self.pointer[1]
        self.pointer = event.x, event.y
        if event.kind == "scroll":
            self._move(camera, zoom(camera, event.amount))
        elif event.kind == "press" and self.button is None:
            self.button, self._panning = event.code, event.code != 0 or event.shift
            self.dragged = [] if self._panning else self.under_pointer(view, emitters, scale)
            if self.dragged:
                self._drag_offset = view.project(self.dragged[0].position) - (*self.pointer, 0)
                self._move(camera, pan(camera, view, 0, 0))  # or automatic framing would chase the emitter
        elif event.kind == "release" and event.code == self.button:
            self.button, self.dragged = None, []
        elif event.kind == "move" and self.dragged:
            position = unproject(view, *(self._drag_offset + np.array([*self.pointer, 0])))
            for emitter in self.dragged:
                self._change(emitter, "position", position)
        elif event.kind == "move" and self.button is not None:
            self._move(camera, (pan if self._panning else orbit)(camera, view, across, down))

    def under_pointer(self, view: View, emitters: Sequence[Emitter], scale: float) -> list[Emitter]:
        """The emitter whose handle is under the pointer, and any others at the same position."""
        gaps = {emitter: math.dist(place, self.pointer) for emitter, place in handles(view, emitters).items()}
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        if nearest is None or gaps[nearest] > 1.5 * HANDLE_RADIUS * scale:
            return []
        return [emitter for emitter in gaps if emitter.position == nearest.position]

    def _move(self, camera: Camera, changes: dict[str, Any]) -> None:
        for name, value in changes.items():
            self._change(camera, name, value)


def handles(view: View, emitters: Sequence[Emitter]) -> dict[Emitter, tuple[float, float]]:
    """Where each emitter in front of the camera is in the picture."""
    if not emitters:
        return {}
    with np.errstate(divide="ignore", invalid="ignore"):
        places = view.project([emitter.position for emitter in emitters]).tolist()
    return {emitter: (x, y) for emitter, (x, y, depth) in zip(emitters, places, strict=True) if depth > 0}
