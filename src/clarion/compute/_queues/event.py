"""The progress of one queued command."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import pyopencl as cl
from numpy.typing import NDArray

from clarion.compute._context_base import ContextBase
from clarion.compute._driver import driver_call
from clarion.compute._queues import callbacks, draining
from clarion.compute._queues.waiting import is_pending
from clarion.compute._resource import Resource
from clarion.errors import ArgumentError, DeviceError
from clarion.types.convert import describe

if TYPE_CHECKING:
    from clarion.compute._queues.queue import Queue

_STATUSES = {3: "queued", 2: "submitted", 1: "running", 0: "complete"}
_MOMENTS = (cl.profiling_info.QUEUED, cl.profiling_info.SUBMIT, cl.profiling_info.START, cl.profiling_info.END)


class EventTimes(NamedTuple):
    """Nanoseconds on the device's clock, whose zero means nothing."""

    queued: int
    submitted: int
    started: int
    ended: int


class Event(Resource):
    """A launch or transfer that has been queued. Dropping it neither waits for the work nor cancels it."""

    __slots__ = ("_queue", "_raw")

    def __init__(self, raw: cl.Event, queue: Queue) -> None:
        self._raw = raw
        self._queue = queue

    @staticmethod
    def from_pyopencl(context: ContextBase, event: cl.Event) -> Event:
        """The same event as PyOpenCL's, which must be of `context`."""
        if not isinstance(context, ContextBase) or not isinstance(event, cl.Event):
            raise ArgumentError(
                f"expected a clarion.Context and a pyopencl.Event, got {describe(context)} and {describe(event)}"
            )
        with driver_call("adopt an event"):
            if event.get_info(cl.event_info.CONTEXT) != context._raw:
                raise ArgumentError("the event belongs to another context")
            if (queue := event.command_queue) is not None:
                queue.flush()
        return Event(event, context.queue)

    def to_pyopencl(self) -> cl.Event:
        """The same event for PyOpenCL, as in `wait_for=`."""
        self._queue._start()
        return self._raw

    def __repr__(self) -> str:
        with driver_call("query an event"):
            return f"<{type(self).__name__} {_STATUSES.get(self._raw.command_execution_status, 'failed')}>"

    @property
    def status(self) -> str:
        """One of "queued", "submitted", "running", "complete" and "failed". Asking never waits."""
        self._queue._start()
        with driver_call("query an event"):
            return _STATUSES.get(self._raw.command_execution_status, "failed")

    @property
    def done(self) -> bool:
        """Whether the work has ended. Asking never waits."""
        self._queue._start()
        with driver_call("query an event"):
            return not is_pending(self._raw)

    def wait(self) -> None:
        """Wait for the work to end.

        Raises `DeviceError` if the work failed.
        """
        self._queue._wait(self._raw)

    @property
    def times(self) -> EventTimes:
        """Wait for the work, and give its four timestamps. It must have been queued with profiling on."""
        self.wait()
        nanoseconds, ticks = self._queue.device._tick
        try:
            moments: list[Any] = [self._raw.get_profiling_info(moment) for moment in _MOMENTS]
        except cl.Error:
            moments = []
        if not any(moments):  # Rusticl gives zeros where others give an error
            raise DeviceError(
                "this event has no times: queue the work inside `with ctx.profile()`, or make the Context or Queue "
                "with profiling=True"
            )
        return EventTimes(*(moment * nanoseconds // ticks for moment in moments))

    @property
    def duration(self) -> float:
        """Wait for the work, and give the seconds for which it ran."""
        times = self.times
        return (times.ended - times.started) / 1e9

    def on_done(self, function: Callable[[Self], object]) -> None:
        """Have `function(event)` called on another thread once the work has completed or failed.

        Callbacks run one at a time, on a thread that polls twice a millisecond, so keep them short. An exception goes
        to `threading.excepthook`. A callback whose work is still pending when Python exits may never run.
        """
        if not callable(function):
            raise ArgumentError(f"on_done takes a function of the event, not {describe(function)}")

        def call(status: object = None) -> None:
            function(self)

        self._queue._start()
        with driver_call("set a callback"):
            if self._queue._tied_to_gl:  # only OpenGL's thread may poll
                self._raw.set_callback(cl.command_execution_status.COMPLETE, call)
            else:
                callbacks.call_when_done(self._raw, call)


class UserEvent(Event):
    """An event that ends when the program says so, made by `Context.user_event`. Keep it until it is complete.

    So that nothing waits for ever, leaving Python completes it, and so does dropping it, with a `RuntimeWarning`. It
    cannot be made to fail, because PoCL can crash as it fails the work behind one.
    """

    __slots__ = ("__weakref__", "_user_event")

    def __init__(self, context: ContextBase) -> None:
        with driver_call("make a user event"):
            self._user_event = cl.UserEvent(context._raw)
        super().__init__(self._user_event, context.queue)
        draining.open_user_events.add(self._user_event)
        weakref.finalize(self, draining.complete_dropped, self._user_event)

    def complete(self) -> None:
        """Let the work that waits for this event start."""
        with driver_call("complete a user event"):
            if not draining.complete_if_open(self._user_event):
                raise ArgumentError("the user event is complete already")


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
