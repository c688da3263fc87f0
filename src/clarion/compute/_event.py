"""The progress of one queued command."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyopencl as cl
from numpy.typing import NDArray

from clarion.compute._driver import Resource, driver_call
from clarion.compute._waiting import is_pending

if TYPE_CHECKING:
    from clarion.compute._queue import Queue


class Event(Resource):
    """A launch or transfer that has been queued. Dropping it neither waits for the work nor cancels it."""

    __slots__ = ("_queue", "_raw")

    def __init__(self, raw: cl.Event, queue: Queue) -> None:
        self._raw = raw
        self._queue = queue

    @property
    def done(self) -> bool:
        """Whether the work has ended. Asking never waits."""
        self._queue.flush()
        with driver_call("query an event"):
            return not is_pending(self._raw)

    def wait(self) -> None:
        """Wait for the work to end."""
        with driver_call("complete the queued work"):
            self._queue._wait(self._raw)


class ReadEvent(Event):
    """A read that has been queued."""

    __slots__ = ("_array", "_deliver")

    def __init__(self, raw: cl.Event, queue: Queue, deliver: Callable[[], NDArray[Any]]) -> None:
        super().__init__(raw, queue)
        self._deliver = deliver
        self._array: NDArray[Any] | None = None

    @property
    def done(self) -> bool:
        if done := super().done:
            self.result()
        return done

    def wait(self) -> None:
        self.result()

    def result(self) -> NDArray[Any]:
        """Wait for the read, and give its array."""
        if self._array is None:
            super().wait()
            self._array = self._deliver()
        return self._array
