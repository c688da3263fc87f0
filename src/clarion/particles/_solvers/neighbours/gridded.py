"""What a liquid shares with sand, snow and jelly: particles that are sorted by the cells of a grid over their tank."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.fields.grid import Grid
from clarion.geometry import Bounds
from clarion.geometry.cell_sort import CellSort
from clarion.particles._codegen.module import Array, EngineModule
from clarion.particles._codegen.structs import Values
from clarion.particles._solvers.neighbours.model import NeighbourModel
from clarion.particles._solvers.neighbours.pouring import PouringSolver
from clarion.particles._solvers.room import Needs, require_room
from clarion.particles._storage.attributes import DENSITY, PRESSURE, Attribute
from clarion.particles.checkpoint import Tree, take
from clarion.records import NonNegative, Positive, setting
from clarion.types import ushort8

if TYPE_CHECKING:
    from clarion import Device
    from clarion.particles._core.run import Run

_AFFINE = EngineModule(
    Path(__file__).with_name("affine.cl"), arrays=(Array("affine", ushort8),), hooks={"on_birth": "clear_affine"}
)
_STALE_STEPS = 3  # how old a report of the greatest speed is when it is used


class GriddedModel(NeighbourModel):
    """Matter whose particles carry an affine velocity (APIC) to and from a grid."""

    spacing: Annotated[float, Meta(ge=1e-6, le=1e6)] = setting(
        doc="Between particles at rest, in metres. A cell of the grid is two spacings wide.", live=False
    )
    bounds: Bounds = setting(doc="The low and the high corner of its tank, in metres.", span=(-10, 10), live=False)
    density: Positive = setting(default=1000.0, doc="In kg/m³.", span=(100, 5000))

    attributes: ClassVar[tuple[Attribute, ...]] = DENSITY, PRESSURE
    takes_fills: ClassVar[bool] = True
    resolution_setting: ClassVar[str | None] = "spacing"
    _is_gridded: ClassVar[bool] = True
    _moves_bodies: ClassVar[bool] = True

    @property
    def tank(self) -> Bounds:
        return self.bounds

    @property
    def particle_spacing(self) -> float:
        return self.spacing

    @property
    def rest_density(self) -> float:
        return self.density

    def _motion_modules(self) -> tuple[EngineModule, ...]:
        return *super()._motion_modules(), _AFFINE

    def _grid(self) -> tuple[float, Bounds, tuple[bool, bool, bool]]:
        if (side := np.subtract(self.bounds[1], self.bounds[0]).min()) < 1.999 * self.spacing:
            raise ArgumentError(
                f"{type(self).__name__}.bounds: a side of {side:g} m is less than twice the spacing of {self.spacing:g}"
            )
        return 2 * self.spacing, self.bounds, (False, False, False)

    def _values(self) -> Values:
        return {**super()._values(), "spacing": self.spacing, "density": self.density}

    def _needs_at(self, spacing: float) -> Needs:
        """Returns the memory that it would take at this spacing."""
        raise NotImplementedError


class GriddedSolver(PouringSolver):
    """Keeps track of the greatest speed, from which a subclass chooses its steps."""

    model: GriddedModel
    _report_every: ClassVar[int] = 1
    _divides_steps: ClassVar[bool] = True

    @classmethod
    def _check_room(cls, model: GriddedModel, device: Device, capacity: int) -> None:  # type: ignore[override]
        largest = float(np.ptp(model.bounds, axis=0).min()) / 2
        require_room(type(model).__name__, device, capacity, model._needs_at, model.spacing, largest)

    def _attach(self, run: Run) -> None:
        self.grid = Grid.covering(self.model.bounds, 2 * self.model.spacing)
        super()._attach(run)
        self._speed = 0.0  # the greatest that was measured lately
        self._expected = [0.0] * (_STALE_STEPS + 1)  # the greatest that each of the last steps was given

    def _speeds(self) -> Tree:
        return {"speed": self._speed, "expected": self._expected}

    def _restore_speeds(self, state: Tree) -> None:
        self._speed = take(state, "speed", NonNegative)
        self._expected = [*take(state, "expected", list[NonNegative]), 0.0][: _STALE_STEPS + 1]

    def _new_grid(self) -> CellSort:
        return CellSort(self.context, self.capacity, self.grid.origin, self.grid.cell, self.grid.shape)

    def _follow_settings(self) -> None:
        if self.model._grid() != self._grid_shape:
            name = type(self.model).__name__
            raise ArgumentError(f"{name}: its spacing and bounds are fixed while it runs; call reset() after a change")

    def _expect(self, places: NDArray[np.floating], speed: float) -> None:
        self._expected[-1] = max(self._expected[-1], speed)

    def _measured(self, fastest: float) -> None:
        self._speed = fastest

    def _report(self, substeps: int) -> None:
        self._expected = [*self._expected[1:], 0.0]
        super()._report(substeps)
