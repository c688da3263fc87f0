"""Triangle meshes and their animations, a tree of boxes to query them on the device, and a grid to find neighbours."""

from clarion.geometry._animation import Animation
from clarion.geometry._bvh import BVH
from clarion.geometry._grid import Bounds, NeighbourGrid
from clarion.geometry._mesh import Mesh
from clarion.geometry._queries import Hits, Nearest
from clarion.geometry._texture import Texture

__all__ = ["BVH", "Animation", "Bounds", "Hits", "Mesh", "Nearest", "NeighbourGrid", "Texture"]
