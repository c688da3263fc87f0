"""What other packages may ask of a Mesh, beyond its public API."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.geometry._mesh import Mesh, _Surface

__all__ = ["adopted_mesh", "given_normals", "surface_key", "welded"]

_Floats = NDArray[np.float32]


def adopted_mesh(
    vertices: _Floats, triangles: NDArray[np.uint32], normals: _Floats, velocities: _Floats, colors: _Floats
) -> Mesh:
    """A mesh over arrays that are known to be right. Checking and copying them would take longer than making them."""
    for array in vertices, triangles, normals, velocities, colors:
        array.flags.writeable = False
    mesh = object.__new__(Mesh)
    mesh._vertices, mesh._triangles, mesh._normals, mesh._velocities = vertices, triangles, normals, velocities
    mesh._surface = _Surface(triangles, len(vertices), None, None, (), None)
    mesh._surface.base_colors = colors
    return mesh


def given_normals(mesh: Mesh) -> _Floats | None:
    """The normals that the mesh was made with, if any."""
    return mesh._normals


def surface_key(mesh: Mesh) -> Hashable:
    """A key that is the same for meshes that share their colours and textures, as those from `with_vertices` do."""
    return mesh._surface


def welded(mesh: Mesh) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The mesh's different positions, and for each vertex the index of its own. Files repeat vertices at seams."""
    return mesh._welded()
