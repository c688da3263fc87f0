"""Checks points that are given as arrays or as buffers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.compute import Buffer, Context
from clarion.errors import ArgumentError

MAX_COORDINATE = 1e9  # products of several lengths must fit a float

Points = ArrayLike | Buffer


def stride_of(name: str, points: Buffer, context: Context) -> int:
    """How many floats lie between one point and the next."""
    if points.context is not context:
        raise ArgumentError(f"BVH.{name}: the buffer belongs to another context")
    if points.dtype != np.float32 or points.shape[1:] not in ((3,), (4,)):
        raise ArgumentError(f"BVH.{name}: expected a buffer of float3, float4 or rows of 3 float32, got {points!r}")
    return 3 if points.shape[1] == 3 and points.type.lanes == 1 else 4


def as_rows(name: str, points: ArrayLike) -> NDArray[np.float32]:
    """An array of shape (n, 3). A single point gives one row."""
    try:
        rows: NDArray[Any] = np.asarray(points)
    except ValueError:
        raise ArgumentError(f"BVH.{name}: expected rows of 3 numbers, got rows of unequal length") from None
    if rows.shape in ((0,), (3,)):
        rows = rows.reshape(-1, 3)
    if rows.dtype.kind not in "fiu" or rows.shape[1:] != (3,):
        raise ArgumentError(f"BVH.{name}: expected rows of 3 numbers, got {rows.dtype} of shape {rows.shape}")
    if rows.size and not -MAX_COORDINATE <= float(rows.min()) <= float(rows.max()) <= MAX_COORDINATE:
        row = int(np.argmin((np.abs(rows.astype(np.float64)) <= MAX_COORDINATE).all(axis=1)))
        raise ArgumentError(
            f"BVH.{name}: row {row} is not finite, or is beyond {MAX_COORDINATE:g}: {rows[row].tolist()}"
        )
    return np.ascontiguousarray(rows, np.float32)
