"""Turns jupyter-rfb's pointer events into moves of the camera."""

from __future__ import annotations

from typing import Any

from clarion.notebook._subjects import Subject
from clarion.render import navigation

_LEFT = 1
_NOTCH = 100  # a wheel event's `dy` for one notch


class Mouse:
    """The browser holds moves back, so a drag's last one may follow its release. The release stands in for it."""

    def __init__(self) -> None:
        self._pointer = 0.0, 0.0
        self._button: int | None = None
        self._panning = False

    def handle(self, event: dict[str, Any], subject: Subject, scale: tuple[float, float]) -> bool:
        """Returns whether the picture may have changed. `scale` is the picture's pixels in one of the page's."""
        kind = event["type"]
        if kind not in ("pointer_down", "pointer_move", "pointer_up", "wheel"):
            return False
        x, y = event["x"] * scale[0], event["y"] * scale[1]
        across, down = x - self._pointer[0], y - self._pointer[1]
        camera, view, changes = subject.camera, subject.view, {}
        if kind == "pointer_down":
            self._button, self._panning = event["button"], event["button"] != _LEFT or "Shift" in event["modifiers"]
        elif camera and kind == "wheel":
            changes = navigation.zoom(camera, -event["dy"] / _NOTCH)
        elif camera and view and self._button and (event["buttons"] or kind == "pointer_up") and (across or down):
            changes = (navigation.pan if self._panning else navigation.orbit)(camera, view, across, down)
        elif self._button and kind == "pointer_move" and not event["buttons"]:
            return False  # from before the press
        if kind == "pointer_up":
            self._button = None
        self._pointer, subject.mouse = (x, y), (x, y, self._button == _LEFT)
        if camera:
            for name, value in changes.items():
                subject.change(camera, name, value)
        return bool(changes) or subject.follows_mouse
