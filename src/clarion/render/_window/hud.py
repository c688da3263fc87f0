"""The text over a window's picture."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from clarion.errors import Error

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.render._window.painter import Painter

_HELP = """\
Drag: orbit.  Right drag or Shift drag: pan.  Wheel: zoom.  Drag a ring: move what it marks.
Space: pause.  Right arrow: one step.  R: reset.  C: camera back.  S: screenshot.  Tab: hide all this.  Esc: close."""
_REFRESH = 0.5  # seconds over which the frame rate is averaged
_NOTICE = 4.0  # seconds for which a notice stays
DARK, _RED = (18, 20, 28), (120, 16, 24)


class Hud:
    """The status line, and below it an error, and a temporary notice or the help."""

    def __init__(self) -> None:
        self.visible, self.shows_help = True, False
        self.help = _HELP
        self._rate = ""
        self._alive: int | None = None
        self._since, self._frames = time.perf_counter(), 0
        self._notice, self._notice_ends = "", 0.0

    def notify(self, text: str) -> None:
        self._notice, self._notice_ends = text, time.perf_counter() + _NOTICE

    def count_frame(self, systems: Sequence[System]) -> None:
        self._frames += 1
        now = time.perf_counter()
        # `recent_count` gives the result of the previous request. Asking in two frames in a row keeps it fresh.
        due = now - self._since >= _REFRESH or not self._rate
        if due or self._frames == 1:
            with suppress(Error):  # Settings that do not go together must not close the window.
                self._alive = sum(system.recent_count for system in systems) if systems else None
        if due:
            self._rate = f"{self._frames / (now - self._since):.0f} fps"
            self._since, self._frames = now, 0

    def status(self, *details: str) -> str:
        count = "" if self._alive is None else f"{self._alive:,} particles"
        return "   |   ".join(filter(None, [self._rate, count, *details]))

    def draw(self, painter: Painter, status: str, error: str | None) -> float:
        """Draws the status and any error, and returns the top of that error or else the window's height."""
        if self.visible:
            painter.place(painter.text("status", f"{status}   |   H: help", DARK), (0, 0))
        return painter.label("error", error, _RED, above=painter.size[1]) if error else painter.size[1]

    def draw_notice(self, painter: Painter, above: float) -> None:
        if self._notice and time.perf_counter() < self._notice_ends:
            painter.label("notice", self._notice, DARK, above=above)
        elif self.shows_help and self.visible:
            painter.label("notice", self.help, DARK, above=above)
