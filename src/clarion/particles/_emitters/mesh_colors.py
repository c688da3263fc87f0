"""The tables from which a kernel finds the colour at a point of a mesh."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from clarion.color import to_linear
from clarion.geometry import Mesh
from clarion.geometry.texture_layout import LINEAR_FLOATS, sampler_words
from clarion.particles._emitters.birth_tables import Table


class MeshColors:
    """Keeps the vertices' colours as linear light, so that a mesh that deforms uploads them once."""

    def __init__(self) -> None:
        self._encoded: NDArray[np.float32] | None = None
        self._light: NDArray[np.float32] | None = None

    def table(self, mesh: Mesh, *, on_surface: bool, stays_linear: bool) -> Table:
        """Returns the struct `MeshColors` of mesh_colors.cl, followed by a `MeshTexture` for each texture."""
        colors = mesh.base_colors if on_surface else mesh.colors
        if colors is not self._encoded:
            self._encoded, self._light = colors, None if colors is None else to_linear(colors).astype("f4")
        table: Table = self._light, int(stays_linear)
        if not (on_surface and mesh.textures):
            return *table, None, None, None
        table += mesh.texture_indices, mesh.uv, LINEAR_FLOATS
        for texture in mesh.textures:
            table += texture.pixels, *sampler_words(texture)
        return table
