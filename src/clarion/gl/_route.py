"""What the four routes have in common."""

from __future__ import annotations

import abc
from typing import ClassVar

from clarion.compute import Context, Device
from clarion.compute.interop import Handover, RawMemory, keep_for_ever
from clarion.gl._api import Api
from clarion.gl._objects import GlObject
from clarion.gl._owned import Owned


class Link(abc.ABC):
    """A GL object and the OpenCL memory that stands for it. OpenGL has it at first."""

    glo: int
    memory: RawMemory
    zero_copy = True

    @abc.abstractmethod
    def to_device(self, *, contents: bool) -> None:
        """Hands it to OpenCL, with its contents if they are wanted. OpenGL has finished."""

    @abc.abstractmethod
    def to_gl(self, *, contents: bool) -> None:
        """Queues handing it back."""

    def arrive(self) -> None:  # noqa: B027
        """Completes the handing back of changed contents. OpenCL has finished."""

    def close(self) -> None:
        """Frees OpenCL's side, which must go before OpenGL's."""
        self.memory.release()

    def abandon(self) -> None:  # noqa: B027
        """Called in place of `close` if the GL context is out of reach."""


class DriverLink(Link):
    """Memory that the driver hands over. `function` is its name, with {} for Acquire or Release."""

    def __init__(self, ctx: Context, name: int, memory: RawMemory, function: str) -> None:
        self.glo, self.memory = name, memory
        self._acquire, self._release = (Handover(ctx, function.format(verb), memory) for verb in ("Acquire", "Release"))

    def to_device(self, *, contents: bool) -> None:
        self._acquire()

    def to_gl(self, *, contents: bool) -> None:
        self._release()

    def abandon(self) -> None:
        keep_for_ever(self.memory)


class Route(abc.ABC):
    """One way to link the two APIs."""

    name: ClassVar[str]

    def __init__(self, ctx: Context, owned: Owned) -> None:
        self.context, self.owned, self.api = ctx, owned, owned.api

    @staticmethod
    def obstacle(device: Device, api: Api) -> str | None:
        """Why it cannot work here, if that is known without trying."""
        return None

    @abc.abstractmethod
    def allocate(self, nbytes: int) -> Link:
        """A new GL buffer, linked."""

    def link(self, target: GlObject) -> Link | None:
        """A link to an object that exists; None if its contents must pass through a buffer from `allocate`."""
        return None
