"""A kernel with its range, ready to be called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import pyopencl as cl

from clarion.compute._driver import Resource
from clarion.compute._event import Event
from clarion.compute._queue import Queue
from clarion.errors import ArgumentError

if TYPE_CHECKING:
    from clarion.compute._invoker import Invoker

# Size, group, offset and queue.
Range: TypeAlias = tuple[tuple[int, ...], tuple[int, ...] | None, tuple[int, ...] | None, Queue]
_NOTHING_BOUND: dict[str, Any] = {}


class Launch(Resource):
    """Calling this checks the arguments, queues the kernel and gives an `Event`. It can be called many times.

    It never changes: `bind` and `after` give new launches.
    """

    __slots__ = ("_bound", "_invoker", "_range", "_wait_for")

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

    def __repr__(self) -> str:
        return f"<Launch of {self._invoker.name} over {self._range[0]}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Event:
        invoker = self._invoker
        invoke = invoker.function or invoker.generate()
        if kwargs or self._bound or len(args) != invoker.arity:
            return invoke(self, invoker.signature.arrange(self._bound, args, kwargs))
        return invoke(self, args)

    def bind(self, /, *args: Any, **kwargs: Any) -> Launch:
        """A launch that has these arguments already. They are checked now, and a call may override them by name."""
        signature = self._invoker.signature
        named = signature.name_arguments(self._bound, args, kwargs)
        signature.check_names(named)
        for name, value in named.items():
            signature.by_name[name].check(value, self._range[1])
        return Launch(self._invoker, self._range, self._bound | named, self._wait_for)

    def after(self, *events: Event) -> Launch:
        """A launch that starts only when these events, which may be of other queues, are done."""
        queue = self._range[3]
        for event in events:
            if not isinstance(event, Event) or event._queue._raw_context is not queue._raw_context:
                raise ArgumentError(
                    f"kernel {self._invoker.name}: after takes Events of its own context, not {event!r}"
                )
            if event._queue is not queue:
                event._queue.flush()  # OpenCL need not start the other queue's work otherwise
        wait_for = [*(self._wait_for or ()), *(event._raw for event in events)]
        return Launch(self._invoker, self._range, self._bound, wait_for or None)
