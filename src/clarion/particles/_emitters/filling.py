"""Where a fluid's particles may be put: on a lattice inside a shape, and outside every solid."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._colliders.colliders import Collider
from clarion.particles._colliders.distances import Floats, signed_distance
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.particles._core.diagnosis import warn
from clarion.particles._core.model import Model
from clarion.particles._emitters.emitters import BallEmitter, BoxEmitter, Fillable
from clarion.particles._emitters.table_emitters import MeshEmitter
from clarion.particles.placement import Matrix, _rotation

if TYPE_CHECKING:
    from clarion import Context

_CLEARANCE = 0.3  # spacings
_MOST_SITES = 2**27  # within the tank
_BATCH = 2**16  # sites that are tested at once
_BLOCK = 8  # sites along a side of the cubes that are ruled out whole
_MOST_COUNTED = 2**19  # a larger lattice is sampled, to count the sites that a fill leaves out
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T

Indices = NDArray[np.int64]


class Room:
    """The part of a fluid's tank that is clear of the colliders. `poses` says where any rigid bodies are now."""

    def __init__(
        self, ctx: Context, model: Model, colliders: Sequence[Collider], poses: Mapping[Collider, Matrix] | None = None
    ) -> None:
        if model.tank is None or model.particle_spacing is None:
            raise ArgumentError(f"fill: {type(model).__name__} needs a tank and a particle_spacing")
        self.context, self.tank, self.spacing = ctx, model.tank, model.particle_spacing
        walls, poses = [each for each in colliders if not each.kill], poses or {}
        self._solids = [(signed_distance(ctx, each, poses.get(each)), _contains_fluid(each)) for each in walls]

    def holds(self, points: NDArray[np.floating], slack: float = 0.0) -> NDArray[np.bool_]:
        """Returns which points lie in the room, or may be within `slack` of it."""
        low, high = np.array(self.tank, points.dtype)
        free: NDArray[np.bool_] = np.all((points >= low - slack) & (points <= high + slack), axis=1)
        margin = _CLEARANCE * self.spacing - slack
        for distance, contains in self._solids:
            if free.any():
                gaps = distance(points[free].astype("f8"), abs(margin))
                free[free] = (-gaps if contains else gaps) >= margin
        return free


def _contains_fluid(collider: Collider) -> bool:
    return getattr(collider, "inside", False) and (not isinstance(collider, MeshCollider) or collider.mesh.closed)


class Lattice:
    """A fill's sites, one spacing apart. They are centred on its shape and turn with it, whatever its scale."""

    def __init__(self, emitter: Fillable, room: Room) -> None:
        if isinstance(emitter, MeshEmitter) and not emitter.mesh.closed:
            raise ArgumentError("MeshEmitter.fill: the mesh has holes, so it has no inside; close them first")
        self._room, self._distance, self._region = room, signed_distance(room.context, emitter), emitter.within
        axes, spacing, matrix = _rotation(emitter.rotation), room.spacing, emitter.transform
        stretch = axes.T @ matrix[:3, :3] / spacing
        low, high = _stretched_extent(emitter, stretch)
        self._counts = np.floor(high - low + 0.25)
        self._steps = axes.T * spacing
        self._first = matrix[:3, 3] + ((low + high) / 2 - (self._counts - 1) / 2) @ self._steps
        sheared = not np.allclose(stretch, np.diag(np.diag(stretch)), atol=1e-3)
        self._fills_box = isinstance(emitter, BoxEmitter) and not sheared

        tank = (np.array(room.tank)[_CORNERS, [0, 1, 2]] - self._first) @ axes / spacing
        self._low = np.ceil(tank.min(axis=0) - 0.01).clip(0, self._counts)
        self._shape = np.floor(tank.max(axis=0) + 1.01).clip(0, self._counts) - self._low
        if self._shape.prod() > _MOST_SITES:
            raise ArgumentError(
                f"fill: the shape spans {self._shape.prod():.3g} spacings cubed; the limit is {_MOST_SITES:,}"
            )

    def take(self, most: int) -> tuple[NDArray[np.float32], int]:
        """Returns the first `most` sites that have room, and how many others the shape holds."""
        kept, taken, seen = [np.empty((0, 3), "f4")], 0, 0
        whole = bool((self._shape == self._counts).all())  # whether every site in the shape is seen
        blocks, ruled_out = self._open_blocks()
        for indices in self._batches(blocks):
            if taken >= most:
                whole = False
                break
            sites = self._at(self._low + indices)
            sites = sites[self._in_shape(sites)].astype("f4")
            kept.append(sites[self._room.holds(sites)][: most - taken])
            taken, seen = taken + len(kept[-1]), seen + len(sites)
        total = seen if whole and not ruled_out else max(self._count(), seen)
        return np.concatenate(kept), total - taken

    def _at(self, indices: NDArray[np.number]) -> Floats:
        return np.asarray(self._first + indices @ self._steps)

    def _in_shape(self, sites: Floats, slack: float = 0.0) -> NDArray[np.bool_]:
        inside = np.ones(len(sites), bool) if self._fills_box else self._distance(sites, slack) <= slack
        if self._region and not slack:  # a fluid has one density, so a soft edge is cut half way
            inside &= self._region._weights(sites) >= 0.5
        return inside

    def _open_blocks(self) -> tuple[NDArray[np.bool_], bool]:
        """Returns which blocks may have a usable site, and whether any in the shape were ruled out for lack of room."""
        is_open, ruled_out = np.zeros(np.ceil(self._shape / _BLOCK).astype(int), bool), False
        radius = math.sqrt(3) * _BLOCK / 2 * self._room.spacing
        for first in range(0, is_open.size, _BATCH):
            blocks = np.arange(first, min(first + _BATCH, is_open.size))
            corners = np.column_stack(np.unravel_index(blocks, is_open.shape)) * _BLOCK
            centres = self._at(self._low + corners + (_BLOCK - 1) / 2)
            reached = self._in_shape(centres, radius)
            free = self._room.holds(centres[reached], radius)
            is_open.flat[blocks[reached][free]] = True
            ruled_out |= not free.all()
        return is_open, ruled_out

    def _batches(self, is_open: NDArray[np.bool_]) -> Iterator[Indices]:
        """Yields the sites in the open blocks, in order of X, then Y, then Z."""
        shape = self._shape.astype(int)
        offsets = np.indices(shape[1:].clip(max=_BLOCK)).reshape(2, -1).T
        for slab in np.flatnonzero(is_open.any(axis=(1, 2))):
            layer = (np.argwhere(is_open[slab])[:, None] * _BLOCK + offsets).reshape(-1, 2)
            layer = layer[(layer < shape[1:]).all(axis=1)]
            layer = layer[np.lexsort(layer.T[::-1])]
            size = len(layer) * min(_BLOCK, shape[0] - slab * _BLOCK)
            for first in range(0, size, _BATCH):
                depth, place = np.divmod(np.arange(first, min(first + _BATCH, size)), len(layer))
                yield np.column_stack([slab * _BLOCK + depth, layer[place]])

    def _count(self) -> int:
        """Counts the sites in the shape. For a large ball or mesh, it estimates them."""
        total = math.prod(map(int, self._counts))
        if (self._fills_box and not self._region) or not total:
            return total
        if total <= _MOST_COUNTED:
            return int(self._in_shape(self._at(np.indices(self._counts.astype(int)).reshape(3, -1).T)).sum())
        sample = np.floor(np.random.default_rng(0).random((_BATCH, 3)) * self._counts)
        return round(total * float(self._in_shape(self._at(sample)).mean()))


def _stretched_extent(emitter: Fillable, stretch: Floats) -> Floats:
    """The low and high corners of the box around its shape, after this linear map."""
    if isinstance(emitter, BallEmitter):
        return np.outer([-1, 1], emitter.radius * np.linalg.norm(stretch, axis=1))
    if isinstance(emitter, MeshEmitter):
        points = emitter.mesh.vertices @ stretch.T
    else:
        points = np.asarray(emitter._extent())[_CORNERS, [0, 1, 2]] @ stretch.T
    return np.stack([points.min(axis=0), points.max(axis=0)])


def lifetimes(emitter: Fillable, count: int, seed: Sequence[int]) -> float | Floats:
    if not emitter.lifetime_spread:
        return emitter.lifetime
    spread = emitter.lifetime_spread * np.random.default_rng(seed).uniform(-1, 1, count)
    return emitter.lifetime * np.maximum(1 + spread, 1e-6)


def colors(emitter: Fillable, count: int, seed: Sequence[int]) -> tuple[float, ...] | Floats:
    if len(emitter.colors) == 1:
        return emitter._tint()
    stops = np.multiply(emitter.colors, emitter.color)
    along = np.random.default_rng([*seed, 1]).uniform(0, len(stops) - 1, count)
    return np.column_stack([np.interp(along, np.arange(len(stops)), channel) for channel in stops.T])


def warn_of_unused_settings(emitter: Fillable) -> None:
    """Warns of settings that a fill ignores, unless the emitter also has a rate, a burst or a pool that uses them."""
    unused = [name for name in ("speed", "speed_spread", "angle", "inherit", "every") if getattr(emitter, name)]
    if isinstance(emitter, MeshEmitter) and emitter.sample != "surface":
        unused.append("sample")
    if isinstance(emitter, MeshEmitter) and emitter.mask is not None:
        unused.append("mask")
    if unused and not (emitter.rate or emitter.burst or emitter.pool):
        warn(
            f"{type(emitter).__name__}: a fill does not use {', '.join(unused)}; "
            "it happens once, and moves at `velocity`"
        )
