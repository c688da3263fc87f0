"""Turns particles into a closed triangle mesh: a level set on sparse tiles, and then marching cubes."""

from clarion.fields.meshing.mesher import Mesher
from clarion.fields.meshing.settings import Meshing

__all__ = ["Mesher", "Meshing"]
