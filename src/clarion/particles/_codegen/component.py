"""The link between a record and its kernel module."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence, Set
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import EngineModule, Instance, KernelModule, layouts
from clarion.particles._codegen.structs import Values
from clarion.particles.checkpoint import Tree
from clarion.records import Convert, Record, Setting, Vector, revision, settings

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.particles._codegen.uploads import Uploads
    from clarion.particles._core.setup import Setup


class Component(Record):
    """A record whose values reach the kernel as the parameters of a module."""

    _module: ClassVar[KernelModule | None] = None
    _last_packed = (-1, b"")  # a revision, and the parameters' bytes at that revision

    def _kernel_module(self) -> KernelModule | None:
        return self._module

    def _instances(self, field: str) -> list[Instance]:
        """Returns its modules in a program. `_packed` gives the parameters of all of them, in order."""
        module = self._kernel_module()
        return [] if module is None else [Instance(module, field)]

    def _program_key(self) -> Hashable:
        """Returns all that `_instances`, `_needs` and `_check` depend on. It is asked again after each assignment."""
        return self._kernel_module()

    def _needs(self) -> Set[str]:
        """Returns what it needs of the engine. recipes.py lists the choices."""
        return frozenset()

    def _check(self, setup: Setup) -> None:
        """Raises if it does not go with the system's other records."""

    def _nested(self) -> Iterable[Component]:
        """Returns the records inside it. An assignment to one of them counts as one to this record."""
        return ()

    def _buffers(self, uploads: Uploads) -> Sequence[Buffer | None]:
        """Returns the buffers of its modules, in order."""
        return ()

    def _mark_changed(self) -> None:
        """Makes systems look at it again, as they do after an assignment."""
        self._revision += 1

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

    @classmethod
    def _from_settings(cls, ctx: Context, saved: Tree) -> Self:
        """The inverse of `_settings`."""
        return cls(**saved)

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
