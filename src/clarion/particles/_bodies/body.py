"""One rigid body in one run, and the integration of several at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clarion.errors import ArgumentError
from clarion.particles._bodies.hull import Floats
from clarion.particles._bodies.shapes import Shape
from clarion.particles._colliders.colliders import FiniteCollider, SphereCollider
from clarion.particles.checkpoint import Tree, require, take
from clarion.particles.placement import Matrix, _saved_matrix
from clarion.records import Vector

_FLATTEST = 1e-7  # the least volume, over the cube of the diagonal
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9)  # v @ _CROSS is the matrix of v x


class Body:
    """Its record holds where and how it starts. It holds where it is, and how it moves."""

    matrix: Matrix
    motion: Floats  # its velocity at the centre of mass, and its spin
    push: Floats  # the accelerations that the system's matter gave those in the last step

    def __init__(self, record: FiniteCollider, shape: Shape) -> None:
        self.record = record
        self.fraction = 0.0  # of the planned motion that it has gone through
        self._put_at_start()
        self.follow(shape)

    def follow(self, shape: Shape) -> None:
        """Takes the record's settings. A new place puts it there, and a new velocity replaces its own."""
        record = self.record
        if shape.moments.volume <= _FLATTEST * np.linalg.norm(shape.extent[1] - shape.extent[0]) ** 3:
            raise ArgumentError(f"{type(record).__name__}.density: its shape is flat, so it has no mass; thicken it")
        if self._teleports != record._teleports or not np.array_equal(self._start, record.transform):
            self._put_at_start()
        elif self._launch != (record.velocity, record.angular_velocity):
            self._set_going()
        assert record.density is not None
        self.centre = shape.moments.centre if record.center_of_mass is None else np.array(record.center_of_mass)
        self.shape, self.volume = shape, shape.moments.volume * abs(np.linalg.det(self._start[:3, :3]))
        reach = np.abs(shape.extent - self.centre).max(axis=0) * np.linalg.norm(self._start[:3, :3], axis=0)
        self._radius = float(np.ptp(reach) if isinstance(record, SphereCollider) else np.linalg.norm(reach))
        self.mass = record.density * self.volume

    @property
    def top_speed(self) -> float:
        """A bound on the speed at which its surface advances. A ball's spin adds nothing to that."""
        velocity, spin = self.motion.tolist()
        return math.hypot(*velocity) + math.hypot(*spin) * self._radius

    def state(self) -> Tree:
        return {"pose": self.matrix.tolist(), "motion": self.motion.tolist(), "push": self.push.tolist()}

    def restore(self, state: Tree) -> None:
        self._put_at_start()
        self.matrix = _saved_matrix(state["pose"])
        self.motion, self.push = (np.array(take(state, key, tuple[Vector, Vector])) for key in ("motion", "push"))
        require(np.isfinite([self.motion, self.push]).all(), "a body's motion is not finite")

    def _put_at_start(self) -> None:
        self._start, self._teleports = self.record.transform, self.record._teleports
        self.matrix = self._start
        self.push = np.zeros((2, 3))
        self._set_going()

    def _set_going(self) -> None:
        self._launch = self.record.velocity, self.record.angular_velocity
        self.motion = np.array([self._launch[0], np.radians(self._launch[1])])


class Poses:
    """Several bodies as they are now, in arrays with a row for each."""

    def __init__(self, bodies: Sequence[Body]) -> None:
        self._bodies = bodies
        self.matrices = np.array([body.matrix for body in bodies])
        self.motions = np.array([body.motion for body in bodies])
        self.masses = np.array([body.mass for body in bodies])
        linear = self.matrices[:, :3, :3]
        self._offsets = _times(linear, np.array([body.centre for body in bodies]))
        self.centres = self.matrices[:, :3, 3] + self._offsets
        spread = linear @ np.array([body.shape.moments.covariance for body in bodies]) @ _transposed(linear)
        self._inertias = spread.trace(axis1=1, axis2=2)[:, None, None] * np.eye(3) - spread  # for each kilogram
        self._inverses = np.linalg.inv(self._inertias)

    @property
    def inverse_inertias(self) -> Floats:
        return np.asarray(self._inverses / self.masses[:, None, None])

    def moved(self, motions: Floats, seconds: float) -> list[Matrix]:
        """Returns the matrices after moving steadily. That of a body at rest is the very same object."""
        turns = _turns(motions[:, 1] * seconds)
        matrices = self.matrices.copy()
        matrices[:, :3, :3] = turns @ matrices[:, :3, :3]
        matrices[:, :3, 3] = self.centres + motions[:, 0] * seconds - _times(turns, self._offsets)
        matrices.flags.writeable = False
        moves = np.asarray(motions.any(axis=(1, 2)))
        return [new if move else body.matrix for new, move, body in zip(matrices, moves, self._bodies, strict=True)]

    def precessed(self, spins: Floats, seconds: float) -> Floats:
        """Returns the spins that keep the bodies' angular momenta while they turn, but never add energy."""
        turns, momenta = _turns(spins * seconds), _times(self._inertias, spins)
        after = _times(turns @ self._inverses @ _transposed(turns), momenta)
        energies = (momenta * spins).sum(axis=1), (momenta * after).sum(axis=1)
        return np.asarray(after * np.sqrt(np.minimum(energies[0] / (energies[1] + 1e-300), 1))[:, None])


def _turns(rotations: Floats) -> Floats:
    """Returns the matrices of rotation vectors, by Rodrigues' formula."""
    angles = np.sqrt((rotations**2).sum(axis=1))[:, None, None] + 1e-30
    cross = (rotations @ _CROSS).reshape(-1, 3, 3) / angles
    return np.asarray(np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross))


def _times(matrices: Floats, vectors: Floats) -> Any:
    return (matrices @ vectors[:, :, None])[:, :, 0]


def _transposed(matrices: Floats) -> Floats:
    return matrices.transpose(0, 2, 1)
