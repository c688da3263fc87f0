"""Where a fluid's particles may be put: on a lattice inside a shape, and outside every solid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._colliders import Collider
from clarion.particles._crowd_models import Fluid
from clarion.particles._emitters import Fillable

if TYPE_CHECKING:
    from clarion import Context

_CLEARANCE = 0.3  # spacings
_MOST_SITES = 2**27


def lattice(ctx: Context, emitter: Fillable, spacing: float) -> NDArray[np.float32]:
    """World positions, on a lattice that is centred on the shape and turns with it."""
    matrix, extent = emitter.transform, np.asarray(emitter._extent())
    pitch = spacing / np.linalg.norm(matrix[:3, :3], axis=0)
    counts = np.floor((extent[1] - extent[0]) / pitch + 0.25)
    if counts.prod() > _MOST_SITES:
        raise ArgumentError(f"fill: the shape spans {counts.prod():.3g} spacings cubed; the limit is {_MOST_SITES:,}")
    sites = np.indices(counts.astype(int), "f4").reshape(3, -1).T
    sites = ((sites - (counts - 1) / 2) * pitch + extent.mean(axis=0)).astype("f4")
    inside: NDArray[np.float32] = (sites[emitter._holds(ctx, sites)] @ matrix[:3, :3].T + matrix[:3, 3]).astype("f4")
    return inside


def has_room(
    ctx: Context, positions: NDArray[np.float32], fluid: Fluid, colliders: Sequence[Collider]
) -> NDArray[np.bool_]:
    low, high = np.array(fluid.bounds, "f4")
    free: NDArray[np.bool_] = np.all((positions >= low) & (positions <= high), axis=1)
    for collider in colliders:
        if not collider.kill:
            inverse = np.linalg.inv(collider.transform)
            own = (positions[free] @ inverse[:3, :3].T + inverse[:3, 3]).astype("f4")
            clearance = _CLEARANCE * fluid.spacing / float(np.linalg.norm(collider.transform[:3, :3], 2))
            free[free] = collider._is_clear(ctx, own, clearance)
    return free
