"""What renderers may ask of a Mesh, beyond its public API."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.geometry._mesh import Mesh

__all__ = ["surface_key", "welded"]


def surface_key(mesh: Mesh) -> Hashable:
    """A key that is the same for meshes that share their colours and textures, as those from `with_vertices` do."""
    return mesh._surface


def welded(mesh: Mesh) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The mesh's different positions, and for each vertex the index of its own. Files repeat vertices at seams."""
    return mesh._welded()
