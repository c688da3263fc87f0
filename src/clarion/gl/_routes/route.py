"""What the four routes have in common."""

from __future__ import annotations

import abc
from typing import ClassVar

from clarion.compute import Context, Device
from clarion.compute.interop import Handover, RawMemory, leak
from clarion.gl._api import Api
from clarion.gl._objects import GlObject
from clarion.gl._owned import Owned


class Link(abc.ABC):
    """A GL object and the OpenCL memory that stands for it. One API owns it at a time, starting with OpenGL."""

    glo: int
    memory: RawMemory
    zero_copy = True

    @abc.abstractmethod
    def to_device(self, *, contents: bool) -> None:
        """Hands the object to OpenCL, with its contents if they are wanted. Call it once OpenGL has finished."""

    @abc.abstractmethod
    def to_gl(self, *, contents: bool) -> None:
        """Queues the return of the object to OpenGL, with its contents if they have changed."""

    def complete_to_gl(self) -> None:  # noqa: B027
        """Completes the return of changed contents to OpenGL. Call it once OpenCL has finished."""

    def close(self) -> None:
        """Frees OpenCL's side, which must go before OpenGL's."""
        self.memory.release()

    def abandon(self) -> None:  # noqa: B027
        """Called in place of `close` if the GL context is not current, or is gone."""


class DriverLink(Link):
    """Memory that the driver hands over. `function` names the OpenCL call, with {} for Acquire or Release."""

    def __init__(self, ctx: Context, name: int, memory: RawMemory, function: str) -> None:
        self.glo, self.memory = name, memory
        self._acquire, self._release = (Handover(ctx, function.format(verb), memory) for verb in ("Acquire", "Release"))

    def to_device(self, *, contents: bool) -> None:
        self._acquire()

    def to_gl(self, *, contents: bool) -> None:
        self._release()

    def abandon(self) -> None:
        leak(self.memory)


class Route(abc.ABC):
    """One way to link the two APIs."""

    name: ClassVar[str]

    def __init__(self, ctx: Context, owned: Owned) -> None:
        self.context, self.owned, self.api = ctx, owned, owned.api

    @staticmethod
    def why_unavailable(device: Device, api: Api) -> str | None:
        """Why it cannot work here, if that is known without trying."""
        return None

    @abc.abstractmethod
    def allocate(self, nbytes: int) -> Link:
        """Makes a new GL buffer, and gives the link to it."""

    def link(self, target: GlObject) -> Link | None:
        """A link to an object that exists; None if its contents must pass through a buffer from `allocate`."""
        return None
