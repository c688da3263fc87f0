"""Triangles with their colours and textures, made from the vertices, corners and materials that files store."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.color import to_linear, to_srgb
from clarion.geometry._texture import Texture


@dataclasses.dataclass(frozen=True)
class Material:
    """`color` is linear RGBA. `uv_matrix` has two rows, and takes (u, v, 1) to the texture's coordinates."""

    color: tuple[float, ...] = (1, 1, 1, 1)
    texture: Texture | None = None
    uv_matrix: NDArray[Any] | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class Shape:
    """The arrays of a `Mesh`, before rounding. `origins` holds each vertex's index in the file's own list."""

    vertices: NDArray[np.float64]
    triangles: NDArray[np.int64]
    origins: NDArray[np.int64]
    colors: NDArray[Any] | None = None
    uv: NDArray[Any] | None = None
    textures: Sequence[Texture | None] = ()  # for each material
    materials: NDArray[Any] | None = None  # for each triangle


def check_indices(indices: NDArray[Any], count: int, what: str = "vertex") -> NDArray[np.int64]:
    stray = indices[~((indices >= 0) & (indices < count))]
    if stray.size:
        raise ValueError(f"a face names {what} {stray[0]:.0f}, but they run from 0 to {count - 1}")
    return indices.astype(np.int64, copy=False)


def as_fractions(colors: NDArray[Any], full: int | None = None) -> NDArray[np.float32]:
    """Colours from 0 to 1. Without `full`, they run to 1, or a few times that if overexposed, or else to 255."""
    top = colors.max(initial=0)
    full = full or (255 if top > 16 or (top > 1 and not (colors % 1).any()) else 1)
    if not (colors.min(initial=0) > -0.01 and top <= max(full, 16)):
        raise ValueError(f"expected colours from 0 to {full}, got {colors.min():g} to {top:g}")
    return np.asarray(np.clip(colors / full, 0, 1), np.float32)


def point_shape(positions: NDArray[Any], colors: NDArray[Any] | None = None) -> Shape:
    return Shape(positions.astype(np.float64), np.zeros((0, 3), np.int64), np.arange(len(positions)), colors)


def triangle_shape(
    positions: NDArray[Any],
    triangles: NDArray[np.int64],
    colors: NDArray[Any] | None = None,
    uv: NDArray[Any] | None = None,
    materials: Sequence[Material] = (Material(),),
    material_indices: NDArray[Any] | None = None,
) -> Shape:
    """`colors` (sRGB RGBA) and `uv` have a row for each corner of each triangle.

    A vertex is repeated where its corners differ. Vertices keep their order, less those that no triangle uses.
    """
    if not len(triangles):
        return point_shape(positions[:0])
    chosen = np.zeros(len(triangles), np.int64) if material_indices is None else material_indices
    corners, corner_materials = triangles.ravel(), np.repeat(chosen, 3)
    if uv is not None:
        uv = _mapped(uv, materials, corner_materials)
    factors, factor_of = np.unique(np.array([each.color for each in materials], float), axis=0, return_inverse=True)
    corner_factors = factor_of.ravel()[corner_materials]

    keys = corners.astype(np.int64, copy=False)  # they are multiplied, and Windows' NumPy 1 makes 32-bit ranges
    for rows in corner_factors[:, None], uv, colors:
        for column in () if rows is None else rows.T:
            keys = _refined(keys, column)
    corner_of = np.full(keys.max() + 1, -1)
    corner_of[keys] = np.arange(len(keys))
    kept = corner_of >= 0
    vertex_of, corner_of = (np.cumsum(kept) - 1)[keys], corner_of[kept]
    origins = corners[corner_of]

    colors = None if colors is None else colors[corner_of]
    if (tints := factors[corner_factors[corner_of]]).min() < 1 or tints.max() > 1:
        colors = to_srgb(tints if colors is None else tints * to_linear(colors))
    textures = [None if uv is None else material.texture for material in materials]
    uv = None if uv is None else uv[corner_of]
    return Shape(positions[origins].astype(float), vertex_of.reshape(-1, 3), origins, colors, uv, textures, chosen)


def _mapped(uv: NDArray[Any], materials: Sequence[Material], corner_materials: NDArray[Any]) -> NDArray[Any]:
    uv = uv.astype(np.float64)
    for index, material in enumerate(materials):
        if material.uv_matrix is not None:
            own = corner_materials == index
            uv[own] = uv[own] @ material.uv_matrix[:, :2].T + material.uv_matrix[:, 2]
    # Exporters write NaN for faces that were never unwrapped.
    return np.asarray(np.nan_to_num(uv.astype(np.float32), nan=0, posinf=0, neginf=0))


def _refined(keys: NDArray[np.int64], values: NDArray[Any]) -> NDArray[np.int64]:
    """New keys, in the old ones' order, which are equal only where the values are equal too."""
    seen = np.zeros(keys.max() + 1, values.dtype)
    seen[keys] = values
    if np.array_equal(seen[keys], values):
        return keys
    ranks = np.unique(values, return_inverse=True)[1]
    return np.unique(keys * (ranks.max() + 1) + ranks, return_inverse=True)[1].astype(np.int64)
