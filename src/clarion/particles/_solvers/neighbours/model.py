"""The base class of models that use a neighbour grid."""

from __future__ import annotations

from typing import ClassVar

from clarion.errors import ArgumentError
from clarion.geometry import Bounds
from clarion.particles._codegen.module import EngineModule
from clarion.particles._codegen.structs import Values
from clarion.particles._core.model import Model
from clarion.particles._solvers.neighbours.storage import ENTRIES, SortedStorage
from clarion.particles._storage.storage import Storage
from clarion.records import setting
from clarion.types import float32

BOX_FIELDS = {"low": float32[3], "high": float32[3]}


class NeighbourModel(Model):
    """A model that keeps its particles in a box, sorted on a neighbour grid."""

    bounds: Bounds = setting(doc="The low and the high corner of its box, in metres.", span=(-10, 10))

    bytes_per_particle: ClassVar[int] = 160
    _storage: ClassVar[type[Storage]] = SortedStorage
    _registers_among_colliders: ClassVar[int] = 64
    _senses_colliders: ClassVar[bool] = True

    def _motion_modules(self) -> tuple[EngineModule, ...]:
        return (ENTRIES,)

    def _grid(self) -> tuple[float, Bounds, tuple[bool, bool, bool]]:
        """Returns the search radius, bounds and periodic axes of its grid."""
        raise NotImplementedError

    def check(self) -> None:
        if not isinstance(self.module, EngineModule):
            raise ArgumentError(
                f"{type(self).__name__}.module: its solver needs the built-in one; put your own code in a Force"
            )
        self._grid()

    def _values(self) -> Values:
        return {"low": self.bounds[0], "high": self.bounds[1]}
