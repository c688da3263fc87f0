"""Lays out the grid of hashed_grid.cl, which needs no bounds."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from clarion.records import Vector

_CUTS = 4  # cells along X are this much shorter, so that a row's range fits the sphere closely
_LONGEST_SIDE = 2**22  # of a periodic box, in cells
_FEWEST_BITS, _MOST_BITS = 14, 28  # in a smaller table, two of the cells around one particle could share a bucket
_CANDIDATES = 256


class Table(NamedTuple):
    """The bucket of the cell (x, y, z) is x + y * y_stride + z * z_stride, modulo the number of buckets."""

    y_stride: int
    z_stride: int
    buckets: int
    bits: int


ONE_BUCKET = Table(0, 0, 1, 0)


def table_for(particles: int) -> Table:
    return _table(min(max((particles * 3 // 2).bit_length(), _FEWEST_BITS), _MOST_BITS))


@cache
def _table(bits: int) -> Table:
    """Chooses the strides under which the fewest cells share a bucket, in a cube and in a sheet across each axis.

    The candidates are short, so that adjacent rows are near each other in memory.
    """
    buckets = 1 << bits
    cube, sheet = (buckets / _CUTS / 3) ** (1 / 3), (buckets / _CUTS / 9) ** (1 / 2)  # each fills a third of the table
    index = np.arange(_CANDIDATES)[:, None]
    y_strides = (buckets ** (1 / 2) * (1.5 + index * 0.618034 % 1)).astype("i8")
    z_strides = (buckets ** (2 / 3) * (1.5 + index / _CANDIDATES)).astype("i8")
    # In each layer z, the cell nearest to the Z axis that shares the origin's bucket.
    z = np.arange(1, int(sheet) + 1)
    rest = (z * z_strides + buckets // 2) % buckets - buckets // 2
    y = (rest + y_strides // 2) // y_strides
    shift = np.abs(np.stack(np.broadcast_arrays((rest - y * y_strides) / _CUTS, y, z), axis=-1))
    shapes = (cube, cube, cube), (sheet, sheet, 3), (sheet, 3, sheet), (3, sheet, sheet)
    overlaps = [np.maximum(1 - shift / shape, 0).prod(axis=2).sum(axis=1) for shape in shapes]
    best = np.average(overlaps, axis=0, weights=(3, 1, 1, 1)).round(6).argmin()
    return Table(int(y_strides[best, 0]), int(z_strides[best, 0]), buckets, bits)


@lru_cache(64)
def layout(radius: float | None, period: Vector, center: Vector) -> tuple[float, ...]:
    """Returns the `float16` that hashed_grid.cl describes."""
    sides, rows = np.array(period), np.zeros((4, 4))
    wraps = sides > 0
    rows[0, :3], rows[3, :3] = (np.array(center) - sides / 2) * wraps, sides
    if radius is not None:
        reach = radius * 1.001  # covers the roundings in finding a cell
        density = np.array([_CUTS, 1, 1]) / reach
        counts = np.floor(sides * density).clip(1, _LONGEST_SIDE) * wraps
        rows[1, :3], rows[2, :3] = np.divide(counts, sides, out=density, where=wraps), counts
        rows[:2, 3] = radius, reach
    return tuple(rows.ravel().tolist())
