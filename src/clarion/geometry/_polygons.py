"""Cuts polygons into triangles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.int64]:
    """The runs start, start + 1, ... of the given lengths, joined."""
    lengths = lengths.astype(np.int64)
    return np.asarray(np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum()), np.int64)


def triangulate(
    positions: NDArray[Any], corners: NDArray[Any], sides: NDArray[Any]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Triangles as rows of places in `corners`, and the polygon that each came from.

    `corners` lists the vertices of one polygon after another, and `sides` how many each has. A polygon with n sides
    gives n - 2 triangles, which face the same way as it does.
    """
    sides = sides.astype(np.int64)
    starts, counts = np.cumsum(sides) - sides, np.maximum(sides - 2, 0)
    polygon = np.repeat(np.arange(len(sides)), counts)
    second = ranges(starts + 1, counts)
    triangles = np.column_stack([starts[polygon], second, second + 1])
    if len(polygon) == 0 or sides.max() == 3:
        return triangles, polygon

    # A fan is right unless one of its triangles faces against the polygon.
    a, b, c = (positions[corners[column]].astype(np.float64) for column in triangles.T)
    facing = np.cross(b - a, c - a)
    normals = np.column_stack([np.bincount(polygon, column, len(sides)) for column in facing.T])
    folded = np.unique(polygon[(facing * normals[polygon]).sum(axis=1) < 0])
    first_triangle = np.cumsum(counts) - counts

    quads = folded[sides[folded] == 4]
    triangles[first_triangle[quads, None] + (0, 1)] = starts[quads, None, None] + np.array([(0, 1, 3), (1, 2, 3)])
    for index in folded[sides[folded] > 4]:
        start, row = starts[index], first_triangle[index]
        outline = positions[corners[start : start + sides[index]]].astype(np.float64)
        if np.isfinite(outline).all():
            triangles[row : row + counts[index]] = start + _ears(outline - outline[0], normals[index])
    return triangles, polygon


def _ears(outline: NDArray[np.float64], normal: NDArray[Any]) -> NDArray[np.int64]:
    import mapbox_earcut

    count, axis = len(outline), int(np.abs(normal).argmax())
    flat = np.ascontiguousarray(outline[:, [(axis + 1) % 3, (axis + 2) % 3]])
    ears = mapbox_earcut.triangulate_float64(flat, np.array([count], np.uint32)).reshape(-1, 3)
    # A triangle whose corners are in the outline's order faces the same way as the outline.
    triangles = np.sort(ears.astype(np.int64), axis=1).tolist()
    # Earcut skips corners that lie on a straight side. Triangles without area put them back, so that a closed mesh
    # stays closed.
    used = sorted({corner for triangle in triangles for corner in triangle}) or [0]
    for start, end in zip(used, [*used[1:], used[0] + count], strict=True):
        triangles += [[start, corner % count, (corner + 1) % count] for corner in range(start + 1, end)]
    triangles += [[0, 0, 0]] * (count - 2 - len(triangles))
    return np.array(triangles[: count - 2], np.int64)
