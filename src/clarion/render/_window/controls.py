"""The mouse: it orbits, pans and zooms the camera, and drags emitters."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.render._camera.camera import Camera, View

if TYPE_CHECKING:
    from clarion.particles import Emitter
    from clarion.records import Record
    from clarion.render._window.glfw_window import InputEvent

HANDLE_RADIUS = 9  # in points
_DEGREES_PER_HEIGHT = 180.0
_ZOOM_PER_NOTCH = 1.12
_STEEPEST = 89.9  # straight down has no azimuth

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
            zoom = camera.zoom * _ZOOM_PER_NOTCH ** min(max(event.amount, -20), 20)
            self._change(camera, "zoom", min(max(zoom, 1e-6), 1e6))
        elif event.kind == "press" and self.button is None:
            self.button, self._panning = event.code, event.code != 0 or event.shift
            self.dragged = [] if self._panning else self.under_pointer(view, emitters, scale)
            if self.dragged:
                self._drag_offset = view.project(self.dragged[0].position) - (*self.pointer, 0)
                self._pan(camera, view, 0, 0)  # fixes the camera, or automatic framing would chase the emitter
        elif event.kind == "release" and event.code == self.button:
            self.button, self.dragged = None, []
        elif event.kind == "move" and self.dragged:
            position = _unproject(view, *(self._drag_offset + np.array([*self.pointer, 0])))
            for emitter in self.dragged:
                self._change(emitter, "position", position)
        elif event.kind == "move" and self.button is not None:
            (self._pan if self._panning else self._orbit)(camera, view, across, down)

    def under_pointer(self, view: View, emitters: Sequence[Emitter], scale: float) -> list[Emitter]:
        """The emitter whose handle is under the pointer, and any others at the same position."""
        gaps = {emitter: math.dist(place, self.pointer) for emitter, place in handles(view, emitters).items()}
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        if nearest is None or gaps[nearest] > 1.5 * HANDLE_RADIUS * scale:
            return []
        return [emitter for emitter in gaps if emitter.position == nearest.position]

    def _orbit(self, camera: Camera, view: View, across: float, down: float) -> None:
        target, distance, azimuth, elevation = _orbit_pose(camera, view)
        speed = _DEGREES_PER_HEIGHT / view.size[1]
        azimuth = (azimuth - across * speed + 180) % 360 - 180
        elevation = min(max(elevation + down * speed, -_STEEPEST), _STEEPEST)
        if camera.position is None:
            self._change(camera, "azimuth", azimuth)
            self._change(camera, "elevation", elevation)
        else:
            self._place(camera, target, distance, azimuth, elevation)

    def _pan(self, camera: Camera, view: View, across: float, down: float) -> None:
        target, distance, azimuth, elevation = _orbit_pose(camera, view)
        depth = distance / camera.zoom
        shift = _unproject(view, 0, 0, depth) - _unproject(view, across, down, depth)
        self._place(camera, target + shift, distance, azimuth, elevation)

    def _place(self, camera: Camera, target: ArrayLike, distance: float, azimuth: float, elevation: float) -> None:
        turn, rise = math.radians(azimuth), math.radians(min(max(elevation, -_STEEPEST), _STEEPEST))
        away = np.array([math.sin(turn) * math.cos(rise), -math.cos(turn) * math.cos(rise), math.sin(rise)])
        self._change(camera, "target", target)
        self._change(camera, "position", np.add(target, away * distance))


def handles(view: View, emitters: Sequence[Emitter]) -> dict[Emitter, tuple[float, float]]:
    """Where each emitter in front of the camera is in the picture."""
    if not emitters:
        return {}
    with np.errstate(divide="ignore", invalid="ignore"):
        places = view.project([emitter.position for emitter in emitters]).tolist()
    return {emitter: (x, y) for emitter, (x, y, depth) in zip(emitters, places, strict=True) if depth > 0}


def _orbit_pose(camera: Camera, view: View) -> tuple[NDArray[np.float64], float, float, float]:
    """The camera's target, distance, azimuth and elevation, before its zoom and orbit."""
    target = np.array(camera.target or view.target)
    if camera.position is None:
        return target, math.dist(view.position, view.target) * camera.zoom, camera.azimuth, camera.elevation
    x, y, z = camera.position - target
    azimuth = math.degrees(math.atan2(x, -y)) if x or y else 0.0
    return target, math.hypot(x, y, z) or 1.0, azimuth, math.degrees(math.atan2(z, math.hypot(x, y)))


def _unproject(view: View, column: float, row: float, depth: float) -> NDArray[np.float64]:
    scaled = np.array([column * depth, row * depth, depth])
    return np.asarray(np.linalg.solve(view.matrix[:, :3], scaled - view.matrix[:, 3]), "f8")
