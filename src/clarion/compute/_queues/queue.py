"""A stream of commands to one device."""

from __future__ import annotations

import itertools
import math
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Protocol, Self, TypeAlias

import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._devices.device import Device
from clarion.compute._driver import device_error, driver_call
from clarion.compute._queues import draining, waiting
from clarion.compute._queues.event import Event
from clarion.compute._queues.staging import Staging
from clarion.compute._registry import Registry
from clarion.compute._resource import Handle, Resource
from clarion.compute.checks import as_flag
from clarion.errors import ArgumentError, DeviceError
from clarion.types.convert import describe

After: TypeAlias = Event | Iterable[Event] | None

_PROFILING = cl.command_queue_properties.PROFILING_ENABLE
_OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
_numbers = itertools.count()
_live_queues: Registry[Queue] = Registry()


class Recorder(Protocol):
    """What a queue tells of each command while it is being profiled. `Profile` is one."""

    def _record(self, queue: Queue, event: cl.Event, name: str, nbytes: int | None) -> None: ...


class Queue(Resource):
    """Commands on one queue run in order. Those on different queues may overlap, unless ordered with `after`.

    `device` is one of `context.devices`. With `profiling`, events have `times`. With `out_of_order`, only wait lists
    and barriers order the commands.
    """

    _raw = Handle[cl.CommandQueue]("the queue, or its context, has been released")

    def __init__(
        self, context: ContextBase, device: Device | None = None, *, profiling: bool = False, out_of_order: bool = False
    ) -> None:
        _check_context(context)
        if device is not None and device not in context.devices:
            raise ArgumentError(f"a queue's device is one of its context's {context.devices}, not {describe(device)}")
        device = device or context.device
        properties: Any = _PROFILING * as_flag(profiling, "profiling")
        properties |= _OUT_OF_ORDER * as_flag(out_of_order, "out_of_order")
        with driver_call("create a queue"):
            if out_of_order and not device._raw.queue_properties & _OUT_OF_ORDER:
                raise DeviceError(f"{device.name} has no out-of-order queues: use several queues instead")
            self._adopt(context, device, cl.CommandQueue(context._raw, device._raw, properties))

    def _adopt(self, context: ContextBase, device: Device, raw: cl.CommandQueue, foreign: bool = False) -> None:
        self.device = device
        self.profiling = bool(raw.properties & _PROFILING)
        self.out_of_order = bool(raw.properties & _OUT_OF_ORDER)
        self._raw = raw
        # Only the driver's context is held: a cycle with Context would delay freeing both.
        self._raw_context: cl.Context | None = context._raw
        self._number = next(_numbers)
        self._is_default = False
        self._is_shared = foreign  # PyOpenCL code holds the driver's queue, so `_set_timing` must not replace it
        self._tied_to_gl = context._tied_to_gl
        # Polling takes a core from a CPU device, but costs a GPU nothing.
        self._poll_seconds = 50e-6 if device.kind == "cpu" else 1e-3
        if context._tied_to_gl:  # NVIDIA calls OpenGL from the thread that waits, so no helper thread may
            self._poll_seconds = math.inf
        self._transfers: deque[cl.Event] = deque()
        self._transfers_lock = threading.Lock()
        self._staging = Staging()
        self._is_acquiring = False  # an acquire from OpenGL is queued, and may not have ended
        self._has_transferred = False  # since the last hand-over to or from OpenGL
        self._profiles: tuple[Recorder, ...] = ()
        self._raws = {self.profiling: raw}  # the driver's queues, by whether they have profiling on
        self._drain = weakref.finalize(self, draining.drain, self._raws, self._transfers)
        self._set_profiles(context._profiles)
        _live_queues.add(self)
        context._queues.add(self)
        self._context_queues = context._queues

    @classmethod
    def from_pyopencl(cls, context: ContextBase, queue: cl.CommandQueue) -> Self:
        """The same queue as PyOpenCL's, which must be of `context`.

        A profile can follow it only if it was made with `PROFILING_ENABLE`.
        """
        _check_context(context)
        if not isinstance(queue, cl.CommandQueue):
            raise ArgumentError(f"expected a pyopencl.CommandQueue, got {describe(queue)}")
        with driver_call("adopt a queue"):
            if queue.context != context._raw:
                raise ArgumentError("the queue belongs to another context: use Context.from_pyopencl(queue)")
            self = cls.__new__(cls)
            self._adopt(context, Device(queue.device), cl.CommandQueue.from_int_ptr(queue.int_ptr), foreign=True)
        return self

    def to_pyopencl(self) -> cl.CommandQueue:
        """The same queue for PyOpenCL, so that its commands run in order with Clarion's. This turns profiling on."""
        with driver_call("share a queue"):
            if not self._is_shared:
                self._set_timing(True)  # a later profile could not turn it on
                self.profiling = self._is_shared = True
            return cl.CommandQueue.from_int_ptr(self._raw.int_ptr)

    def __repr__(self) -> str:
        traits = {"out of order": self.out_of_order, "profiling": self.profiling, "released": self._released}
        return f"<Queue on {self.device.name!r}{''.join(f', {trait}' for trait, held in traits.items() if held)}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._check_not_default()
        self._release(wait=not isinstance(error, KeyboardInterrupt))

    def flush(self) -> None:
        """Send the queued work to the device, without waiting for it."""
        with driver_call("flush a queue"):
            self._raw.flush()

    def finish(self) -> None:
        """Wait for all the work queued so far."""
        with driver_call("complete the queued work"):
            self._wait(self._marker())

    def marker(self, after: After = None) -> Event:
        """An event that is done when `after` is, or else all the work queued so far."""
        with driver_call("queue a marker"):
            return Event(self._marker(self._waits(after)), self)

    def barrier(self, after: After = None) -> Event:
        """A marker that also holds back all that is queued later, even on an out-of-order queue."""
        with driver_call("queue a barrier"):
            return Event(cl.enqueue_barrier(self._raw, self._waits(after)), self)

    def release(self) -> None:
        """Wait for the queued work, and give the queue back. Dropping it does the same."""
        self._check_not_default()
        self._release(wait=True)

    def _check_not_default(self) -> None:
        if self._is_default:
            raise ArgumentError("a context needs its default queue: release the context instead")

    @property
    def _released(self) -> bool:
        return self._raw_context is None

    def _release(self, wait: bool) -> None:
        if self._released:
            return
        try:
            if self._drain.detach():
                draining.drain(self._raws, self._transfers, wait)
        finally:  # only now, so that another thread's ctx.finish() does not miss the work
            self._context_queues.discard(self)
            self._raw_context, self._staging = None, Staging()
            vars(self).pop("_raw", None)

    def _waits(self, after: After) -> list[cl.Event] | None:
        """Check a wait list, and give it in the driver's form."""
        if after is None:
            return None
        raws = []
        for event in after if isinstance(after, Iterable) and not isinstance(after, str) else (after,):
            if not isinstance(event, Event):
                remedy = ": adopt it with Event.from_pyopencl(ctx, event)" if isinstance(event, cl.Event) else ""
                raise ArgumentError(f"after takes Events of its own context, not {describe(event)}{remedy}")
            other = event._queue
            if other is not self:
                # A released queue has forgotten its context, but the driver's event has not.
                same = other._raw_context is self._raw_context
                if not (same or event._raw.get_info(cl.event_info.CONTEXT) == self._raw.context):
                    raise ArgumentError(f"after takes Events of its own context, not {event!r}")
                other._start()  # OpenCL need not start the other queue's work otherwise
            raws.append(event._raw)
        waiting.refuse_failed(raws)
        return raws or None

    def _done(self, raw: cl.Event, name: str, nbytes: int = 0) -> Event:
        """The Event of a transfer that has just been queued. Any profile is told of it."""
        for profile in self._profiles:
            profile._record(self, raw, name, nbytes)
        if isinstance(raw, cl.NannyEvent):
            self._hold(raw)
        return Event(raw, self)

    def _marker(self, wait_for: list[cl.Event] | None = None) -> cl.Event:
        return cl.enqueue_marker(self._raw, wait_for)

    def _start(self) -> None:
        self._unless_released(Queue.flush)

    def _unless_released(self, action: Callable[[Queue], object]) -> None:
        """Run `action` unless the queue is released. A check beforehand would race with a release by another thread."""
        try:
            action(self)
        except ArgumentError:
            if not self._released:
                raise

    def _wait(self, event: cl.Event, expected_seconds: float = 0) -> None:
        """Block until the event has ended. Polling goes on for `expected_seconds` longer, as sleeping adds latency."""
        try:  # in place of driver_call, whose cost would add to the latency of every frame
            try:  # noqa: SIM105
                self._raw.flush()
            except ArgumentError:  # events outlive their queue's release
                pass
            waiting.wait(event, self._poll_seconds + expected_seconds)
            if self._transfers:
                self._drop_finished_transfers()
        except cl.Error as error:
            raise device_error("complete the queued work", error) from None

    def _hold(self, transfer: cl.Event) -> None:
        """Keep a transfer's event until it ends: it owns the host array, and its destructor would wait."""
        self._transfers.append(transfer)
        self._raw.flush()
        if len(self._transfers) > 1:
            self._drop_finished_transfers()

    def _drop_finished_transfers(self) -> None:
        with self._transfers_lock:
            try:
                while self._transfers and not waiting.is_pending(self._transfers[0]):
                    self._transfers.popleft()
            except IndexError:  # a release has emptied it meanwhile
                pass

    def _check_can_profile(self) -> None:
        if self._is_shared and not self.profiling:
            raise ArgumentError(
                "cannot profile a queue from PyOpenCL that keeps no time: "
                "make it with properties=pyopencl.command_queue_properties.PROFILING_ENABLE"
            )

    def _set_profiles(self, profiles: tuple[Recorder, ...]) -> None:
        if profiles:
            self._check_can_profile()
            self._set_timing(True)
        self._profiles = profiles
        if not profiles:
            self._set_timing(self.profiling)

    def _set_timing(self, timed: bool) -> None:
        """Turn profiling on or off.

        It slows launches and is fixed when a queue is made, so this switches to a second driver queue, whose work
        starts after that of the first.
        """
        old = self._raw
        if timed not in self._raws:
            properties: Any = _PROFILING * timed | _OUT_OF_ORDER * self.out_of_order
            self._raws[timed] = cl.CommandQueue(old.context, old.device, properties)
        if (new := self._raws[timed]) is not old:
            cl.enqueue_barrier(new, [cl.enqueue_marker(old)])
            self._raw = new
            old.flush()


def _check_context(context: object) -> None:
    if not isinstance(context, ContextBase):
        raise ArgumentError(f"expected a clarion.Context, got {describe(context)}")


def _disable_inherited_queues() -> None:
    """Make launches fail in a forked child, at no cost to each launch in the parent."""
    for queue in _live_queues:
        vars(queue).pop("_raw", None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disable_inherited_queues)
