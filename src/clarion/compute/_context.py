"""A context makes everything that lives on a device, and releases it all at its own end."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Self

import pyopencl as cl

from clarion.compute._devices.device import Device
from clarion.compute._driver import check_process, driver_call
from clarion.compute._memory.factory import MemoryFactory
from clarion.compute._profiling.profile import Profile
from clarion.compute._programs.factory import ProgramFactory
from clarion.compute._queues import draining
from clarion.compute._queues.event import UserEvent
from clarion.compute._queues.queue import Queue
from clarion.compute._registry import Registry
from clarion.compute.checks import as_flag
from clarion.compute.selection import Selector, choose
from clarion.errors import ArgumentError
from clarion.types.convert import describe

_live_contexts: Registry[Context] = Registry()


class Context(MemoryFactory, ProgramFactory):
    """One or more devices of a platform, with their memory, programs and default queue.

    `device` is a `Device`, an index into `devices()`, a kind ("gpu", "cpu"), words from a device's name, vendor or
    driver, or a function that scores devices. Without it, the environment variable CLARION_DEVICE is read in the same
    way, or the best device is taken. Given a list, the default queue is on its first device. With `profiling`, that
    queue's events have `times`.

    A scoring function rules a device out by returning None or False. `ctx.devices` lists the context's devices, and
    `ctx.device` is the first, against whose limits launches are checked. `Queue(ctx, ctx.devices[1])` reaches another.
    """

    def __init__(self, device: Selector | Sequence[Selector] = None, *, profiling: bool = False) -> None:
        as_flag(profiling, "profiling")
        selectors: Sequence[Any] = device if isinstance(device, list | tuple) else [device]
        chosen = [choose(selector) for selector in selectors]
        if not chosen or len(set(chosen)) < len(chosen):
            raise ArgumentError(f"a context needs one or more different devices, not {chosen}")
        with driver_call(f"open {chosen[0].name}"):
            if any(each._raw.platform != chosen[0]._raw.platform for each in chosen):
                named = " and ".join(f"{each.name} ({each.platform} {each.driver})" for each in chosen)
                raise ArgumentError(f"a context's devices share one platform, unlike {named}: make a context for each")
            self._take(chosen, cl.Context([each._raw for each in chosen]))
        self._set_default(Queue(self, profiling=profiling))

    def _adopt(self, device: Device, raw: cl.Context, queue: cl.CommandQueue | None = None) -> None:
        self._take([device, *(Device(other) for other in raw.devices if other != device._raw)], raw)
        self._set_default(Queue(self) if queue is None else Queue.from_pyopencl(self, queue))

    def _set_default(self, queue: Queue) -> None:
        self.queue = queue
        queue._is_default = True
        _live_contexts.add(self)

    @classmethod
    def from_pyopencl(cls, source: cl.Context | cl.CommandQueue) -> Self:
        """Use a PyOpenCL context, or that of a PyOpenCL queue.

        A queue becomes the default one, so that both libraries' work stays in order. It must be an in-order queue.
        Releasing the result leaves PyOpenCL's references valid.
        """
        if not isinstance(source, cl.Context | cl.CommandQueue):
            raise ArgumentError(f"expected a pyopencl.Context or CommandQueue, got {describe(source)}")
        self = cls.__new__(cls)
        with driver_call("adopt a context"):
            if isinstance(source, cl.Context):
                self._adopt(Device(source.devices[0]), source)
            elif source.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
                raise ArgumentError(
                    "a default queue must be in order: pass queue.context, then use Queue.from_pyopencl(ctx, queue)"
                )
            else:
                self._adopt(Device(source.device), source.context, source)
        return self

    def to_pyopencl(self) -> cl.Context:
        """The same context for PyOpenCL. `queue.to_pyopencl()` gives a queue for it."""
        check_process()
        return self._raw

    def __repr__(self) -> str:
        names = ", ".join(repr(device.name) for device in self.devices)
        return f"<Context on {names}{', released' * self.queue._released}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._release(wait=not isinstance(error, KeyboardInterrupt))

    def flush(self) -> None:
        """Send the work on all this context's queues to the device, without waiting for it."""
        self._for_each_queue(Queue.flush)

    def finish(self) -> None:
        """Wait for the work on all this context's queues."""
        self._for_each_queue(Queue.finish)

    def _for_each_queue(self, action: Callable[[Queue], object]) -> None:
        if len(self._queues) > 1:
            for queue in self._queues:
                if queue is not self.queue:
                    queue._unless_released(action)
        action(self.queue)

    def user_event(self) -> UserEvent:
        """An event that holds back the work queued `after` it, until its `complete()` is called."""
        return UserEvent(self)

    def profile(self, trace_limit: int = 100_000) -> Profile:
        """Use as `with ctx.profile() as p`, then `print(p)` or `p.save("trace.json")`."""
        return Profile(self, trace_limit)

    def live_objects(self) -> dict[str, int]:
        """How many objects of each class this context has that are neither released nor collected.

        Events are not counted, since that would slow each launch.
        """
        members = [*self._queues, *self._samplers.values(), *filter(_is_held, self._owned)]
        return dict(Counter(type(member).__name__ for member in members))

    def release(self) -> None:
        """Complete open user events, wait for the queued work, and release all that this context made.

        Later use of any of those objects raises `ArgumentError`. Leaving `with context:` releases it too. After Ctrl-C
        that does not wait for a running kernel, except on NVIDIA's driver.
        """
        self._release(wait=True)

    def _release(self, wait: bool) -> None:
        check_process()
        if "_raw" not in vars(self):
            return
        with driver_call("release a context"):
            draining.complete_user_events(self._raw)
            # Memory goes first, as it may need a queue to be unmapped. The driver keeps what queued work uses.
            for resource in reversed(list(self._owned)):
                # Looked up on the class, as `program.release` could name a kernel.
                if release := getattr(type(resource), "release", None):
                    release(resource)
            for queue in self._queues:
                queue._release(wait)
        self._owned, self._samplers, self._cached = Registry(), {}, {}
        _live_contexts.discard(self)
        del self._raw


def _is_held(resource: object) -> bool:
    return "released" not in (vars(resource).get("_unusable") or "")


def live_objects() -> dict[str, int]:
    """How many contexts this process has, and how many objects of each class they have."""
    counts: Counter[str] = Counter()
    for context in _live_contexts:
        counts.update(context.live_objects(), Context=1)
    return dict(counts)
