"""The shape of a staggered (MAC) grid. grid.cl is its counterpart in kernels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from clarion import Device, Kernel, Launch
    from clarion.geometry import Bounds

__all__ = ["TILE_SIDE", "Grid", "tile_defines"]

TILE_SIDE = 8  # cells


class Grid(NamedTuple):
    """Cubic cells, stored with X running fastest, in whole tiles.

    A field of cells is one float for each. A field of faces is three of those, one after another: for each cell the
    face on its low side along X, then along Y, then along Z.
    """

    origin: tuple[float, float, float]  # the low corner of the first cell
    cell: float  # the side of a cell, in metres
    shape: tuple[int, int, int]  # the cells along X, Y and Z

    @classmethod
    def covering(cls, bounds: Bounds, cell: float) -> Grid:
        """The bounds' low sides lie on faces. A whole cell or more lies beyond each side, so no stencil leaves it."""
        inside = [math.ceil((high - low) / cell - 1e-4) for low, high in zip(*bounds, strict=True)]
        x, y, z = (-(-(cells + 2) // TILE_SIDE) * TILE_SIDE for cells in inside)
        low = bounds[0]
        return cls((low[0] - cell, low[1] - cell, low[2] - cell), cell, (x, y, z))

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def tiles(self) -> int:
        return self.cells // TILE_SIDE**3

    @property
    def layout(self) -> tuple[float, ...]:
        """The `float8` argument from which `grid_of` makes a Grid in a kernel."""
        return *self.origin, self.cell, *self.shape, 1 / self.cell

    def over_tiles(self, kernel: Kernel) -> Launch:
        """Returns a launch with a work-group for each tile, as EACH_CELL_OF_TILE needs."""
        group = _tile_group(kernel.context.device)
        return kernel.over(self.tiles * group, group)


def tile_defines(device: Device) -> dict[str, int]:
    """Returns the macros that grid.cl needs."""
    return {"CELL_GROUP": _tile_group(device)}


def _tile_group(device: Device) -> int:
    return 1 if device.prefers_long_loops else 256 if device.max_group >= 256 else 64
