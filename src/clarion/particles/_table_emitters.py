"""Emitters that draw their birthplaces from a table: meshes and pictures."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Context
from clarion.errors import ArgumentError
from clarion.geometry import BVH, Mesh
from clarion.particles._archive import Tree
from clarion.particles._emitters import Emitter, Fillable, Shape, packed_color
from clarion.particles._pictures import as_picture, read_rgba
from clarion.particles._piece import Values
from clarion.particles._placement import MeshSetting
from clarion.types._records import Convert, Positive, Vector, setting


def _weighted_table(weights: NDArray[Any], *columns: NDArray[Any]) -> NDArray[np.uint32]:
    """Rows of 32-bit words, each led by the running share of the weights, for a binary search."""
    kept = weights > 0
    totals = np.cumsum(weights[kept], dtype="f8")
    bounds = np.floor(totals / totals[-1] * (2**32 - 1)).astype("u4")
    return np.column_stack([bounds, *(column[kept].reshape(len(bounds), -1).view("u4") for column in columns)])


class MeshEmitter(Fillable, kind="mesh"):
    """A mesh. Particles start just outside it and head along its normals."""

    mesh: MeshSetting = setting(doc="The mesh.", kw_only=False)
    sample: Literal["surface", "vertices"] = setting(default="surface", doc="Evenly over its area, or at its vertices.")

    _shape: ClassVar[Shape] = Shape.SURFACE

    def __post_init__(self) -> None:
        self._made_from: tuple[Mesh, str] | None = None
        self._table()

    def _values(self) -> Values:
        return super()._values() | {"shape": int(Shape[self.sample.upper()])}

    def _dimensions(self) -> Vector:
        return float(np.abs(self._extent()).max()), 0.0, 0.0

    def _extent(self) -> NDArray[Any]:
        return np.asarray(self.mesh.bounds)

    def _has_own_colors(self) -> bool:
        return self.mesh.colors is not None

    def _holds(self, ctx: Context, points: NDArray[np.float32]) -> NDArray[np.bool_]:
        if not self.mesh.closed:
            raise ArgumentError("MeshEmitter.fill: the mesh has holes, so it has no inside; close them first")
        return np.asarray(BVH(ctx, self.mesh).contains(points))

    def _table(self) -> NDArray[np.uint32]:
        if self._made_from != (self.mesh, self.sample):
            self._rows, self._made_from = self._make_table(), (self.mesh, self.sample)
        return self._rows

    def _make_table(self) -> NDArray[np.uint32]:
        mesh = self.mesh
        colors = packed_color(np.ones((len(mesh.vertices), 4)) if mesh.colors is None else mesh.colors)
        if self.sample == "vertices":
            weights = np.zeros(len(colors))
            weights[np.unique(mesh.vertices, axis=0, return_index=True)[1]] = 1  # STL repeats a vertex for each face
            return _weighted_table(weights, mesh.vertices, mesh.vertex_normals.astype("f4"), colors)
        corners = mesh.vertices[mesh.triangles]
        normals = np.cross(*(corners[:, 1:].astype("f8") - corners[:, :1]).swapaxes(0, 1))
        areas = np.linalg.norm(normals, axis=1)
        if not areas.any():
            raise ArgumentError('MeshEmitter.mesh: its triangles have no area; use sample="vertices"')
        normals /= np.maximum(areas, 1e-300)[:, None]
        return _weighted_table(areas, corners, normals.astype("f4"), colors[mesh.triangles])


class PictureEmitter(Emitter, kind="picture"):
    """A picture in its XY plane, top towards Y. Particles take its pixels' colours and head along its Z axis."""

    picture: Annotated[Path | str | NDArray[Any], Convert(as_picture)] = setting(
        doc="A file or an array. Transparent pixels emit nothing.", kw_only=False
    )
    width: Positive = setting(default=1.0, doc="In metres.", span=(0.1, 10))

    _shape: ClassVar[Shape] = Shape.PICTURE

    def __post_init__(self) -> None:
        self._made_from: object = None
        self._table()

    def _settings(self) -> Tree:
        self._table()
        return super()._settings() | {"picture": self._pixels}

    def _dimensions(self) -> Vector:
        self._table()
        rows, columns = self._pixels.shape[:2]
        return self.width / columns, float(columns), float(rows)

    def _extent(self) -> NDArray[Any]:
        pitch, columns, rows = self._dimensions()
        return np.outer([-0.5, 0.5], [columns * pitch, rows * pitch, 0])

    def _has_own_colors(self) -> bool:
        return True

    def _table(self) -> NDArray[np.uint32]:
        if self._made_from is not self.picture:
            pixels = read_rgba(as_picture(self.picture), "PictureEmitter.picture")
            opacity = pixels[..., 3].ravel()
            if not opacity.any():
                raise ArgumentError("PictureEmitter.picture: every pixel is transparent")
            opaque_colors = pixels.view("<u4").ravel() | np.uint32(0xFF000000)  # opacity already thins the births
            self._rows = _weighted_table(opacity, np.arange(opacity.size, dtype="u4"), opaque_colors)
            self._pixels, self._made_from = pixels, self.picture
        return self._rows
