"""Keyframes of what is more than numbers: a matrix, and a mesh."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clarion.geometry import Mesh
from clarion.particles._placement import Matrix, path_between
from clarion.scene._keyframes import Keyframes


class TransformKeyframes(Keyframes):
    """Its values are checked 4x4 arrays."""

    def holds(self, present: Any, value: Any) -> bool:
        return np.array_equal(present, value)

    def _between(self, index: int, share: float) -> Matrix:
        first: Matrix = self.values[index]
        last: Matrix = self.values[index + 1]
        return first if np.array_equal(first, last) else path_between(first, last)(share)


class MeshKeyframes(Keyframes):
    """Its values are files, of which only the latest two are in memory."""

    def read_with(self, read: Callable[[int], Mesh]) -> None:
        """`read` gives the mesh of a key."""
        self._read = read
        self._kept: list[tuple[object, Mesh]] = []

    def holds(self, present: Any, value: Any) -> bool:
        parts = "vertices", "triangles", "colors"
        return present is value or all(np.array_equal(getattr(present, part), getattr(value, part)) for part in parts)

    def _key(self, index: int) -> Mesh:
        file = self.values[index]
        others = dict(self._kept)
        mesh = others.pop(file, None) or self._read(index)
        self._kept = [*others.items(), (file, mesh)][-2:]
        return mesh

    def _between(self, index: int, share: float) -> Mesh:
        first, last = self._key(index), self._key(index + 1)
        if len(first.vertices) != len(last.vertices) or not np.array_equal(first.triangles, last.triangles):
            return first
        return first.with_vertices(first.vertices + (last.vertices.astype("f8") - first.vertices) * share)
