"""The state of a Context. Lower layers take this class, so that they need not import all that a Context can make."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

import pyopencl as cl

from clarion.compute._devices.device import Device
from clarion.compute._registry import Registry
from clarion.compute._resource import Handle, Resource
from clarion.errors import ArgumentError
from clarion.types.convert import describe

if TYPE_CHECKING:
    from clarion.compute._queues.queue import Queue, Recorder

T = TypeVar("T")


class ContextBase(Resource):
    """The driver's context, its devices and queues, and the objects that are released with it."""

    queue: Queue
    _raw = Handle[cl.Context]("the context has been released")
    _tied_to_gl = False

    def _take(self, devices: list[Device], raw: cl.Context) -> None:
        self.device = devices[0]
        self.devices = tuple(devices)
        self._raw = raw
        self._queues: Registry[Queue] = Registry()
        self._owned: Registry[Any] = Registry()
        self._samplers: dict[str, Any] = {}
        self._cached: dict[Hashable, Any] = {}
        self._profiles: tuple[Recorder, ...] = ()

    def cached(self, make: Callable[..., T], *args: Hashable) -> T:
        """The result of `make(ctx, *args)`, which is made at the first call and kept until the context is released.

        `make` and `args` are the key. Threads that race may each call `make`, but all get the same result.
        """
        key = make, args
        try:
            found: T = self._cached[key]
            return found
        except KeyError:
            pass
        except TypeError:
            raise ArgumentError(f"the arguments of cached must be hashable, unlike {describe(args)}") from None
        if not callable(make):
            raise ArgumentError(f"cached takes a function of the context, not {describe(make)}")
        self._raw  # noqa: B018  (refuses a released context)
        found = self._cached.setdefault(key, make(self, *args))
        return found

    def _own(self, resource: object) -> None:
        """Register something that this context made, to be counted and released with it.

        Only a weak reference is kept.
        """
        self._raw  # noqa: B018  (refuses a released context)
        self._owned.add(resource)
