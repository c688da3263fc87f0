"""A kernel with its range, ready to be called."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeAlias

import pyopencl as cl

from clarion.compute._driver import driver_call
from clarion.compute._launch import eventless
from clarion.compute._launch.arrays import is_array
from clarion.compute._launch.invoker import Invoker
from clarion.compute._launch.signature import PythonSignature
from clarion.compute._queues import waiting
from clarion.compute._queues.event import Event
from clarion.compute._queues.queue import Queue
from clarion.compute._resource import Resource
from clarion.errors import ArgumentError

# Size, group, offset and queue.
Range: TypeAlias = tuple[tuple[int, ...], tuple[int, ...] | None, tuple[int, ...] | None, Queue]
_NOTHING_BOUND: dict[str, Any] = {}


class Launch(Resource):
    """A kernel with its size, ready to be called any number of times.

    A call checks the arguments, queues the kernel and returns an `Event`. The arguments may be dropped or released as
    soon as it returns. A launch never changes: `bind` and `after` return new ones.

    Besides numbers, vectors, structs, buffers and images of a parameter's own type, a call accepts these:

    - Any value may be given as `bytes` of exactly its size.
    - A typedef, an enum or a type from a macro takes whatever the type behind it takes.
    - `float4` and `double4` take a PyGLM quaternion, as x, y, z, w.
    - `float16` and `double16` take a matrix, row by row. A 3x3 one fills lanes 0-2, 4-6 and 8-10, and the rest are 0.
    - `void *` takes any buffer, `bool *` one of `bool` or `uchar`, and a pointer to an atomic one of the plain number.
    - A pointer to `size_t`, `ptrdiff_t`, `intptr_t` or `uintptr_t` takes integers as wide as `device.address_bits`.
    - `float *` takes a buffer of `float4`, `float4 *` a flat one of floats, and `float2 *` one of `complex64`.
    - A pointer to a struct takes plain bytes ("u1") unchecked, and matches unnamed fields ("i4, f4") by position. A
      struct of two floats or doubles also takes complex numbers.
    - A pointer takes a C-contiguous PyOpenCL array that starts where a slice may; `array.copy()` mends an offset. The
      launch is ordered with PyOpenCL's work on the array, whatever its queue. Shared virtual memory is refused.
    """

    __slots__ = ("_bound", "_invoker", "_range", "_unusual", "_wait_for")
    __signature__ = PythonSignature()

    def __init__(
        self,
        invoker: Invoker,
        range: Range,
        bound: dict[str, Any] = _NOTHING_BOUND,
        wait_for: list[cl.Event] | None = None,
    ) -> None:
        self._invoker = invoker
        self._range = range
        self._bound = bound
        self._wait_for = wait_for
        self._unusual = wait_for is not None or 0 in range[0]

    def __repr__(self) -> str:
        return f"<Launch of {self._invoker.name} over {self._range[0]}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Event:
        invoker = self._invoker
        invoke = invoker.function or invoker.generate()
        if kwargs or self._bound or len(args) != invoker.arity:
            return invoke(self, invoker.signature.arrange(self._bound, args, kwargs))
        return invoke(self, args)

    def check(self, /, *args: Any, **kwargs: Any) -> None:
        """Raise what a call with these arguments would raise before it reaches the device's queue. Queue nothing."""
        _DryRun(self._invoker, self._range, self._bound, self._wait_for)(*args, **kwargs)

    def bind(self, /, *args: Any, **kwargs: Any) -> Self:
        """Return a launch that already has these arguments, which are checked now.

        A call's positional arguments go to the parameters that are not bound. A keyword argument overrides a bound one.
        """
        signature = self._invoker.signature
        named = signature.name_arguments(self._bound, args, kwargs)
        signature.check_names(named)
        for name, value in named.items():
            signature.by_name[name].check(value, self._range[1])
        return type(self)(self._invoker, self._range, self._bound | named, self._wait_for)

    def after(self, *events: Event | Iterable[Event]) -> Self:
        """A launch that starts only when these events, or lists of them, are done. They may be of other queues."""
        wait_for = list(self._wait_for or ())
        try:
            for each in events:  # None is refused, as it may be the result of a `without_event` launch
                wait_for += self._range[3]._waits(each if isinstance(each, Iterable) else [each]) or ()
        except ArgumentError as error:
            raise ArgumentError(f"kernel {self._invoker.name}: {error}") from None
        return type(self)(self._invoker, self._range, self._bound, wait_for or None)

    def without_event(self) -> Callable[..., None]:
        """A launch that gives None, and for which the driver makes no event. Use `bind` and `after` first.

        This is no faster on PoCL. While a profile runs, the driver makes an event after all.
        """
        return _EventlessLaunch(self._invoker, self._range, self._bound, self._wait_for)  # type: ignore[return-value]

    def _call_with_arrays(self, args: Sequence[Any]) -> Event | None:
        """Launch with PyOpenCL arrays among the arguments, after the work pending on them and before any later."""
        from clarion.compute._memory.foreign import make_arrays_wait, wait_for_arrays

        adopted, queue = self._adopted(args), self._range[3]
        arrays = [each for each in args if is_array(each) and each.size]
        with driver_call(f"launch kernel {self._invoker.name}"):
            wait_for_arrays(queue, arrays)
            event: Event | None = self._invoker.generate()(self, adopted)
            make_arrays_wait(queue, arrays, queue._marker() if event is None else event._raw)
        return event

    def _adopted(self, args: Sequence[Any]) -> list[Any]:
        pairs = zip(self._invoker.signature.parameters, args, strict=True)
        return [parameter.adopt(each) if is_array(each) else each for parameter, each in pairs]

    def _enqueue(self, kernel: cl.Kernel) -> Event | None:
        """Queue a kernel whose arguments are set, in the cases that the generated function leaves out."""
        size, group, offset, queue = self._range
        if self._wait_for:
            waiting.refuse_failed(self._wait_for)
        if 0 in size:
            return Event(queue._marker(self._wait_for), queue)
        raw = cl.enqueue_nd_range_kernel(queue._raw, kernel, size, group, offset, self._wait_for)
        for profile in queue._profiles:
            profile._record(queue, raw, self._invoker.name, None)
        return Event(raw, queue)


class _DryRun(Launch):
    """Goes through every step of a real call but the last, so that `check` cannot disagree with one."""

    __slots__ = ()

    def __init__(self, invoker: Invoker, range: Range, bound: dict[str, Any], wait_for: list[cl.Event] | None) -> None:
        super().__init__(invoker, range, bound, wait_for)
        self._unusual = True

    def _call_with_arrays(self, args: Sequence[Any]) -> None:
        self._invoker.generate()(self, self._adopted(args))

    def _enqueue(self, kernel: cl.Kernel) -> None:
        if self._wait_for:
            waiting.refuse_failed(self._wait_for)
        self._range[3]._raw  # noqa: B018  (refuses a released queue)


class _EventlessLaunch(Launch):
    __slots__ = ("_call", "_raw_queue")

    def __init__(self, invoker: Invoker, range: Range, bound: dict[str, Any], wait_for: list[cl.Event] | None) -> None:
        super().__init__(invoker, range, bound, wait_for)
        self._unusual = True
        self._raw_queue: cl.CommandQueue | None = None

    def _enqueue(self, kernel: cl.Kernel) -> None:
        size, group, offset, queue = self._range
        if queue._profiles or 0 in size:
            super()._enqueue(kernel)
            return
        if self._wait_for:
            waiting.refuse_failed(self._wait_for)
        if queue._raw is not self._raw_queue:
            self._call = eventless.prepare(kernel, size, group, offset, self._wait_for, queue._raw)
            self._raw_queue = queue._raw
        if self._call():
            super()._enqueue(kernel)  # nothing was queued, and PyOpenCL raises the error in its usual form
