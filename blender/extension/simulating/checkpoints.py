"""Checkpoints of an unbaked run, so that a jump in time need not simulate from the start.

One is saved whenever simulating to that state again would take much longer than saving it. A system keeps up to 64, or
4 GiB, in a temporary folder. Beyond that, every other one is dropped.
"""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import clarion

from ..poses import Transform
from ..reading.describe import Description
from .simulation import Simulation

LEAST_WORK = 0.25  # the least seconds of simulating between two checkpoints
WORK_PER_SAVE = 30  # and at least this many times as long as a save takes, so that saves barely slow playback
MOST_STATES = 64
MOST_BYTES = 4 << 30


class Checkpoints:
    """One run's checkpoints, in a temporary folder. When there are too many, every other one is dropped."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="clarion-states-", ignore_cleanup_errors=True)
        self._descriptions: dict[int, tuple[Description, dict[str, Transform]]] = {}  # and the bodies' earlier poses
        self._work, self._save_seconds = 0.0, 0.0

    def __contains__(self, frame: int) -> bool:
        return frame in self._descriptions

    def latest(self, frame: int) -> int | None:
        """The frame of the last checkpoint at or before this frame."""
        return max((each for each in self._descriptions if each <= frame), default=None)

    def load(self, ctx: clarion.Context, frame: int) -> Simulation | None:
        """Returns None if the file is gone, as when the temporary folder has been cleaned."""
        self._work = 0.0
        try:
            return Simulation.load(ctx, self._path(frame), *self._descriptions[frame])
        except clarion.FileError:
            self.clear()
            return None

    def add_work(self, seconds: float) -> None:
        """Counts time that was spent on simulating."""
        self._work += seconds

    def save_if_due(self, frame: int, simulation: Simulation) -> None:
        """Saves a checkpoint if enough work has been done since the last one."""
        if frame in self:
            self._work = 0.0
        elif self._work >= max(LEAST_WORK, WORK_PER_SAVE * self._save_seconds):
            self._work, started = 0.0, time.perf_counter()
            try:
                simulation.world.save(self._path(frame))
            except clarion.FileError:  # a full disk only makes jumps slower
                return
            self._descriptions[frame] = simulation.description, simulation.earlier_poses
            self._save_seconds = time.perf_counter() - started
            count = len(self._descriptions)
            if count > MOST_STATES or count * self._path(frame).stat().st_size > MOST_BYTES:
                self._drop(sorted(self._descriptions)[-2::-2])

    def clear(self) -> None:
        self._drop(list(self._descriptions))

    def close(self) -> None:
        self._folder.cleanup()

    def _drop(self, frames: list[int]) -> None:
        for frame in frames:
            del self._descriptions[frame]
            self._path(frame).unlink(missing_ok=True)

    def _path(self, frame: int) -> Path:
        return Path(self._folder.name, f"{frame}.checkpoint")
