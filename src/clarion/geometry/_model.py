"""What a mesh file holds: a tree of nodes, the shapes that they place or bend, and the clips that move them."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from clarion.geometry._shape import Shape
from clarion.geometry._texture import Texture

Floats = NDArray[np.float64]

# Rotations, not mirrors, so that triangles keep their winding. Each takes its axis to +Z.
TO_Z_UP = {
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}


@dataclasses.dataclass(frozen=True)
class Pose:
    """A row for each node, relative to its parent. Rotations are quaternions (x, y, z, w)."""

    translation: Floats
    rotation: Floats
    scale: Floats
    weights: dict[int, Floats] = dataclasses.field(default_factory=dict)  # of morph targets, by node

    def copy(self) -> "Pose":
        return Pose(self.translation.copy(), self.rotation.copy(), self.scale.copy(), dict(self.weights))

    def matrices(self) -> Floats:
        lengths = np.linalg.norm(self.rotation, axis=1, keepdims=True)
        x, y, z, w = (self.rotation / np.where(lengths == 0, 1, lengths)).T
        halves = [
            [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
            [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
            [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
        ]
        matrices = np.zeros((len(x), 4, 4))
        matrices[:, :3, :3] = 2 * np.moveaxis(np.array(halves), 2, 0) * self.scale[:, None]
        matrices[:, :3, 3], matrices[:, 3, 3] = self.translation, 1
        return matrices


@dataclasses.dataclass(frozen=True)
class Channel:
    """The keys of one property of one node. A cubic spline has three rows to a key: tangent in, value, tangent out."""

    node: int
    path: Literal["translation", "rotation", "scale", "weights"]
    times: Floats
    values: Floats
    interpolation: Literal["LINEAR", "STEP", "CUBICSPLINE"] = "LINEAR"


@dataclasses.dataclass(frozen=True)
class Skin:
    """Linear blend skinning. `indices` into `joints`, and `weights` that sum to 1, have a row for each vertex."""

    joints: NDArray[np.int64]
    inverse_binds: Floats
    indices: NDArray[np.int64]
    weights: Floats


@dataclasses.dataclass(frozen=True)
class Part:
    """A shape at a node. It is drawn once for each matrix of `instances`, unless a skin places it."""

    shape: Shape
    node: int = 0
    instances: Floats = dataclasses.field(default_factory=lambda: np.eye(4)[None])
    skin: Skin | None = None
    morphs: Sequence[NDArray[Any]] = ()  # an offset for each vertex, for each target

    def posed(self, world: Floats, pose: Pose) -> Floats:
        vertices = self.shape.vertices
        for weight, offsets in zip(pose.weights.get(self.node, ()), self.morphs, strict=False):
            if weight:
                vertices = vertices + weight * offsets
        if self.skin is None:
            matrices = world[self.node] @ self.instances
            placed = vertices @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
            return np.asarray(placed.reshape(-1, 3))
        joints = np.ascontiguousarray((world[self.skin.joints] @ self.skin.inverse_binds)[:, :3]).reshape(-1, 12)
        blended = (self.skin.weights[:, None] @ joints.take(self.skin.indices, axis=0)).reshape(-1, 3, 4)
        return np.asarray(np.einsum("nij,nj->ni", blended[..., :3], vertices) + blended[..., 3])

    def triangles(self, world: Floats) -> NDArray[np.int64]:
        """The triangles of all instances. A mirrored instance's are reversed, as they would face inwards."""
        if self.skin is None:
            mirrored = np.linalg.det(world[self.node] @ self.instances) < 0
        else:
            signs = np.sign(np.linalg.det(world[self.skin.joints] @ self.skin.inverse_binds))
            mirrored = np.array([(signs[self.skin.indices] * self.skin.weights).sum() < 0])
        own, starts = self.shape.triangles, np.arange(len(mirrored)) * len(self.shape.vertices)
        return np.asarray(np.where(mirrored[:, None, None], own[:, ::-1], own) + starts[:, None, None]).reshape(-1, 3)


class Model:
    """`parents` holds -1 for a root. A node in `matrices` has that matrix in place of its row of the pose.

    `channels` reads one of `clips`, by its index. `to_z_up` turns the axes that the file declares into Clarion's.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        parents: Sequence[int] = (-1,),
        rest: Pose | None = None,
        matrices: dict[int, Floats] | None = None,
        *,
        to_z_up: Any = TO_Z_UP["z"],
        clips: Sequence[str] = (),
        channels: Callable[[int], list[Channel]] = lambda index: [],
    ) -> None:
        filled = [part for part in parts if len(part.shape.vertices) and len(part.instances)]
        self.parts = [part for part in filled if len(part.shape.triangles)] or filled
        self.rest = rest or Pose(np.zeros((1, 3)), np.array([(0.0, 0, 0, 1)]), np.ones((1, 3)))
        self.to_z_up, self.clips, self.channels = np.array(to_z_up, np.float64), tuple(clips), channels
        self._parents, self._matrices = np.array(parents, np.int64), matrices or {}

    def vertices(self, pose: Pose) -> Floats:
        world = self._world(pose)
        return np.concatenate([part.posed(world, pose) for part in self.parts])

    def mesh_arguments(self) -> dict[str, Any]:
        """The arguments for `Mesh`, except the vertices."""
        world = self._world(self.rest)
        starts = np.cumsum([0, *(len(part.shape.vertices) * len(part.instances) for part in self.parts)])
        triangles = [part.triangles(world) + start for part, start in zip(self.parts, starts, strict=False)]
        textures: dict[Texture, int] = {}
        indices = []
        for part in self.parts:
            if part.shape.materials is not None:
                own = [-1 if each is None else textures.setdefault(each, len(textures)) for each in part.shape.textures]
                indices.append(np.tile(np.array(own)[part.shape.materials], len(part.instances)))
        return {
            "triangles": np.concatenate(triangles),
            "colors": self._joined("colors", (1, 1, 1, 1)),
            "uv": self._joined("uv", (0, 0)),
            "textures": list(textures),
            "texture_indices": np.concatenate(indices) if textures else None,
        }

    def _joined(self, name: str, default: tuple[int, ...]) -> NDArray[Any] | None:
        if all(getattr(part.shape, name) is None for part in self.parts):
            return None
        blocks = []
        for part in self.parts:
            rows = getattr(part.shape, name)
            rows = np.tile(np.array(default, "f4"), (len(part.shape.vertices), 1)) if rows is None else rows
            blocks.append(np.tile(rows, (len(part.instances), 1)))
        return np.concatenate(blocks)

    def _world(self, pose: Pose) -> Floats:
        """Each node's world matrix, by pointer jumping: each pass doubles the ancestors that a matrix includes."""
        matrices = pose.matrices()
        for node, matrix in self._matrices.items():
            matrices[node] = matrix
        for nodes, ancestors in self._jumps:
            matrices[nodes] = matrices[ancestors] @ matrices[nodes]
        return matrices

    @cached_property
    def _jumps(self) -> list[tuple[NDArray[np.intp], NDArray[np.int64]]]:
        ancestors, jumps = self._parents.copy(), list[tuple[NDArray[np.intp], NDArray[np.int64]]]()
        while len(nodes := np.flatnonzero(ancestors >= 0)):
            if 2 ** len(jumps) > len(ancestors):
                raise ValueError("a node is its own ancestor")
            jumps.append((nodes, ancestors[nodes]))
            ancestors[nodes] = ancestors[ancestors[nodes]]
        return jumps
