"""Turns arrays, buffers and images into pictures, without OpenGL. It is shared within Clarion, not public API."""

from clarion.render.colormap._mapper import ColorMapper, Range
from clarion.render.colormap._table import Colormap

__all__ = ["ColorMapper", "Colormap", "Range"]
