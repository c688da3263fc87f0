"""Where an emitter or a collider is, and how it gets there during a step."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.errors import ArgumentError
from clarion.geometry import Mesh
from clarion.particles._codegen.component import Component
from clarion.particles.checkpoint import Tree, require, take
from clarion.records import Convert, Setting, Vector, instance_of, revision, setting

__all__ = ["OVERSHOOT", "Matrix", "MeshSetting", "Placed", "path_between"]

Matrix = NDArray[np.float64]
MeshSetting = Annotated[Mesh, instance_of(Mesh, made_by="geometry.Mesh.load(path)")]
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T
_IDENTITY = np.eye(4)
_MIRRORS = (-1, 1, 1), (1, -1, 1), (1, 1, -1), (-1, -1, -1)
OVERSHOOT = 1e-4  # the share of a blend by which it steps past a value that cannot be used, such as a scale of 0


def as_triple(value: Any) -> Vector:
    """Returns three numbers, given one or three."""
    triple: Vector = Setting("", Vector, None).check([value] * 3 if np.ndim(value) == 0 else value)
    return triple


def _as_scale(value: Any) -> Vector:
    triple = as_triple(value)
    if min(map(abs, triple)) < 1e-12:
        raise ValueError("expected a scale that is not zero")
    return triple


class Placed(Component):
    """Something with a place in the world. After a change, it sweeps to its new place over the next step."""

    position: Vector = setting(default=(0.0, 0.0, 0.0), doc="Where it is, in metres.", span=(-10, 10))
    rotation: Vector = setting(
        default=(0.0, 0.0, 0.0), doc="Degrees about the fixed X, then Y, then Z axes.", span=(-180, 180)
    )
    scale: Annotated[Vector | float, Convert(_as_scale)] = setting(
        default=1.0, doc="One factor, or one an axis.", span=(0.1, 10)
    )

    _may_flatten: ClassVar[bool] = False  # whether it may pass through a scale of zero within a step
    _matrix = None  # type: Matrix | None
    _teleports = 0
    _corners = (-1, np.empty((0, 3)))  # a revision, and the corners at that revision

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in ("rotation", "scale"):
            self._matrix = None
        elif name == "position" and self._matrix is not None:
            self._matrix = _assemble(self._matrix[:3, :3], self.position)  # keeps any shear

    @property
    def transform(self) -> Matrix:
        """The 4x4 matrix from its own space to the world, with the translation in the last column."""
        if self._matrix is None:
            self._matrix = _assemble(_rotation(self.rotation) * self.scale, self.position)
        return self._matrix

    @transform.setter
    def transform(self, value: ArrayLike) -> None:
        matrix = self._checked_matrix(value)
        turn, stretch = _polar(matrix[:3, :3])
        self.position, self.rotation, self.scale = tuple(matrix[:3, 3]), _angles(turn), tuple(np.diag(stretch))
        self._matrix = _assemble(matrix[:3, :3], matrix[:3, 3])

    def teleport(self, transform: ArrayLike | None = None) -> None:
        """Jumps to `transform`, or to the place last set, without sweeping through the space between."""
        if transform is not None:
            self.transform = transform
        self._teleports += 1
        self._mark_changed()

    def _state(self) -> Tree:
        return {"transform": self.transform.tolist()}

    def _restore(self, state: Tree) -> None:
        self._matrix, self._corners = _saved_matrix(state["transform"]), Placed._corners
        self._last_packed = Placed._last_packed  # it may have been packed without the saved matrix's shear

    def _checked_matrix(self, value: ArrayLike) -> Matrix:
        prefix = f"{type(self).__name__}.transform: expected"
        try:
            matrix = np.array(value, dtype="f8")
        except (TypeError, ValueError):
            raise ArgumentError(f"{prefix} a 4x4 matrix, got {type(value).__name__}") from None
        if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
            raise ArgumentError(f"{prefix} a 4x4 matrix of finite numbers, got shape {matrix.shape}")
        if not np.allclose(matrix[3], (0, 0, 0, 1), atol=1e-5):
            raise ArgumentError(f"{prefix} 0, 0, 0, 1 as the last row; is the matrix transposed?")
        if np.linalg.matrix_rank(matrix[:3, :3]) < 3:
            raise ArgumentError(f"{prefix} a matrix that can be inverted, got one that flattens space")
        return matrix

    def _motion(self, start: Matrix, end: Matrix) -> bytes:
        """Packs the fields of its C struct that follow from its transforms at a step's two ends."""
        raise NotImplementedError

    def _extent(self) -> NDArray[Any] | None:
        """Returns the low and high corners of its shape in its own space, or None if it is endless."""
        raise NotImplementedError

    def _world_corners(self) -> NDArray[np.float64]:
        if self._corners[0] != revision(self):
            self._corners = revision(self), self._find_corners()
        return self._corners[1]

    def _find_corners(self) -> NDArray[np.float64]:
        extent = self._extent()
        if extent is None:
            return np.empty((0, 3))
        corners: NDArray[np.float64] = extent[_CORNERS, [0, 1, 2]] @ self.transform[:3, :3].T + self.transform[:3, 3]
        return corners


class Sweep:
    """Tracks a placed record's motion for one system, from where it was when the last step ended."""

    def __init__(self, record: Placed) -> None:
        self._record = record
        self._teleports = record._teleports
        self.start = self.end = record.transform
        self._scale = as_triple(record.scale)
        self._path: Callable[[float], Matrix] | None = None
        self.is_free = False  # whether it is a rigid body's, whose run sets `end`

    @property
    def jumps(self) -> bool:
        """Whether the record has been teleported since the last plan."""
        return self._teleports != self._record._teleports

    def state(self) -> Tree:
        return {"end": self.end.tolist(), "jumps": self.jumps, "scale": self._scale}

    def restore(self, state: Tree) -> None:
        self.start = self.end = _saved_matrix(state["end"])
        self._teleports = self._record._teleports - take(state, "jumps", bool)
        self._scale = take({"scale": self._record.scale} | state, "scale", Vector)

    def begin(self) -> None:
        """Plans the way to the record's present place."""
        if self.is_free:
            return
        record, target = self._record, self._record.transform
        if self._teleports != record._teleports or (target is not self.end and target.tolist() == self.end.tolist()):
            self._teleports, self.end = record._teleports, target
        signs = None
        if record.scale != self._scale:
            scale = cast(Vector, record.scale)
            reversed_axes = tuple(-1 if old * new < 0 else 1 for old, new in zip(self._scale, scale, strict=True))
            self._scale = scale
            if -1 in reversed_axes:
                signs = _reversal(self.end, target, reversed_axes)
        if signs and not record._may_flatten:  # it needs an inverse at every moment, so it is mirrored at once
            self.end, signs = _assemble(self.end[:3, :3] * signs, self.end[:3, 3]), None
        self._path = None if target is self.end else _path(self.end, target, signs)

    def move(self, fraction: float) -> None:
        """Makes `start` and `end` those of the step that ends at this fraction of the way."""
        self.start = self.end
        self.end = self.end_at(fraction)

    def end_at(self, fraction: float) -> Matrix:
        return self._path(fraction) if self._path else self.end


def deformed(owner: str, mesh: Mesh, vertices: ArrayLike) -> Mesh:
    """Returns a record's mesh with the value that was assigned to its `vertices`."""
    if np.shape(vertices) != mesh.vertices.shape:
        raise ArgumentError(f"{owner}.vertices: expected shape {mesh.vertices.shape}, got {np.shape(vertices)}")
    return mesh.with_vertices(vertices)


def same_topology(mesh: Mesh, other: Mesh) -> bool:
    """Returns whether one mesh can deform into the other, vertex by vertex."""
    same_triangles = mesh.triangles is other.triangles or np.array_equal(mesh.triangles, other.triangles)
    return same_triangles and len(mesh.vertices) == len(other.vertices)


def path_between(first: Matrix, last: Matrix) -> Callable[[float], Matrix]:
    """Interpolates two transforms. It turns steadily about one axis, as blending matrices would shrink the object.

    The way to a mirror image leads through a scale of zero. Every matrix that it gives can be inverted.
    """
    return _path(first, last, _reversal(first, last, (1, 1, 1)))


def _path(first: Matrix, last: Matrix, signs: Sequence[int] | None) -> Callable[[float], Matrix]:
    """`signs` is -1 for each axis whose scale passes through zero."""

    def at(fraction: float) -> Matrix:
        if fraction >= 1:
            return last
        (turn, stretch), (last_turn, last_stretch) = _polar(first[:3, :3]), _polar(last[:3, :3] * (signs or 1))
        change = last_stretch * (signs or 1) - stretch
        blend = stretch + change * fraction
        if signs and np.linalg.norm(np.linalg.solve(stretch, blend), -2) < OVERSHOOT / 10:
            blend += change * OVERSHOOT
        linear = _power(last_turn @ turn.T, fraction) @ turn @ blend
        return _assemble(linear, first[:3, 3] + (last[:3, 3] - first[:3, 3]) * fraction)

    return at


def _reversal(first: Matrix, last: Matrix, likely: Sequence[int]) -> Sequence[int] | None:
    """The signs of the axes that leave the least rotation between two transforms; None if no axis is reversed.

    Reversing two axes gives the same matrix as half a turn, so that is considered only if it is `likely`.
    """
    before, after = (matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0) for matrix in (first, last))
    cosines = (before * after).sum(axis=0)
    if np.linalg.det(before) * np.linalg.det(after) < 0:
        return max(_MIRRORS, key=lambda signs: float(cosines @ signs))
    return likely if math.prod(likely) > 0 and cosines @ likely > cosines.sum() else None


def _assemble(linear: ArrayLike, translation: ArrayLike) -> Matrix:
    matrix = _IDENTITY.copy()
    matrix[:3, :3], matrix[:3, 3] = linear, translation
    matrix.flags.writeable = False  # an edit in place would go unnoticed
    return matrix


def _saved_matrix(rows: Any) -> Matrix:
    matrix = np.array(rows, "f8").reshape(4, 4)
    require(np.isfinite(matrix).all() and np.linalg.det(matrix[:3, :3]), "a transform cannot be inverted")
    return _assemble(matrix[:3, :3], matrix[:3, 3])


def _polar(linear: Matrix) -> tuple[Matrix, Matrix]:
    """The polar decomposition: a rotation, and the stretch before it. A mirror is taken as a negative stretch of X."""
    left, _, right = np.linalg.svd(linear)
    turn = left @ right
    turn[:, 0] *= np.sign(np.linalg.det(turn))
    return turn, turn.T @ linear


def _about(axis: Matrix, angle: float) -> Matrix:
    cross = np.cross(np.eye(3), axis)
    turn: Matrix = np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    return turn


def _power(turn: Matrix, fraction: float) -> Matrix:
    axis = np.linalg.svd(turn - np.eye(3))[2][-1]
    twice_sine = axis @ (turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1])
    return _about(axis, fraction * np.arctan2(twice_sine, np.trace(turn) - 1))


def _rotation(degrees: Vector) -> Matrix:
    radians = np.radians(degrees)
    (cx, cy, cz), (sx, sy, sz) = np.cos(radians).tolist(), np.sin(radians).tolist()
    return np.array(
        [
            [cy * cz, sx * sy * cz - cx * sz, cx * sy * cz + sx * sz],
            [cy * sz, sx * sy * sz + cx * cz, cx * sy * sz - sx * cz],
            [-sy, sx * cy, cx * cy],
        ]
    )


def _angles(turn: Matrix) -> Vector:
    cosine = np.hypot(turn[0, 0], turn[1, 0])
    if cosine > 1e-9:
        x, z = np.arctan2(turn[2, 1], turn[2, 2]), np.arctan2(turn[1, 0], turn[0, 0])
    else:  # gimbal lock: X and Z turn about the same axis
        x, z = np.arctan2(-turn[1, 2], turn[1, 1]), 0.0
    return tuple(np.degrees([x, np.arctan2(-turn[2, 0], cosine), z]))
