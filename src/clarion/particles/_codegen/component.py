"""The link between a record and its kernel module."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar

import numpy as np

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import EngineModule, KernelModule, layouts
from clarion.particles._codegen.structs import Values
from clarion.particles.checkpoint import Tree
from clarion.records import Convert, Record, Setting, Vector, revision, settings


class Component(Record):
    """A record whose values reach the kernel as the parameters of a module."""

    _module: ClassVar[KernelModule | None] = None
    _last_packed = (-1, b"")  # a revision, and the parameters' bytes at that revision

    def _kernel_module(self) -> KernelModule | None:
        return self._module

    def _values(self) -> Values:
        """Returns the values of its module's parameters, by name."""
        module = self._kernel_module()
        return {name: getattr(self, name) for name in (module.parameters if module else ()) if hasattr(self, name)}

    def _packed(self) -> bytes:
        """Returns the bytes of its parameters. They are packed again only after a change."""
        if self._last_packed[0] != revision(self):
            self._last_packed = revision(self), self._pack()
        return self._last_packed[1]

    def _pack(self) -> bytes:
        module = self._kernel_module()
        if module is None:
            return b""
        layout = layouts(module)[0]
        if isinstance(module, EngineModule):
            return layout.pack(self._values())
        return layout.checked_pack(type(self).__name__, self._values())

    def _settings(self) -> Tree:
        """Returns the keywords that construct an equal record, with a file's contents in place of its path."""
        return {name: getattr(self, name) for name in settings(type(self))}

    def _state(self) -> Tree:
        """Returns what a checkpoint needs besides the settings."""
        return {}

    def _restore(self, state: Tree) -> None:
        """Resumes from what `_state` returned."""


class Extensible(Component):
    """A kind of record that users may subclass with OpenCL C of their own."""

    module: ClassVar[KernelModule | None] = None
    """The kernel module that holds its OpenCL C."""

    def _kernel_module(self) -> KernelModule | None:
        if not isinstance(self.module, KernelModule | None):
            raise ArgumentError(f"{type(self).__name__}.module: expected a particles.KernelModule, got {self.module!r}")
        return self.module


def unit(vector: Vector) -> Vector:
    return tuple(np.divide(vector, np.linalg.norm(vector)))


def _as_direction(value: Any) -> Vector:
    vector: Vector = Setting("", Vector, None).check(value)
    if not np.linalg.norm(vector):
        raise ValueError("expected a direction that is not zero")
    return vector


Direction = Annotated[Vector, Convert(_as_direction)]
