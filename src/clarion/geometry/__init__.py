"""Triangle meshes."""

from clarion.geometry._mesh import Mesh

__all__ = ["Mesh"]
