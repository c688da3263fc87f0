"""The base class of records that depend on another system."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from clarion.particles._codegen.component import Component
from clarion.particles.checkpoint import Tree

if TYPE_CHECKING:
    from clarion.particles import System

    Source = System | str | None
else:
    Source = Any


class Linked(Component):
    """Its setting `source` is a system, which then steps first. A str is a placeholder until that system exists."""

    if TYPE_CHECKING:
        source: Source

    def _source_for(self, target: System) -> System | None:
        """Returns its source while `target` lists it, or None while that is only a name."""
        return target if self.source is None else None if isinstance(self.source, str) else self.source

    def _check_link(self, target: System) -> None:
        """Raises if its source cannot give `target` what it asks for."""
        raise NotImplementedError

    def _settings(self) -> Tree:
        """Its source is left out, as only the system that saves it can say which that is."""
        return {name: value for name, value in super()._settings().items() if name != "source"}
