"""Where the multigrid levels lie in memory. levels.cl is its counterpart in kernels."""

from __future__ import annotations

import math
from typing import NamedTuple

from clarion.fields.grid import TILE_SIDE, Grid

_FIELDS = 8  # of a coarse level, as level_at in levels.cl places them


class Layout(NamedTuple):
    across: int
    deep: int
    high: int
    start: int
    plane: int
    first_tile: int
    tile_count: int = 0  # set on the device

    @property
    def tiles(self) -> int:
        return self.across * self.deep * self.high // TILE_SIDE**3


def lay_out(grid: Grid) -> tuple[list[Layout], int]:
    """Returns the levels, from the grid itself to a single cell, and the number of floats that the coarse ones take."""
    levels, floats, shape = [Layout(*grid.shape, 0, grid.cells, 0)], 0, list(grid.shape)
    while max(shape) > 1:
        shape = [math.ceil(cells / 2) for cells in shape]
        across, deep, high = (math.ceil(cells / TILE_SIDE) * TILE_SIDE for cells in shape)
        # A coarse level has unknowns on its sides. Their stencils reach a slice of zeros before and after each field.
        margin = across * deep
        plane = margin * (high + 1)
        levels.append(Layout(across, deep, high, floats + margin, plane, levels[-1].first_tile + levels[-1].tiles))
        floats += margin + _FIELDS * plane
    return levels, floats
