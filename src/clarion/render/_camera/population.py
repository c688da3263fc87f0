"""Follows how many particles a system usually has, where its capacity does not say."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from clarion.particles.census import start_count
from clarion.particles.checkpoint import Tree, take
from clarion.records import Count, NonNegative, Positive

if TYPE_CHECKING:
    from clarion.particles import System

_LATENCY = 6  # frames from starting a count to using it; it is fixed, so that every run is drawn alike
_MEMORY, _EASING = 12.0, 0.25  # time constants, in seconds, of forgetting a peak and of following it
# Shares of the capacity: what is expected before any particle has been seen, and the least that is ever expected,
# which bounds the flash when a nearly empty system fills at once.
_GUESS, _EMPTIEST = 1 / 16, 1 / 1024


class Population:
    """The recent peak of a system's count, eased. It holds through a lull, so that what fades does not swell."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._peak = float(system.count)
        self._pending: Callable[[], int] | None = None
        self._frames = 0
        self.count = self._goal()

    def follow(self, seconds: float) -> None:
        """Call once a frame."""
        self._peak *= math.exp(-seconds / _MEMORY)
        if self._pending and self._frames >= _LATENCY:
            self._peak, self._pending = max(self._peak, self._pending()), None
        if not self._pending:
            self._pending, self._frames = start_count(self._system), 0
        self._frames += 1
        self.count *= (self._goal() / self.count) ** -math.expm1(-seconds / _EASING)

    def state(self) -> Tree:
        """Blocks until any pending count has arrived."""
        pending = self._pending() if self._pending else None
        return {"count": self.count, "peak": self._peak, "frames": self._frames, "pending": pending}

    @classmethod
    def restored(cls, system: System, state: Tree) -> Population:
        self = cls(system)
        self.count, self._peak = take(state, "count", Positive), take(state, "peak", NonNegative)
        self._frames, pending = take(state, "frames", Count), take(state, "pending", Count | None)
        self._pending = None if pending is None else lambda: pending
        return self

    def _goal(self) -> float:
        capacity = self._system.capacity
        return max(self._peak or _GUESS * capacity, _EMPTIEST * capacity, 1.0)
