"""Works out when births happen. This runs on the host, and needs no read-back."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

from clarion.particles._emitters.emitters import Emitter
from clarion.particles._emitters.requests import Requests
from clarion.particles.checkpoint import Tree, require, take

_SLACK = 1e-9  # sixty steps of 1/60 must count as a whole second, in spite of rounding


class SpawnBatch(NamedTuple):
    """An emitter's births in one step: first a burst, then a steady stream. Times are fractions of the step."""

    births: int = 0
    burst: int = 0
    burst_at: float = 0.0
    first_at: float = 0.0
    birth_gap: float = 0.0
    sites: int = 0  # the number of places in each layer that a hose pours into a fluid
    first_site: int = 0
    site_rise: float = 0.0


_NO_BIRTHS = SpawnBatch()


class Schedule:
    """One system's progress through an emitter's rate and bursts."""

    def __init__(self, emitter: Emitter, requests: Requests) -> None:
        self._emitter, self.requests = emitter, requests
        self._carry = 0.0  # the part of a birth that the rate still owes

    def state(self) -> Tree:
        return {"carry": self._carry}

    def restore(self, state: Tree) -> None:
        self._carry = take(state, "carry", float)
        require(abs(self._carry) <= 1, "an emitter owes more than one birth")

    def take(self, time: float, dt: float, rate: float) -> SpawnBatch:
        emitter, requests = self._emitter, self.requests
        requested = requests.take_burst(emitter)
        if not (rate or requested or emitter.burst) or not emitter._gives_births():
            return _NO_BIRTHS
        bursts, burst_time = self._bursts(time, time + dt)
        burst = requests.allow(emitter, requested + bursts * emitter.burst)

        begin, end = max(time, emitter.start), min(time + dt, emitter.stop)
        if end <= begin or not rate:
            return SpawnBatch(burst, burst, (burst_time - time) / dt)
        first = begin + (1 - self._carry) / rate
        owed = self._carry + rate * (end - begin)
        stream = math.floor(owed + 1e-6)
        self._carry = owed - stream
        gap = 1 / (rate * dt)
        return SpawnBatch(
            burst + requests.allow(emitter, stream), burst, (burst_time - time) / dt, (first - time) / dt, gap
        )

    def _bursts(self, begin: float, end: float) -> tuple[int, float]:
        """Returns how many bursts fall in [begin, end), and the time of the first."""
        emitter = self._emitter
        if not emitter.burst:
            return 0, begin
        low, high = begin - emitter.start - _SLACK, min(end, emitter.stop) - emitter.start - _SLACK
        if emitter.every:
            first = max(math.ceil(low / emitter.every), 0)
            count = max(math.ceil(high / emitter.every) - first, 0)
        else:
            first, count = 0, int(low <= 0 < high)
        return count, max(emitter.start + first * emitter.every, begin) if count else begin


@dataclasses.dataclass
class Clock:
    """The pool clock. A lone pool with one lifetime respawns in slot order, so ages and generations follow from it."""

    size: int = 0
    lifetime: float = math.inf
    elapsed: float = 0.0

    def advance(self, dt: float) -> int:
        """Returns how many slots are born again."""
        before = math.floor(self._births())
        self.elapsed += dt
        return min(math.floor(self._births()) - before, self.size)

    def values(self) -> dict[str, Any]:
        births = self._births()
        lap, cursor = divmod(math.floor(births), self.size or 1)
        immortal = self.lifetime == math.inf
        interval = 0.0 if immortal else self.lifetime / self.size
        youngest = self.elapsed if immortal else births % 1 * interval
        return {"size": self.size, "cursor": cursor, "lap": lap % 2**32, "interval": interval, "youngest": youngest}

    def _births(self) -> float:
        return self.size * self.elapsed / self.lifetime
