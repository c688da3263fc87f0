"""Masks that move a mesh emitter's births to parts of the mesh."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.files.pictures import as_picture, is_picture, read_rgba
from clarion.geometry import Mesh
from clarion.particles._emitters.birth_tables import Table
from clarion.particles.placement import same_topology

NO_MASK: Table = None, None, None, None

_MOST_CELLS = 2**21
_DEEPEST = 11  # halvings of a triangle's sides; a cell's code has 12 bits for each coordinate
_FEWEST_ACROSS = 256  # cells across the whole picture, which keeps the edges of large pixels sharp


def as_mask(value: Any) -> Path | NDArray[Any] | None:
    """Checks a setting that takes a picture, or a weight for each vertex."""
    if value is None:
        return None
    if is_picture(value) or np.ndim(value) > 1:
        return as_picture(value)
    weights = np.asarray(value)
    if weights.ndim != 1 or weights.dtype.kind not in "biuf" or not ((weights >= 0) & (weights < 1e30)).all():
        raise ValueError("expected a picture, or a finite weight of 0 or more for each vertex")
    weights = weights.astype("f4")
    weights.flags.writeable = False  # an edit in place would go unnoticed
    return weights


class Mask:
    """A mask laid over a mesh. It serves every pose of that mesh."""

    def __init__(self, setting: Path | str | NDArray[Any], mesh: Mesh, on_surface: bool) -> None:
        self._setting, self._mesh, self._on_surface = setting, mesh, on_surface
        self.table: Table = NO_MASK  # the struct `MeshMask` of mesh_births.cl
        if isinstance(setting, np.ndarray) and setting.ndim == 1:
            if len(setting) != len(mesh.vertices):
                raise ArgumentError(
                    f"MeshEmitter.mask: expected a weight for each of {len(mesh.vertices):,} vertices, "
                    f"got {len(setting):,}"
                )
            self.saved: NDArray[Any] = setting
            self.weights: NDArray[Any] = setting  # the mean over each triangle, or the value at each vertex
            if on_surface:
                self.weights, self.table = setting[mesh.triangles].mean(axis=1, dtype="f8"), (setting, None, None, None)
            return
        if mesh.uv is None:
            raise ArgumentError("MeshEmitter.mask: a picture needs a mesh with uv; or give a weight for each vertex")
        self.saved = read_rgba(as_picture(setting), "MeshEmitter.mask")
        brightness = self.saved[..., :3].sum(axis=2, dtype="u4") * self.saved[..., 3]
        if on_surface:
            self.weights, self.table = _cells(brightness, mesh.uv[mesh.triangles])
        else:
            self.weights = _pixels_at(brightness, mesh.uv)

    @cached_property
    def is_empty(self) -> bool:
        return not self.weights.any()

    def fits(self, setting: object, mesh: Mesh, on_surface: bool) -> bool:
        same_uv = mesh.uv is self._mesh.uv or np.array_equal(mesh.uv, self._mesh.uv)  # type: ignore[arg-type]
        same_settings = setting is self._setting and on_surface == self._on_surface
        return same_settings and same_uv and same_topology(mesh, self._mesh)


def _pixels_at(picture: NDArray[Any], uv: NDArray[np.floating]) -> NDArray[Any]:
    """Returns the nearest pixel's value at each (u, v). The picture repeats beyond 0 to 1."""
    rows, columns = picture.shape
    u, v = np.moveaxis(np.where(uv == 1, uv, uv - np.floor(uv)), -1, 0)
    row, column = ((1 - v) * rows).astype("i4"), (u * columns).astype("i4")
    return np.asarray(picture[row.clip(0, rows - 1), column.clip(0, columns - 1)])


def _cells(picture: NDArray[Any], corners: NDArray[np.float32]) -> tuple[NDArray[Any], Table]:
    """Cuts each triangle into cells about half a pixel wide, so that a mask may be finer than its mesh.

    `corners` has each triangle's three (u, v). Returns the picture's mean over each triangle, and the `MeshMask`.
    """
    edges = corners[:, 1:] - corners[:, :1]
    per_uv = np.maximum(2 * np.array(picture.shape[::-1]), _FEWEST_ACROSS)
    levels = np.ceil(np.log2(np.abs(edges * per_uv).max(axis=(1, 2)).clip(1, 2**_DEEPEST))).astype("i8")
    while levels.any() and (4**levels).sum() / 2 > _MOST_CELLS:
        levels = np.maximum(levels - 1, 0)

    found = [(np.empty(0, "i8"), np.empty(0, "i8"), np.empty(0))]
    for level in np.unique(levels).tolist():
        # A cell is a square of the barycentric grid, or half of one on the triangle's far edge.
        side, triangles = 2**level, np.flatnonzero(levels == level)
        along, last = np.triu_indices(side)
        across = side - 1 - last
        is_half = along == last
        centres = (np.column_stack([along, across]) + np.where(is_half, 1 / 3, 1 / 2)[:, None]) / side
        values = _pixels_at(picture, corners[triangles, :1] + centres.astype("f4") @ edges[triangles])
        rows, cells = np.nonzero(values)
        weights = values[rows, cells] * np.where(is_half[cells], 1, 2) / side**2
        found.append((triangles[rows], along[cells] | across[cells] << 12 | level << 24, weights))
    owners, codes, weights = map(np.concatenate, zip(*found, strict=True))
    means = np.bincount(owners, weights, len(corners))
    if not len(owners):
        return means, NO_MASK

    order = np.argsort(owners, kind="stable")
    owners = owners[order]
    firsts = np.searchsorted(owners, np.arange(len(corners) + 1))
    totals = np.cumsum(weights[order] / means[owners])
    bounds = (totals - np.append(0, totals)[firsts[owners]]).clip(0, 1) * (2**32 - 1)
    return means, (None, firsts.astype("u4"), bounds.astype("u4"), codes[order].astype("u4"))
