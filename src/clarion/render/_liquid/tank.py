"""The tank that a liquid is drawn in, and the projection of its shadow map from the sun."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from typing import Any

import numpy as np

from clarion.geometry import Bounds

SUN = (-0.36, -0.40, 0.843)  # as in _backdrop/lighting.cl
_MAP_CELLS = 512  # the most along a side of the sun's map
_MARGIN = 8  # cells that stay empty round it


@dataclasses.dataclass(frozen=True)
class Tank:
    fields: dict[str, Any]
    """The fields of `Tank` in liquid_tank.cl."""
    map_size: tuple[int, int]
    cells_per_metre: float
    """The resolution of the sun's map. It is 0 if there is no tank."""


@functools.lru_cache(maxsize=8)
def tank_around(boxes: tuple[Bounds, ...], spacing: float) -> Tank:
    """The smallest tank that holds these boxes."""
    if not boxes:
        nothing = {"low": (0, 0, 0), "high": (0, 0, 0), "to_u": (0, 0, 0, 0), "to_v": (0, 0, 0, 0), "tile": 0.0}
        return Tank(nothing | {"sun": SUN, "map_size": (1, 1)}, (1, 1), 0.0)
    low, high = np.min(boxes, axis=(0, 1)), np.max(boxes, axis=(0, 1))
    across = np.cross(SUN, (0, 1, 0))
    axes = np.stack([across, np.cross(SUN, across)])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    corners = np.array(list(itertools.product(*zip(low, high, strict=True)))) @ axes.T
    sides = np.ptp(corners, axis=0)
    scale = float(min(1.25 / spacing, _MAP_CELLS / sides.max()))
    to_u, to_v = map(tuple, np.column_stack([axes * scale, _MARGIN - corners.min(axis=0) * scale]).tolist())
    width, height = (math.ceil(side * scale) + 2 * _MARGIN for side in sides)
    tile = 2.0 ** round(math.log2(math.prod(high - low) ** (1 / 3) / 12))
    box = {"low": tuple(low.tolist()), "high": tuple(high.tolist()), "tile": tile}
    return Tank(box | {"sun": SUN, "to_u": to_u, "to_v": to_v, "map_size": (width, height)}, (width, height), scale)
