"""What the transfers of buffers and images share: the choice of queue, the wait list and the event."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from clarion.compute._context_base import ContextBase
from clarion.compute._driver import driver_call
from clarion.compute._memory.allocation import pinned_bytes
from clarion.compute._queues.event import Event, ReadEvent
from clarion.compute._queues.queue import After, Queue
from clarion.errors import ArgumentError
from clarion.types.convert import describe

# An enqueue function, its arguments between the queue and `wait_for`, and the number of bytes that it moves.
Command: TypeAlias = tuple[Callable[..., cl.Event], tuple[Any, ...], int]

_NOTHING: list[Command] = [(cl.enqueue_marker, (), 0)]
_LARGE = 1 << 20
_SLOWEST_BUS = 4e9  # bytes a second


class Transfer:
    """One transfer, which may take several of the driver's commands, or none."""

    def __init__(self, context: ContextBase, queue: Queue | None, after: After) -> None:
        if queue is not None and (not isinstance(queue, Queue) or queue._context_queues is not context._queues):
            raise ArgumentError(f"queue must be a Queue of the same context, not {describe(queue)}")
        self._context = context
        self.queue = context.queue if queue is None else queue
        self.waits = None if after is None else self.queue._waits(after)
        self.queue._has_transferred = True
        if self.queue._is_acquiring:  # see interop.Handover
            self.queue._is_acquiring = False
            with driver_call("acquire a shared object"):
                self.queue._raw.finish()
        self._borrowed: NDArray[Any] | None = None

    @property
    def after(self) -> list[Event]:
        """The wait list as Events. The caller's own list may have been an iterator, which is now used up."""
        return [Event(raw, self.queue) for raw in self.waits or ()]

    def read_destination(
        self, out: NDArray[Any] | None, dtype: np.dtype[Any], shape: tuple[int, ...], padded: tuple[int, ...] | None,
        *, block: bool,
    ) -> NDArray[Any]:  # fmt: skip
        """The array that the driver reads into: `out` itself, where it has the device's layout."""
        if out is not None:
            if not isinstance(out, np.ndarray) or (out.dtype, out.shape) != (dtype, shape):
                raise ArgumentError(f"out must be an array of {dtype} with shape {shape}: got {describe(out)}")
            if not out.flags.writeable:
                raise ArgumentError("out is read-only")
            if out.flags.c_contiguous and padded is None:
                return out
        if not block and self.queue.device.kind != "cpu":
            self._borrowed = self.queue._staging.borrow(partial(pinned_bytes, self._context), padded or shape, dtype)
        return np.empty(padded or shape, dtype) if self._borrowed is None else self._borrowed

    def read_event(self, event: Event, values: NDArray[Any], out: NDArray[Any] | None) -> ReadEvent:
        """The event of a queued read, whose `values` are a view of its `read_destination`."""
        borrowed, staging = [] if self._borrowed is None else [self._borrowed], self.queue._staging

        def hand_over() -> NDArray[Any]:
            result = values.copy() if borrowed and out is None else deliver(values, out)
            if borrowed:
                staging.give_back(borrowed.pop())
            return result

        return ReadEvent(event._raw, event._queue, hand_over)

    def on_device(self, name: str, commands: Sequence[Command], **options: Any) -> Event:
        """Queue the commands. Each waits for the one before, so that the last event covers them all on any queue."""
        queue, waits = self.queue, self.waits
        with driver_call(name):
            for enqueue, arguments, nbytes in commands or _NOTHING:
                raw = enqueue(queue._raw, *arguments, wait_for=waits, **options)
                event, waits = queue._done(raw, name, nbytes), [raw]
        return event

    def with_host(self, name: str, commands: Sequence[Command], array: NDArray[Any], *, block: bool) -> Event:
        """Queue a transfer to or from `array`.

        With `block`, also wait for it, in the quickest way that Ctrl-C can interrupt.
        """
        queue, options = self.queue, {"is_blocking": False} if commands else {}
        if not block:
            return self.on_device(name, commands, **options)
        if queue.device.kind != "cpu" and _is_pinned(array):
            event = self.on_device(name, commands, **options)
            queue._wait(event._raw, array.nbytes / _SLOWEST_BUS)
            return event
        # A driver may block on pageable memory in any case, so the work before it is awaited first, interruptibly.
        if commands and (array.nbytes >= _LARGE or (name.startswith("read") and queue.device.kind != "cpu")):
            with driver_call("complete the queued work"):
                queue._wait(queue._marker(self.waits))
            event = self.on_device(name, commands, is_blocking=True)
            queue._drop_finished_transfers()
            return event
        event = self.on_device(name, commands, **options)
        event.wait()
        return event


def _is_pinned(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, cl.MemoryMap)


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A contiguous array's memory as bytes.

    Python's buffer protocol cannot describe records with overlapping fields.
    """
    return array.reshape(-1).view(np.uint8)


def deliver(values: NDArray[Any], out: NDArray[Any] | None) -> NDArray[Any]:
    if out is None:
        return np.ascontiguousarray(values)
    if out is not values:
        out[...] = values
    return out


class _NeedsCopy(ArgumentError, ValueError):
    """NumPy's protocol asks for a ValueError."""


def for_numpy(read: Callable[[], NDArray[Any]], dtype: DTypeLike | None, copy: bool | None) -> NDArray[Any]:
    if copy is False:
        raise _NeedsCopy("device memory becomes a NumPy array only by a copy: to avoid one, use map()")
    return np.asarray(read(), dtype)
