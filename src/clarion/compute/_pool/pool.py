"""An executor whose workers are devices."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Generic, ParamSpec, Self, TypeVar, cast, overload

from clarion.compute import selection
from clarion.compute._context import Context
from clarion.compute._devices.device import Device
from clarion.compute._driver import check_process
from clarion.compute._pool.workers import Worker, Workers
from clarion.compute._resource import Resource
from clarion.compute.selection import Selector
from clarion.errors import ArgumentError
from clarion.types.convert import describe

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
State = TypeVar("State")


class Pool(Executor, Resource, Generic[State]):
    """Runs each task on the first device that is free. A task is done once the work that it queued has ended too.

    Each of `devices`, which are all of `clarion.devices()` unless given, has a context and a thread of its own.
    `setup(context)` runs once on each, and what it gives is that device's `state`. If it raises, so does this.

    The entries of `devices` are given as to `Context`, and may be of any platforms. One that is listed twice gets two
    contexts. CLARION_DEVICE does not narrow the default list.

    - If a task raises, or its queued work fails, only its future has the exception.
    - If a device becomes unusable, the others take the remaining tasks. With none left, those fail with `DeviceError`.
    - If the pool is dropped, or Python exits, pending tasks still run.
    - Ctrl-C cancels the tasks that have not started, and does not wait for running kernels.
    """

    @overload
    def __init__(self: Pool[None], devices: Iterable[Selector] | None = None, *, setup: None = None) -> None: ...

    @overload
    def __init__(self, devices: Iterable[Selector] | None = None, *, setup: Callable[[Context], State]) -> None: ...

    def __init__(
        self, devices: Iterable[Selector] | None = None, *, setup: Callable[[Context], State] | None = None
    ) -> None:
        if setup is not None and not callable(setup):
            raise ArgumentError(f"setup is a function of a Context, not {describe(setup)}")
        self.devices: tuple[Device, ...] = _chosen(devices)
        self._workers = Workers([Context(device) for device in self.devices])
        weakref.finalize(self, self._workers.close).atexit = False
        self._workers.start(setup or (lambda context: None))

    def __repr__(self) -> str:
        return f"<Pool on {', '.join(repr(device.name) for device in self.devices)}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        interrupted = isinstance(error, KeyboardInterrupt)
        self.shutdown(wait=not interrupted, cancel_futures=interrupted)

    @property
    def context(self) -> Context:
        """Inside a task, the context of the device that runs it."""
        return self._worker("context").context

    @property
    def state(self) -> State:
        """Inside a task, what `setup` gave for the device that runs it."""
        return cast(State, self._worker("state").state)

    @property
    def states(self) -> tuple[State, ...]:
        """What `setup` gave, in the order of `devices`. They stay usable after `shutdown`."""
        return tuple(cast(State, worker.state) for worker in self._workers.members)

    def submit(
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        """Have `fn(*args, **kwargs)` called. It finds its device's context in `context`, and the rest in `state`."""
        check_process()
        if not callable(fn):
            raise ArgumentError(f"a task is a function, not {describe(fn)}")
        return self._workers.add(partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Take no more tasks. `cancel_futures` cancels those that have not started, and so does Ctrl-C in the wait."""
        check_process()
        self._workers.close(cancel=cancel_futures)
        if wait:
            self._workers.join()

    def _worker(self, wanted: str) -> Worker:
        if (worker := self._workers.current()) is None:
            raise _OutsideTaskError(f"pool.{wanted} is that of the running task's device: use it inside a task")
        return worker


class _OutsideTaskError(ArgumentError, AttributeError):
    """It is an AttributeError too, which `hasattr` and `inspect` expect of a property."""


def _chosen(selectors: Iterable[Selector] | None) -> tuple[Device, ...]:
    if selectors is None:
        return tuple(selection.devices() or [selection.choose(None)])  # with none, choose says what to install
    if isinstance(selectors, str) or not isinstance(selectors, Iterable):
        raise ArgumentError(f'a pool takes a list of devices, such as devices("gpu"), not {describe(selectors)}')
    if not (chosen := tuple(map(selection.choose, selectors))):
        raise ArgumentError("a pool needs at least one device, but its list is empty")
    return chosen
