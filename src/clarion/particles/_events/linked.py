"""The base class of records that depend on another system."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, ClassVar, Self

from clarion.errors import ArgumentError
from clarion.particles._codegen.component import Component
from clarion.particles.checkpoint import Tree

if TYPE_CHECKING:
    from clarion.particles import System

    Source = System | str | None
else:
    Source = Any


def as_any_source(value: Any) -> Any:
    if not (isinstance(value, str | None) or hasattr(value, "_listeners")):
        raise TypeError("expected a particles.System, or None for the system that lists it")
    return value


class Linked(Component):
    """Its setting `source` is a system, which then steps first. A str is a placeholder until that system exists."""

    if TYPE_CHECKING:
        source: Source

    _gives_way: ClassVar[bool] = False  # whether its source may step after it, when their links form a cycle

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy has the same source."""
        memo.setdefault(id(self.source), self.source)
        twin = copy.copy(self)
        vars(twin).update(copy.deepcopy(self.__getstate__(), memo))  # type: ignore[call-overload]
        return twin

    def _source_for(self, target: System) -> System | None:
        """Returns its source while `target` lists it, or None while that is only a name."""
        return target if self.source is None else None if isinstance(self.source, str) else self.source

    def _check_link(self, target: System) -> None:
        """Raises if its source cannot give `target` what it asks for."""
        if (source := self._source_for(target)) is not None and source.context is not target.context:
            raise ArgumentError(f"{type(self).__name__}.source: it belongs to another context than this system")

    def _settings(self) -> Tree:
        """Its source is left out, as only the system that saves it can say which that is."""
        return {name: value for name, value in super()._settings().items() if name != "source"}
