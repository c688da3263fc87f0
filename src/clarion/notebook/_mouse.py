"""Turns jupyter-rfb's pointer events into moves of the camera."""

from __future__ import annotations

from typing import Any

from clarion.notebook._subjects import Subject
from clarion.render import navigation

_LEFT = 1
_NOTCH = 100  # a wheel event's `dy` for one notch


class Mouse:
    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None

    def handle(self, event: dict[str, Any], subject: Subject, scale: tuple[float, float]) -> bool:
        """Returns whether the picture may have changed. `scale` is the picture's pixels in one of the page's."""
        kind = event["type"]
        if kind not in ("pointer_down", "pointer_move", "pointer_up", "wheel"):
            return False
        x, y, buttons = event["x"] * scale[0], event["y"] * scale[1], event["buttons"]
        last, self._last = self._last, (x, y) if buttons else None
        subject.mouse = x, y, _LEFT in buttons
        camera, view = subject.camera, subject.view
        if camera is None or view is None:
            return True
        changes = {}
        if kind == "wheel":
            changes = navigation.zoom(camera, -event["dy"] / _NOTCH)
        elif kind == "pointer_move" and buttons and last:
            is_orbit = _LEFT in buttons and "Shift" not in event["modifiers"]
            changes = (navigation.orbit if is_orbit else navigation.pan)(camera, view, x - last[0], y - last[1])
        for name, value in changes.items():
            subject.change(camera, name, value)
        return bool(changes) or not subject.systems
