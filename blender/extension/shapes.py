"""An evaluated object's mesh, read no further than is needed to tell whether it has changed."""

from __future__ import annotations

import dataclasses
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.geometry import Mesh

HAS_GEOMETRY = ("MESH", "CURVE", "SURFACE", "FONT", "META")


@dataclasses.dataclass(frozen=True)
class Shape:
    """Shapes are equal if their checksums are. `mesh` works only until Blender evaluates the scene again."""

    vertex_sum: int
    layout_sum: int  # of all but the positions
    vertices: NDArray[np.float32] = dataclasses.field(compare=False, repr=False)
    colors: NDArray[np.float32] | None = dataclasses.field(compare=False, repr=False)
    source: Any = dataclasses.field(compare=False, repr=False)

    def mesh(self, before: tuple[Shape, Mesh] | None = None) -> Mesh:
        """A mesh that only deforms keeps the triangles of `before`, where Blender may split a bent quad anew."""
        if before and before[0].layout_sum == self.layout_sum:
            return before[1].with_vertices(self.vertices)
        return Mesh(self.vertices, _column(self.source.loop_triangles, "vertices", "i4", 3), self.colors)


def positions(mesh: Any) -> NDArray[np.float32]:
    if not mesh.vertices:
        return np.empty((0, 3), "f4")
    return _column(mesh.attributes["position"].data, "vector", "f4", 3)


def read(obj: Any, *, colored: bool = False, needs_faces: bool = True) -> Shape | None:
    """None if there is nothing to emit from or to hit."""
    mesh = obj.to_mesh() if obj.type in HAS_GEOMETRY else None
    if mesh is None or not (mesh.polygons if needs_faces else mesh.vertices):
        return None
    vertices = positions(mesh)
    corners = _column(mesh.attributes[".corner_vert"].data, "value", "i4", 1) if mesh.loops else np.empty((0, 1), "i4")
    colors = _colors(mesh, corners[:, 0]) if colored else None
    layout_sum = zlib.crc32(corners.data, len(vertices) + len(mesh.polygons))
    if colors is not None:
        layout_sum = zlib.crc32(colors.data, layout_sum)
    return Shape(zlib.crc32(vertices.data), layout_sum, vertices, colors, mesh)


def _colors(mesh: Any, corners: NDArray[np.int32]) -> NDArray[np.float32] | None:
    attribute = mesh.color_attributes.get(mesh.attributes.default_color_name)
    if attribute is None:
        return None
    colors = _column(attribute.data, "color", "f4", 4).clip(0, 1)
    if attribute.domain == "POINT":
        return colors
    at_vertices = np.ones((len(mesh.vertices), 4), "f4")
    at_vertices[corners] = colors
    return at_vertices


def _column(items: Any, name: str, dtype: str, width: int) -> NDArray[Any]:
    rows = np.empty((len(items), width), dtype)
    items.foreach_get(name, rows.ravel())
    return rows
