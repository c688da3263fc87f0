"""A gas's fields on the device. sampling.cl reads them in a kernel, and deposits.cl feeds them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from clarion.fields.grid import Grid
from clarion.types import float4

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.geometry import Bounds
    from clarion.particles import System

AMBIENT_TEMPERATURE = 293.0  # kelvins
MARGIN = 2  # cells of the grid before the bounds' low sides; at least as many follow their high sides
SIDES = "-x", "+x", "-y", "+y", "-z", "+z"
DEPOSIT_BYTES = 44  # for each cell, as in deposits.cl


class GasGrid:
    """Values at the centres of cells, with X running fastest. They are zero outside the bounds.

    The buffers are the same objects until the system is reset, which makes a new GasGrid.
    """

    bytes_per_cell = 32 + DEPOSIT_BYTES

    def __init__(self, ctx: Context, bounds: Bounds, cell: float) -> None:
        self.grid, self.shape = self.covering(bounds, cell), cells_within(bounds, cell)
        """The whole grid, and how many of its cells lie in the bounds along each axis, from cell MARGIN on."""
        low = bounds[0]
        self.bounds: Bounds = low, tuple(np.add(low, np.multiply(self.shape, cell)).tolist())
        """The model's bounds, with their high sides moved to the nearest faces."""
        self.fields = ctx.zeros(self.grid.cells, float4)
        """Smoke, heat in kelvins above AMBIENT_TEMPERATURE, fuel, and flame from 0 to 1. None is negative."""
        self.velocity = ctx.zeros(self.grid.cells, float4)
        """In m/s. The last component is 0."""
        self.active = ctx.zeros(self.grid.tiles, "u4")
        """For each tile, 0 if `fields` is zero throughout it. A sample near its side may still reach the next tile."""
        self.deposits = ctx.zeros(DEPOSIT_BYTES // 4 * self.grid.cells + self.grid.tiles, "u4")
        """What deposits.cl has put in, until the gas's next step takes it."""
        self.wall_links: Buffer | None = None
        """Which faces the colliders close, for deposits.cl. It is None while the gas has none."""
        self.closed: tuple[str, ...] = ()
        """The closed sides, out of SIDES."""
        self.wind: tuple[float, ...] = (0.0, 0.0, 0.0)
        """The velocity of the air outside the bounds."""
        self.written_speed: float | None = None
        """The greatest in a velocity that the host has written, until the solver has taken note of it."""
        self.revision = 0
        """It grows whenever the fields change."""

    @staticmethod
    def covering(bounds: Bounds, cell: float) -> Grid:
        low = np.subtract(bounds[0], cell * (MARGIN - 1))
        high = low + cell * np.add(cells_within(bounds, cell), 2 * (MARGIN - 1) - 0.5)
        return Grid.covering((tuple(low.tolist()), tuple(high.tolist())), cell)

    @property
    def layout(self) -> tuple[float, ...]:
        """The `float16` argument from which `gas_grid_of` makes a GasGrid in a kernel."""
        closed = sum(1 << SIDES.index(side) for side in self.closed)
        return *self.grid.layout, *self.shape, closed, *self.wind, AMBIENT_TEMPERATURE

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.fields, self.velocity, self.active, self.deposits))


def cells_within(bounds: Bounds, cell: float) -> tuple[int, int, int]:
    x, y, z = (max(round((high - low) / cell), 1) for low, high in zip(*bounds, strict=True))
    return x, y, z


def gas_grid_of(system: System) -> GasGrid | None:
    """Returns the system's fields, or None if its model has none."""
    return system._run.solver._gas
