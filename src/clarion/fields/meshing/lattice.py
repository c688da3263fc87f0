"""Where the level set's nodes lie. lattice.cl is its counterpart in kernels."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.fields.grid import TILE_SIDE

Floats = NDArray[np.float64]

_FAR = 2**29  # nodes; a wall that is farther from the particles is as good as none


class Lattice(NamedTuple):
    """A box of whole tiles round the particles, with a spare tile on each side.

    Its nodes are fixed in the world, so a surface at rest keeps its vertices when the box changes.
    """

    origin: Floats  # of node (0, 0, 0)
    voxel: Floats  # the distance between nodes along each axis
    tiles: tuple[int, int, int]
    tank: Floats  # the low and the high corner
    walls: NDArray[np.int64]  # the nodes at those corners

    @classmethod
    def around(cls, extent: Floats, tank: Floats | None, voxel: float, margin: float) -> Lattice:
        """Covers a margin round the particles' extent. Voxels shrink a little, so that nodes lie on a tank's walls."""
        if tank is None:
            voxels, anchor = np.full(3, voxel), np.zeros(3)
            tank = np.array([[-np.inf], [np.inf]]).repeat(3, axis=1)
        else:
            sides = tank[1] - tank[0]
            voxels = sides / np.maximum(np.ceil(sides / voxel - 1e-4), 2)
            anchor = tank[0] - 2 * voxels  # see marching.cl for the two layers beyond a wall
        low, high = np.floor((extent.clip(*tank) + np.array([[-margin], [margin]]) - anchor) / (TILE_SIDE * voxels))
        origin = anchor + (low - 1) * TILE_SIDE * voxels
        x, y, z = map(int, high - low + 3)
        return cls(origin, voxels, (x, y, z), tank, np.rint((tank - origin) / voxels).clip(-_FAR, _FAR).astype("i8"))

    @property
    def tile_count(self) -> int:
        return math.prod(self.tiles)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.origin, self.origin + TILE_SIDE * self.voxel * self.tiles

    @property
    def arguments(self) -> tuple[tuple[float, ...], tuple[int, ...]]:
        """The first two of LATTICE_PARAMETERS."""
        lengths = np.concatenate([self.origin, self.voxel, *self.tank, np.zeros(4)])
        return tuple(lengths.tolist()), (*self.tiles, *self.walls.ravel().tolist(), *[0] * 7)
