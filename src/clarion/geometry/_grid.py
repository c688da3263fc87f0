"""Sorts points into cells, so that kernels can find each one's neighbours."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from clarion import algorithms
from clarion.compute import Buffer, Context, Program
from clarion.errors import ArgumentError
from clarion.records import Convert, Converted, Count, Positive, Setting, Vector, checked
from clarion.types import float4

_CUTS = 4  # cells along X are this much shorter, so that a row's range fits the sphere closely
_LONGEST_SIDE = 2**20  # in cells, so that float32 can still tell which cell a point is in
_GROUP = 256
_FEW = 1024  # points in a cell; more are put in order by a radix sort


def _as_bounds(value: Any) -> tuple[Vector, Vector]:
    low, high = Setting("", tuple[Vector, Vector], None).check(value)
    if not all(np.less(low, high)):
        raise ValueError("expected a low corner, then a higher one")
    return low, high


Bounds = Annotated[Converted[tuple[Vector, Vector]], Convert(_as_bounds)]
"""A low and a high corner, as the type of a setting in a record."""


def _grid_program(ctx: Context, key_in_w: bool) -> Program:
    defines = {"KEY_IN_W": key_in_w, "FEW": _FEW, "GROUP": _GROUP}
    return ctx.program(Path(__file__).parent / "kernels" / "grid.cl", defines, cache="auto")


class NeighbourGrid:
    """Sorts points into cells, so that a kernel can visit every point within `radius` of a position.

    Points outside `bounds` are still found, only more slowly. `periodic` joins opposite sides, on all axes or on some.
    A periodic side must be at least twice the radius. A cell holds any number of points. Cells grow if there would be
    more than four for each point of capacity, and more than 65,536, which only slows a search.

    A cell's points are in the order of their indices, so results repeat. With `order_by_w` they are in the order of the
    bits of their w, which must all differ. Put an id there to make the order independent of the buffer's.

    Kernels take `layout`, `starts` and `points`, and include `<clarion/neighbours.h>`:

    - `FOR_EACH_NEIGHBOUR(j, offset, layout, starts, points, p)` loops over each sorted index `j` within the radius,
      with the `float3` from `p` to it.
    - `FOR_EACH_RUN(run, layout, starts, p)` loops over up to nine ranges of candidates, from `run.x` up to `run.y`. You
      test their distances yourself.
    - `FOR_EACH_IMAGE(image, layout, p)` loops over `p` and its copies across nearby periodic edges. Put it around
      `FOR_EACH_RUN`.
    - `neighbour_total(layout, starts)` gives the number of sorted points.
    - `neighbour_wrap(layout, p)` moves `p` into the bounds along periodic axes.
    """

    def __init__(
        self,
        ctx: Context,
        capacity: int,
        radius: float,
        bounds: ArrayLike,
        periodic: bool | tuple[bool, bool, bool] = False,
        *,
        order_by_w: bool = False,
    ) -> None:
        if not isinstance(ctx, Context):
            raise ArgumentError(f"NeighbourGrid.ctx: expected a Context, got {type(ctx).__name__}")
        self._capacity: int = checked("NeighbourGrid.capacity", Count, capacity)
        self._most_cells = min(max(4 * self._capacity, 2**16), 2**30)
        self._context = ctx
        self._starts = ctx.zeros(1, "u4")
        self.configure(radius, bounds, periodic)
        self._points = ctx.empty(self._capacity or 1, float4)
        self._order, self._keys = (ctx.empty(self._capacity or 1, "u4") for _ in range(2))
        self._crowded = ctx.empty(1 + self._capacity // _FEW, "u4")
        self._kernels = ctx.cached(_grid_program, checked("NeighbourGrid.order_by_w", bool, order_by_w))
        self._launches: tuple[Any, ...] = (None,)  # the point and cell counts, then each kernel's launch for them

    def configure(self, radius: float, bounds: ArrayLike, periodic: bool | tuple[bool, bool, bool] = False) -> None:
        """Changes the radius or the bounds. `layout` and `starts` may be replaced, and it must be built again."""
        radius = checked("NeighbourGrid.radius", Positive, radius)
        low, high = np.array(checked("NeighbourGrid.bounds", Bounds, bounds))
        periods = (high - low) * checked("NeighbourGrid.periodic", bool | tuple[bool, bool, bool], periodic)
        if ((periods > 0) & (periods < 2 * radius)).any():
            raise ArgumentError(
                f"NeighbourGrid.bounds: a periodic side must be at least twice the radius of {radius:g}"
            )
        reach = radius * 1.001 + 1e-6 * np.abs([low, high]).max()  # covers the roundings in finding a cell
        cell = np.array([reach / _CUTS, reach, reach])
        while (counts := np.ceil((high - low) / cell)).prod() > self._most_cells or counts.max() > _LONGEST_SIDE:
            cell *= (1.26, 1, 1) if cell[0] < reach else 1.1  # sparse points do better with coarser cells
        layout = np.zeros((4, 4))
        layout[:, :3], layout[:2, 3] = (low, 1 / cell, counts, periods), (radius, reach)
        self._layout = tuple(layout.ravel().tolist())
        self._cells = math.prod(map(int, counts))
        if len(self._starts) != self._cells + 1:
            self._starts = self._context.zeros(self._cells + 1, "u4")

    @property
    def layout(self) -> tuple[float, ...]:
        """For a `float16` parameter."""
        return self._layout

    @property
    def starts(self) -> Buffer:
        """Where each cell's points begin. The last entry is the number of points."""
        return self._starts

    @property
    def points(self) -> Buffer:
        """The points as `float4`, sorted by cell, with their own w."""
        return self._points

    @property
    def order(self) -> Buffer:
        """For each sorted point, its index among the positions that were given."""
        return self._order

    @property
    def nbytes(self) -> int:
        """The device memory in use: 24 bytes for each point of capacity, and 4 for each cell."""
        return sum(buffer.nbytes for buffer in (self._starts, self._points, self._order, self._keys, self._crowded))

    def build(self, positions: Buffer, count: int | None = None) -> None:
        """Queues the sorting of a `float4` buffer, or of its first `count` points. Those not finite are left out."""
        if not isinstance(positions, Buffer) or positions is self._points:
            raise ArgumentError("NeighbourGrid.build: positions must be a Buffer of float4, other than `points`")
        held = positions.nbytes // 16
        if count is None:
            count = held
        elif type(count) is not int:
            count = checked("NeighbourGrid.build: count", Count, count)
        if not 0 <= count <= min(held, self._capacity):
            raise ArgumentError(
                f"NeighbourGrid.build: {count:,} points, of {held:,} given, for a capacity of {self._capacity:,}"
            )
        if self._launches[0] != (key := (count, self._cells)):
            sizes = {"clear_cells": len(self._starts), "count_cells": count, "list_keys": count, "place_points": count}
            self._launches = key, *(self._kernels[name].covering(size, _GROUP) for name, size in sizes.items())
        _, clear_cells, count_cells, list_keys, place_points = self._launches
        starts, common = self._starts, (self._layout, count, positions, self._starts)
        clear_cells(starts, self._cells, self._crowded)
        count_cells(*common, self._order)  # for now, `order` holds each point's arrival rank in its cell
        algorithms.scan(starts, out=starts)
        list_keys(*common, self._order, self._keys, self._crowded)
        place_points(*common, self._keys, self._points, self._order, self._crowded)
