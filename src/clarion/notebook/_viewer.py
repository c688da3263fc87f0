"""Plays a subject in a notebook's cell.

It draws a frame when the browser has room for one. Widgets' messages may arrive on another thread, so all work is
handed to the kernel's main loop, where it cannot overlap a cell.
"""

from __future__ import annotations

import asyncio
import copy
import gc
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from clarion.errors import ArgumentError, Error
from clarion.notebook import _cells
from clarion.notebook._fitting import page_size
from clarion.notebook._mouse import Mouse
from clarion.notebook._subjects import Pixels, Subject
from clarion.particles import System
from clarion.records import NonNegative, Record, checked, settings

_FRAME = 1 / 60
_LONGEST_FRAME = 1 / 20  # a slower device or network plays in slow motion
_SETTLING_FRAMES = 200  # the most that a paused picture is redrawn while its exposure, framing or samples settle
_STATUS_SECONDS, _STILL_SECONDS = 0.5, 3.0  # between updates of the status line and sliders, and of the saved picture


class Viewer:
    """What `play` returns. It draws between cells, and only while it is in view."""

    def __init__(self, subject: Subject, size: tuple[int, int] | None, paused: bool) -> None:
        try:
            from clarion.notebook._page import Page
            from clarion.notebook._panel import Panel
        except ImportError as error:
            raise Error(f'play needs Jupyter widgets ({error}); run: pip install "clarion[notebook]"') from None
        self._pixels = subject.draw(0.0, 0.0)  # a fault at the start is the cell's own error
        self._playing: Subject | None = subject
        self._home = copy.copy(subject.camera)
        self._time, self._paused, self._mouse = 0.0, paused, Mouse()
        self._error: str | None = None
        self._notice = ""
        self._drawn_at: float | None = None
        self._status_at = self._still_at = time.perf_counter()
        self._frames = self._settling = 0
        self._is_drawing = False
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()

        self._panel = Panel(self._defer)
        page = self._page = Page(size or page_size(self._pixels), self._panel)
        page.canvas.on_request = self._request_frame
        page.canvas.on_event = lambda event: self._soon(partial(self._on_event, event))
        page.pause.on_click(lambda _: self._defer(lambda _: setattr(self, "paused", not self._paused)))
        page.restart.on_click(lambda _: self._defer(lambda _: self.restart()))
        page.home.on_click(lambda _: self._defer(self._reset_view))
        self._run = _cells.current_run()
        self._update_widgets()
        page.display(self._pixels)
        _cells.adopt(self)
        self._wake()

    def __repr__(self) -> str:
        return f"<Viewer at {self._time:g} s{', closed' * (self._playing is None)}>"

    def _ipython_display_(self) -> None:
        """`play` has shown it already, so only another cell shows it again."""
        if self._playing is None:
            print(self)
        elif _cells.current_run() != self._run:
            self._page.display(self._pixels)

    @property
    def paused(self) -> bool:
        """It may be set. The camera and the sliders work while it is true."""
        return self._paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._paused, self._drawn_at = checked("Viewer.paused", bool, paused), None
        self._update_widgets()
        self._wake()

    @property
    def time(self) -> float:
        """Seconds played since the start or the last restart."""
        return self._time

    @property
    def error(self) -> str | None:
        """Why the last frame could not be drawn, or None."""
        return self._error

    @property
    def systems(self) -> tuple[System, ...]:
        return tuple(self._subject.systems)

    @property
    def records(self) -> dict[str, Record]:
        """The records that have sliders, by the titles in the list. Changing one moves its sliders."""
        return self._subject.records()

    def step(self, seconds: float = _FRAME) -> None:
        """Plays `seconds` now, in frames of at most 1/60 s, and shows the last. It works with no browser too."""
        seconds = checked("Viewer.step: seconds", NonNegative, seconds)
        frames = max(int(np.ceil(seconds / _FRAME - 1e-6)), 1)
        for _ in range(frames):
            self._advance(seconds / frames)
        self._page.keep_still(self._pixels)
        self._update_widgets()
        self._wake()

    def restart(self) -> None:
        """Goes back to time zero, with the settings as they are now."""
        self._subject.restart()
        self._time, self._error = 0.0, None
        self.step(0)

    def read(self) -> Pixels:
        """The last picture, as (height, width, 3) RGB."""
        return self._pixels[..., :3].copy()

    def close(self) -> None:
        """Stops playing, leaves a still picture, and frees the device memory that only the viewer held."""
        if self._playing is not None:
            self._page.leave_still(self._pixels)
            self._release()

    def _release(self) -> None:
        if self._playing is not None:
            self._playing = None
            _cells.forget(self)
            self._page.close()
            self._panel.clear()
            gc.collect()  # systems and renderers have cycles, and a new viewer may need their memory at once

    @property
    def _subject(self) -> Subject:
        if self._playing is None:
            raise ArgumentError("the viewer is closed")
        return self._playing

    def _soon(self, action: Callable[[], None]) -> None:
        """Runs an action between cells. A widget's message may arrive on another thread, while a cell runs."""

        def run() -> None:
            if self._playing is not None:
                action()

        if self._loop is None:
            run()
        else:
            self._loop.call_soon_threadsafe(run)

    def _defer(self, action: Callable[[Subject], None]) -> None:
        """Runs what the user asked for with a widget. If it is refused, the message stays until the next request."""

        def run() -> None:
            self._notice = ""
            try:
                action(self._subject)
            except Exception as error:
                self._notice = _explained(error)
            self._show_message()
            self._wake()

        self._soon(run)

    def _on_event(self, event: dict[str, Any]) -> None:
        (height, width), shown = self._pixels.shape[:2], self._page.size
        with self._reporting():
            if self._mouse.handle(event, self._subject, (width / shown[0], height / shown[1])):
                self._wake()

    def _reset_view(self, subject: Subject) -> None:
        if subject.camera and self._home:
            for name in settings(type(self._home)):
                setattr(subject.camera, name, getattr(self._home, name))

    def _wake(self) -> None:
        self._settling = _SETTLING_FRAMES
        self._page.canvas.request_draw()

    def _request_frame(self) -> None:
        if not self._is_drawing:
            self._is_drawing = True
            self._soon(self._draw_frame)

    def _draw_frame(self) -> None:
        self._is_drawing, before, now = False, self._pixels, time.perf_counter()
        seconds = _FRAME if self._drawn_at is None else min(now - self._drawn_at, _LONGEST_FRAME)
        with self._reporting():
            self._advance(0.0 if self._paused else seconds)
        self._page.send(self._pixels)
        self._frames, self._settling = self._frames + 1, self._settling - 1
        is_still = self._paused or self._subject.has_ended
        # After an error, only a change by the user brings another try.
        rests = self._error is not None or (is_still and (self._settling <= 0 or np.array_equal(before, self._pixels)))
        self._drawn_at = None if rests else now
        if rests or now - self._status_at > _STATUS_SECONDS:
            with self._reporting():
                self._update_widgets(rate=0 if rests or is_still else self._frames / (now - self._status_at))
            self._status_at, self._frames = now, 0
        if rests or now - self._still_at > _STILL_SECONDS:
            self._page.keep_still(self._pixels)
            self._still_at = now
        if not rests:
            self._page.canvas.request_draw()

    def _advance(self, seconds: float) -> None:
        subject = self._subject
        self._pixels = subject.draw(seconds, self._time + seconds)
        if not subject.has_ended:  # a generator that has raised goes no further, so its error stays
            self._time, self._error = self._time + seconds, None

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Between cells, Jupyter has nowhere to show an exception or a warning."""
        with warnings.catch_warnings(record=True) as caught:
            try:
                yield
            except Exception as error:
                self._error = _explained(error)
        if caught:
            self._notice = "\n".join(str(each.message) for each in caught)
        self._show_message()

    def _show_message(self) -> None:
        self._page.tell(
            "\n".join(filter(None, [self._error, self._notice])), self._playing.note if self._playing else ""
        )

    def _update_widgets(self, rate: float = 0) -> None:
        page, subject = self._page, self._subject
        details = [f"{self._time:.1f} s", f"{rate:.0f} fps" * (rate > 0), "ended" * subject.has_ended]
        if subject.systems and self._error is None:
            details.append(f"{sum(system.count for system in subject.systems):,} particles")
        page.status.value = " · ".join(filter(None, details))
        page.pause.description = "Play" if self._paused else "Pause"
        page.home.layout.display = None if self._home else "none"
        self._show_message()
        self._panel.follow(subject)


def _explained(error: Exception) -> str:
    """Clarion's errors explain themselves. Any other needs its traceback, from where that leaves this package."""
    if isinstance(error, Error):
        return str(error)
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))
