"""The events that wait on the device for one listener."""

from __future__ import annotations

import math
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from clarion import algorithms
from clarion.errors import DeviceError
from clarion.particles._codegen import programs
from clarion.particles._events.layout import EventLayout
from clarion.particles.checkpoint import Tree, require, take
from clarion.records import Count

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.particles._core.run import Run
    from clarion.particles._events.listener import Listener

TICKS = 2**32  # in a second; a float32 would lose an event's place in its step after a few hours
_HEAD, _TAIL, _DROPPED = range(3)  # as in event.cl
_COUNTERS = 5
_SLACK = 2**8  # ticks; two systems' times differ by rounding
_Whole = Annotated[int, Meta(ge=0, le=2**62)]


class Staging:
    """The events of one kind in the present step, by slot; see staging.cl."""

    def __init__(self, ctx: Context, capacity: int, words: int, places: int, *, is_path: bool) -> None:
        """Each slot has this many `places` for a record."""
        self.words, self.places = words, places
        self.marks = ctx.zeros(-(-capacity * places // 32) or 1, "u4")
        try:
            self.staged = ctx.empty(words * places * (capacity or 1), "u4")
        except DeviceError as error:
            size = 4 * words * places
            raise DeviceError(f"events take {size} bytes for each of {capacity:,} slots: {error}") from None
        # Most slots have a path in every step, and it may hold hundreds of events.
        self.slots_each = 2048 if ctx.device.prefers_long_loops else 1 if is_path else 32
        self.counts = ctx.empty(-(-capacity * places // self.slots_each) + 1, "u8")

    @property
    def nbytes(self) -> int:
        return self.marks.nbytes + self.staged.nbytes + self.counts.nbytes


class EventQueue:
    """A ring of events, in the order of their steps and then of their slots. Its times are the listener's own."""

    def __init__(self, ctx: Context) -> None:
        self._context, self._group = ctx, 1 if ctx.device.prefers_long_loops else min(128, ctx.device.max_group)
        self._kernels = programs.shared(ctx, Path(__file__).with_name("queue.cl"), {})
        self._counters = ctx.zeros(_COUNTERS, "u8")
        self._source: weakref.ref[Run] | None = None
        self._attributes: object = None  # of that source
        self._ahead: float | None = None  # the listener's time minus the source's
        self._latest = 0  # the end of the last step that it took events from
        self._most = 0  # at most this many are waiting
        self.words = EventLayout(()).words
        self._allocate(1)

    @property
    def buffers(self) -> tuple[Buffer, Buffer, Buffer]:
        """The arguments for QUEUE_BUFFERS."""
        return self._records, self._step_ends, self._counters

    @property
    def nbytes(self) -> int:
        return sum(buffer.nbytes for buffer in self.buffers)

    @property
    def dropped(self) -> int:
        return int(self._counters.read()[_DROPPED])

    def follow(self, source: Run, time: float) -> None:
        """Ties the source's clock to the listener's `time`. That is done again whenever the source starts anew."""
        if self._source is not None and self._source() is source:
            return
        if self._source is not None or self._ahead is None:  # otherwise a checkpoint has given it
            self._ahead = time - source.time
        attributes, words = source.storage.attributes, EventLayout(source.storage.attributes).words
        if words != self.words or self._attributes not in (None, attributes):  # another source's records
            self.drain()
            self.words = words
            self._allocate(1)
        self._source, self._attributes = weakref.ref(source), attributes

    def tie(self, ahead: float) -> None:
        """Sets the listener's time minus the source's. The waiting events keep their times on the source's clock."""
        shift = round((ahead - (self._ahead or 0.0)) * TICKS)
        if abs(shift) > _SLACK // 2:
            records, step_ends = self._waiting()
            self._load(self.size, records, step_ends + shift, self.dropped)
            self._ahead, self._latest = ahead, max(self._latest + shift, 0)

    def append(self, staging: Staging, listener: Listener, limit: int, seed: int, source: Run) -> None:
        """Takes the staged events that the listener wants."""
        end, (start, stop) = source.time + (self._ahead or 0.0), listener._hours()
        slots = source.storage.high_water * staging.places
        if start >= stop or start > end or not slots:
            return
        is_path = listener.on == "path"
        self._most = max(limit if is_path else min(self._most + slots, limit), self._most)
        if self._most > self.size:
            self._resize(min(max(self._most, 2 * self.size), max(limit, self._most)))
        self._latest = max(round(end * TICKS), self._latest)
        mark_words, items = -(-slots // 32), -(-slots // staging.slots_each)
        key = hash((source.seed, source.time, seed)) % (2**32 - 5)
        staged = (
            staging.marks, mark_words, staging.slots_each, staging.staged, self.words, listener.spacing * is_path,
            listener.min_speed, listener.probability, end - start, end - stop,
            -1 if listener.collider is None else listener.collider, key, items, staging.counts,
        )  # fmt: skip
        self._kernels.count_events.covering(items + 1, self._group)(*staged)
        algorithms.scan(staging.counts, staging.counts, count=items + 1)
        append = self._kernels.append_events.covering(items, self._group)
        append(*staged, self._counters, limit, self.size, self._latest, self._records, self._step_ends)
        self._kernels.move_tail.over(1, 1)(items, staging.counts, self._counters, limit)

    def take(self, until: float, births_each: int, most_births: int, total: Buffer, *, is_first: bool) -> int:
        """Hands out the events that are due by this time. Returns a bound on their births, which `total` counts."""
        due, most = round(until * TICKS) + _SLACK, self._most
        launch = self._kernels.take_events.over(1, 1)
        launch(self._step_ends, self.size, self._counters, due, births_each, most_births, int(is_first), total)
        if self._latest <= due:
            self._most = 0
        return min(most * births_each, most_births)

    def drain(self) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """Waits for the device, and takes out all the records, with the ends of their steps in ticks."""
        waiting = self._waiting()
        self._counters.fill(0, size=2)
        self._most = 0
        return waiting

    def state(self) -> Tree:
        records, step_ends = self._waiting()
        numbers = {"ahead": self._ahead, "latest": self._latest, "most": self._most, "dropped": self.dropped}
        return {"records": records, "step_ends": step_ends, **numbers}

    def restore(self, state: Tree) -> None:
        records, step_ends = state["records"], state["step_ends"]
        self._ahead, self._source = take(state, "ahead", float | None), None
        self._latest, self._most = take(state, "latest", _Whole), take(state, "most", Count)
        require(math.isfinite(self._ahead or 0.0), "an event queue's clock is not finite")
        require(records.dtype == "u4" and records.ndim == 2 and step_ends.dtype == "i8", "events have the wrong type")
        require(step_ends.shape == records.shape[:1] and len(records) <= self._most <= 2**26, "events are missing")
        self.words = records.shape[1]
        require(self.words >= EventLayout(()).words and not self.words % 4, "events have the wrong size")
        self._load(self._most or 1, records, step_ends, take(state, "dropped", _Whole))

    def _waiting(self) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        head, tail = self._counters.read()[[_HEAD, _TAIL]].tolist()
        first = head % self.size
        before_wrap = min(tail - head, self.size - first)

        def read(buffer: Buffer, width: int) -> NDArray[Any]:
            spans = (first, before_wrap), (0, tail - head - before_wrap)
            parts = [buffer.read(offset=at * width, size=count * width) for at, count in spans if count]
            return np.concatenate([np.empty(0, buffer.dtype), *parts])

        return read(self._records, self.words).reshape(-1, self.words), read(self._step_ends, 1)

    def _resize(self, size: int) -> None:
        self._load(size, *self._waiting(), self.dropped)

    def _load(self, size: int, records: NDArray[np.uint32], step_ends: NDArray[np.int64], dropped: int) -> None:
        self._allocate(size)
        if len(records):
            self._records.write(records.ravel())
            self._step_ends.write(step_ends)
        self._counters.write(np.array([0, len(records), dropped, 0, 0], "u8"))

    def _allocate(self, size: int) -> None:
        self.size = size
        self._records, self._step_ends = self._context.empty(size * self.words, "u4"), self._context.empty(size, "i8")
