"""Reads a system's events in Python."""

from __future__ import annotations

import dataclasses
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.particles._events.layout import EventLayout
from clarion.particles._events.listener import Feed, Listener, MaxEvents
from clarion.particles._events.queue import TICKS, EventQueue
from clarion.records import setting

if TYPE_CHECKING:
    from clarion.particles import System


@dataclasses.dataclass(frozen=True, eq=False)
class Events:
    """Some events, in order of time. Each array has a row for each."""

    time: NDArray[np.float64]
    id: NDArray[np.uint64]  # of the particle
    position: NDArray[np.float32]
    velocity: NDArray[np.float32]  # after the bounce, for a collision
    speed: NDArray[np.float32]  # of approach for a collision, and otherwise the particle's own
    normal: NDArray[np.float32]  # zero without a contact
    collider: NDArray[np.int32]  # its place in the system's list; -1 without a contact
    color: NDArray[np.float32]  # the particle's own, without the appearance's
    attributes: dict[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.time)


class EventReader(Listener):
    """Collects a system's events for as long as it is kept. `System.listen` makes one."""

    max_events: MaxEvents = setting(default=65_536, doc="More events than this between two reads are dropped.")

    def read(self) -> Events:
        """Waits for the device, and returns the events since the last read."""
        self._check_source(self._source)
        layout = EventLayout(self._source.attributes)
        words, step_ends = self._feeds_from(self._source)[0].queue.drain()
        records = words.ravel().view(layout.dtype)
        time = step_ends / TICKS - records["event"]["early"]
        order = np.argsort(time, kind="stable")
        records = records[order]
        event = records["event"]
        return Events(
            time=time[order],
            id=event["generation"].astype("u8") << np.uint64(32) | event["slot"],
            **{name: event[name].copy() for name in ("position", "velocity", "speed", "normal", "collider")},
            color=event["color"].astype("f4") / np.float32(255),
            attributes={each.name: records[f".{each.name}"].copy() for each in layout.offsets},
        )

    @property
    def dropped(self) -> int:
        """The number of events that found no room. Blocks until the device has finished."""
        return self._queue.dropped

    def _attach(self, source: System) -> None:
        self._check_source(source)
        self._source = source
        self._queue = EventQueue(source.context)
        self._run = weakref.ref(source._run)
        self._queue.follow(source._run, source.time)
        source._listeners.add(self)

    def _feeds_from(self, source: System) -> list[Feed]:
        if self._run() is not source._run:  # it has been reset
            self._attach(source)
        return [Feed(self.on, weakref.ref(self), self._queue, self.max_events)]
