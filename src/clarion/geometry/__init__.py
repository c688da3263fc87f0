"""Triangle meshes, and a tree of boxes to query them on the device."""

from clarion.geometry._bvh import BVH
from clarion.geometry._mesh import Mesh
from clarion.geometry._queries import Hits, Nearest

__all__ = ["BVH", "Hits", "Mesh", "Nearest"]
