"""The table of all that bodies can touch: the bodies, the other colliders and the tank's sides."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.geometry import Bounds
from clarion.particles._bodies.hull import Floats
from clarion.particles._bodies.shapes import Shape
from clarion.particles._colliders.colliders import BoxCollider, Collider, PlaneCollider, SphereCollider
from clarion.particles.placement import Sweep

if TYPE_CHECKING:
    from clarion.particles._colliders.colliders import FiniteCollider

PLANE, BOX, BALL, HOLLOW_BALL, CLOSED_MESH, THIN_MESH = range(6)  # as in find_contacts.cl
_ENDLESS = 1e15  # metres
_SIDES = np.concatenate([np.eye(3), -np.eye(3)])
# The rows of a Solid in find_contacts.cl.
_TO_WORLD, _TO_LOCAL, _VELOCITY, _HALF_SIZE, _MIDDLE, _SURFACE, _IDS = slice(3), slice(3, 6), slice(6, 9), 9, 10, 11, 12


class _Solid(NamedTuple):
    record: Collider | None  # None for the tank
    kind: int
    half_size: Any  # or a plane's normal
    middle: Any = (0, 0, 0)
    offset: Any = (0, 0, 0)  # of a plane, in the record's space
    points: NDArray[np.float32] = np.empty((0, 8), "f4")


class Solids:
    """It holds what changes only with the settings. The bodies come first, in their own order."""

    def __init__(
        self, bodies: Sequence[FiniteCollider], others: Sequence[Collider], tank: Bounds | None,
        shapes: Mapping[Collider, Shape],
    ) -> None:  # fmt: skip
        solids = [each for record in (*bodies, *others) for each in _solids_of(record, shapes.get(record))]
        solids += _sides(None, np.array(tank)) if tank else []
        self.records = [each.record for each in solids]
        self.kinds = np.array([each.kind for each in solids])
        self.points = np.concatenate([each.points for each in solids])
        self._bodies, self._offsets = len(bodies), np.array([each.offset for each in solids], "f8")
        self._half_sizes, self._middles = (np.array([each[field] for each in solids], "f8") for field in (2, 3))
        self._counts = np.array([len(each.points) for each in solids])
        self._is_body = np.arange(len(solids)) < len(bodies)
        self._is_plane, self._is_hollow = self.kinds == PLANE, self.kinds == HOLLOW_BALL
        self._rows = rows = np.zeros((len(solids), 13, 4), "f4")
        rows[:, _HALF_SIZE, :3], rows[:, _MIDDLE, :3] = self._half_sizes, self._middles
        firsts, numbers = np.cumsum(self._counts) - self._counts, np.where(self._is_body, np.arange(len(solids)), -1)
        rows[:, _IDS].view("i4")[:] = np.column_stack([self.kinds, numbers, firsts, self._counts])
        self.take_surfaces()

    def take_surfaces(self) -> None:
        """The tank has no friction and bounces fully, so that the body's own settings decide."""
        self._rows[:, _SURFACE, :2] = [(each.friction, each.bounce) if each else (0, 1) for each in self.records]

    def place(self, sweeps: Mapping[Any, Sweep], dt: float) -> float:
        """Takes the solids' places at the step's start. Returns the greatest speed of those that are not bodies."""
        identity, rows = np.eye(4), self._rows
        starts = np.array([sweeps[each].start if each else identity for each in self.records])
        ends = np.array([sweeps[each].end if each else identity for each in self.records])
        changes = (ends - starts) / dt
        changes[: self._bodies] = 0
        rows[:, _VELOCITY] = velocities = (changes @ np.linalg.inv(starts))[:, :3]
        linear = starts[:, :3, :3]
        starts[:, :3, 3] += (linear @ self._offsets[:, :, None])[:, :, 0]
        inverses = np.linalg.inv(starts)
        rows[:, _TO_WORLD], rows[:, _TO_LOCAL] = starts[:, :3], inverses[:, :3]

        self.middles = starts[:, :3, 3] + (linear @ self._middles[:, :, None])[:, :, 0]
        stretches = np.linalg.svd(linear, compute_uv=False)
        is_ball = (self.kinds == BALL) | self._is_hollow
        axes = linear * self._half_sizes[:, None]
        self.reaches = np.where(is_ball[:, None], np.sqrt((axes**2).sum(axis=2)), np.abs(axes).sum(axis=2))
        self.radii = np.where(is_ball, stretches[:, 0] * self._half_sizes[:, 0], np.sqrt((axes**2).sum(axis=(1, 2))))
        self._is_round = self._is_body & is_ball & (stretches[:, 0] < stretches[:, 2] * 1.001)
        self._normals = (self._half_sizes[:, None] @ inverses[:, :3, :3])[:, 0]
        self._normals /= np.sqrt((self._normals**2).sum(axis=1, keepdims=True)) + 1e-300
        rows[:, _HALF_SIZE, 3], rows[:, _SURFACE, 2] = self.radii * self._is_round, 1 / stretches[:, 2]
        rows[:, _MIDDLE, 3] = np.where(self._is_plane, _ENDLESS, self.radii)
        if not changes.any():
            return 0.0
        near_bodies = velocities[:, :, :3] @ self.middles[: self._bodies].T + velocities[:, :, 3:]
        return math.sqrt((near_bodies**2).sum(axis=1).max())

    def packed(self) -> bytes:
        return self._rows.tobytes()

    def pairs(self, reach: float) -> NDArray[np.intp]:
        """Returns the pairs that may come within `reach`, as rows of first and second, in order of the second."""
        reaches = self.reaches + (reach + 0.1 * self.radii * self._is_body)[:, None] * ~self._is_plane[:, None]
        offsets, normals = self.middles[None] - self.middles[:, None], self._normals
        overlap = (np.abs(offsets) <= reaches[None] + reaches[:, None]).all(axis=2) | self._is_hollow[:, None]
        behind = (offsets @ normals[:, :, None])[:, :, 0] < np.abs(normals) @ reaches.T
        near = np.where(self._is_plane[:, None], behind, overlap)
        near &= (self._is_body[:, None] | self._is_body) & (self._counts > 0)
        # A ball's centre finds its contacts exactly, so the others' points are not tested against it.
        near &= ~self._is_round[:, None] | (self._is_round & np.tri(len(near), k=-1, dtype=bool))
        np.fill_diagonal(near, False)
        return np.argwhere(near)[:, ::-1]


def _solids_of(record: Collider, shape: Shape | None) -> list[_Solid]:
    if isinstance(record, PlaneCollider):
        return [_Solid(record, PLANE, record.normal)]
    assert shape is not None
    half_size, is_container = (shape.extent[1] - shape.extent[0]) / 2, getattr(record, "inside", False)
    if isinstance(record, BoxCollider):
        return _sides(record, shape.extent) if is_container else [_Solid(record, BOX, half_size, points=shape.points)]
    if isinstance(record, SphereCollider):
        solid = _Solid(record, HOLLOW_BALL, half_size)
        return [solid if is_container else solid._replace(kind=BALL, points=shape.points)]
    kind = CLOSED_MESH if shape.is_closed and not is_container else THIN_MESH
    return [_Solid(record, kind, half_size, shape.extent.mean(axis=0), points=shape.points)]


def _sides(record: Collider | None, corners: Floats) -> list[_Solid]:
    return [_Solid(record, PLANE, normal, offset=corners[side // 3]) for side, normal in enumerate(_SIDES)]
