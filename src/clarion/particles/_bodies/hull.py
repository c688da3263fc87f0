"""A mesh as the surface of a solid: welded, and wound outwards whatever its own winding."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.geometry import Mesh

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class Hull(NamedTuple):
    triangles: Indices  # into the mesh's own vertices
    neighbours: Indices  # for each triangle's edge from corner k to k + 1, the triangle across it, or -1
    apexes: Floats  # for each triangle, the point from which its part's holes are capped

    @classmethod
    def of(cls, mesh: Mesh) -> Hull:
        triangles = _welded(mesh)
        neighbours, disagrees = _neighbours(triangles)
        parts, flips = _parts(neighbours, disagrees)
        vertices = mesh.vertices.astype("f8")
        apexes = _apexes(vertices[triangles], neighbours, parts)
        triangles, neighbours = _flipped(triangles, neighbours, flips)
        volumes = np.bincount(parts, np.linalg.det(vertices[triangles] - apexes[:, None]))
        triangles, neighbours = _flipped(triangles, neighbours, volumes[parts] < 0)
        is_closed = (np.bincount(parts, (neighbours < 0).any(axis=1)) == 0) & (volumes != 0)
        cavities = _cavities(vertices[triangles], parts, np.flatnonzero(is_closed))
        return cls(*_flipped(triangles, neighbours, np.isin(parts, cavities)), apexes)


def _welded(mesh: Mesh) -> Indices:
    """Returns the triangles with one vertex for each position, less those that have no three corners."""
    positions = (mesh.vertices + np.float32(0)).view("V12").ravel()  # adding zero turns -0.0 into 0.0
    _, firsts, places = np.unique(positions, return_index=True, return_inverse=True)
    triangles: Indices = firsts[places][mesh.triangles]
    return np.compress((triangles != np.roll(triangles, 1, axis=1)).all(axis=1), triangles, axis=0)


def _neighbours(triangles: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    """Returns the triangle across each edge that just two share, and whether those two are wound oppositely."""
    starts, ends = triangles.ravel().astype("i8"), np.roll(triangles, -1, axis=1).ravel()
    keys = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    order = np.argsort(keys, kind="stable")
    _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    one, other = order[firsts[counts == 2]], order[firsts[counts == 2] + 1]
    neighbours, disagrees = np.full(len(keys), -1), np.zeros(len(keys), bool)
    neighbours[one], neighbours[other] = other // 3, one // 3
    disagrees[one] = disagrees[other] = starts[one] == starts[other]
    return neighbours.reshape(-1, 3), disagrees.reshape(-1, 3)


def _parts(neighbours: Indices, disagrees: NDArray[np.bool_]) -> tuple[Indices, NDArray[np.bool_]]:
    """Numbers the connected parts, and says which triangles to flip so that each part is wound one way.

    Node 2 t is the front of triangle t, and 2 t + 1 its back. Each ends with the least node of its side of the part.
    """
    triangle, edge = np.nonzero(neighbours >= 0)
    front, across = 2 * triangle, 2 * neighbours[triangle, edge] + disagrees[triangle, edge]
    nodes, linked = np.concatenate([front, front ^ 1]), np.concatenate([across, across ^ 1])
    labels = np.arange(2 * len(neighbours))
    while (labels[nodes] != labels[linked]).any():
        np.minimum.at(labels, labels[nodes], labels[linked])
        while (labels[labels] != labels).any():
            labels = labels[labels]
    return np.unique(labels[::2] // 2, return_inverse=True)[1], labels[::2] % 2 == 1


def _apexes(corners: Floats, neighbours: Indices, parts: Indices) -> Floats:
    """Returns the centre of each part's open edges. In a closed part any point will do, and a near one rounds least."""
    ends = np.roll(corners, -1, axis=1)
    weights = np.linalg.norm(ends - corners, axis=2) * np.where(neighbours < 0, 1, 1e-12)
    moments = np.einsum("te,tek->kt", weights, (corners + ends) / 2)
    centres = np.column_stack([np.bincount(parts, each) for each in moments])
    return np.asarray((centres / np.bincount(parts, weights.sum(axis=1))[:, None])[parts])


def _flipped(triangles: Indices, neighbours: Indices, which: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    which = which[:, None]
    return np.where(which, triangles[:, [0, 2, 1]], triangles), np.where(which, neighbours[:, ::-1], neighbours)


def _cavities(corners: Floats, parts: Indices, closed: Indices) -> list[int]:
    """Returns the closed parts that lie wholly within an odd number of others."""
    if len(closed) < 2:
        return []
    groups = np.split(corners[np.argsort(parts, kind="stable")], np.cumsum(np.bincount(parts))[:-1])
    shells = [groups[part] for part in closed]
    lows, highs = (np.array([extreme(each, axis=(0, 1)) for each in shells]) for extreme in (np.min, np.max))
    cavities = []
    for part, shell, low, high in zip(closed, shells, lows, highs, strict=True):
        points = shell.reshape(-1, 3)
        extremes = points[[*points.argmin(axis=0), *points.argmax(axis=0)]]
        around = np.flatnonzero((lows < low).all(axis=1) & (highs > high).all(axis=1))
        if sum(all(_winding_number(shells[other] - point) > 0.5 for point in extremes) for other in around) % 2:
            cavities.append(int(part))
    return cavities


def _winding_number(corners: Floats) -> float:
    """Of triangles about the origin, from their solid angles (Van Oosterom and Strackee 1983)."""
    rays = corners / np.maximum(np.linalg.norm(corners, axis=2, keepdims=True), 1e-300)
    cosines = (rays * np.roll(rays, 1, axis=1)).sum(axis=(1, 2))
    return float(np.arctan2(np.linalg.det(rays), 1 + cosines).sum() / (2 * np.pi))
