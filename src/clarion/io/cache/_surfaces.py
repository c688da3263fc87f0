"""Joins liquids' surfaces into one set of arrays, which is empty if there is no liquid."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.geometry import Mesh


class Surface(NamedTuple):
    vertices: NDArray[Any]
    normals: NDArray[Any]
    velocities: NDArray[Any]
    colors: NDArray[Any]
    triangles: NDArray[Any]

    @classmethod
    def joined(cls, meshes: Iterable[Mesh | None]) -> "Surface":
        parts: list[tuple[Any, ...]] = [
            (*(np.empty((0, width), "f4") for width in (3, 3, 3, 4)), np.empty((0, 3), "u4"))
        ]
        first = 0
        for mesh in filter(None, meshes):
            parts.append((mesh.vertices, mesh.vertex_normals, mesh.velocities, mesh.colors, mesh.triangles + first))
            first += len(mesh.vertices)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
