"""Sorts points by the cells of a given grid. It is shared within Clarion, and is not public API."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numpy.typing import ArrayLike

from clarion.compute import Context
from clarion.geometry._grid import NeighbourGrid

__all__ = ["CellSort"]


class CellSort(NeighbourGrid):
    """A neighbour grid whose radius is one cell, and whose cells are exactly those that are given."""

    def __init__(self, ctx: Context, capacity: int, origin: Sequence[float], cell: float, shape: Sequence[int]) -> None:
        self._layout = (*origin, cell, *[1 / cell] * 3, cell, *map(float, shape), *[0.0] * 5)
        self._cells = math.prod(shape)
        super().__init__(ctx, capacity, cell, (), order_by_w=True)

    def configure(self, radius: float, bounds: ArrayLike, periodic: bool | tuple[bool, bool, bool] = False) -> None:
        self._starts = self._context.zeros(self._cells + 1, "u4")
