"""Meshes made by formula. They face outwards (a quad up, a bowl inwards), and `Mesh.primitive` sizes them."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Surface = tuple[NDArray[Any], NDArray[Any]]


def _quad(detail: int) -> Surface:
    return np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]), np.array([(0, 1, 2), (0, 2, 3)])


def _cube(detail: int) -> Surface:
    sides = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    return np.array(list(product((-1, 1), repeat=3))), sides[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _sphere(detail: int) -> Surface:
    return _revolved(_arc(-90, 90, detail // 2), detail)


def _bowl(detail: int) -> Surface:
    return _revolved(_arc(0, -90, detail // 4), detail)


def _torus(detail: int) -> Surface:
    return _revolved(_arc(0, 360, max(detail // 2, 3)) + np.array([2.5, 0]), detail)


def _cylinder(detail: int) -> Surface:
    return _revolved([(0, -1), (1, -1), (1, 1), (0, 1)], detail)


def _cone(detail: int) -> Surface:
    return _revolved([(0, -1), (1, -1), (0, 1)], detail)


def _knot(detail: int) -> Surface:
    """A tube around a trefoil."""
    t = np.linspace(0, 2 * np.pi, 4 * detail, endpoint=False)
    outward = np.stack([np.cos(2 * t), np.sin(2 * t), 0 * t], axis=1)
    # The curve lies on a torus, whose normal gives the tube a frame that closes without a twist.
    normal = outward * np.cos(3 * t)[:, None] + np.outer(np.sin(3 * t), (0, 0, 1))
    curve = 2 * outward + normal
    side = np.cross(np.roll(curve, -1, axis=0) - np.roll(curve, 1, axis=0), normal)
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    circle = 0.4 * _arc(360, 0, max(detail // 2, 3))
    return _stitched(curve + circle[:, 0, None, None] * normal + circle[:, 1, None, None] * side)


def _arc(start: float, end: float, segments: int) -> NDArray[Any]:
    angles = np.radians(np.linspace(start, end, segments + 1))
    # Rounding lets the ends of a circle, and the points at a pole, coincide exactly.
    return np.round(np.stack([np.cos(angles), np.sin(angles)], axis=1), 12)


def _revolved(profile: ArrayLike, segments: int) -> Surface:
    """Turn a profile of (radius, height) points about Z."""
    radius, height = np.asarray(profile, np.float64).T[:, :, None]
    cos, sin = _arc(0, 360, segments)[:-1].T
    return _stitched(np.stack(np.broadcast_arrays(radius * cos, radius * sin, height), axis=2))


def _stitched(loops: NDArray[Any]) -> Surface:
    """Join each closed loop of points to the next, welding the points that coincide."""
    vertices, index = np.unique(loops.reshape(-1, 3) + 0.0, axis=0, return_inverse=True)
    here = index.reshape(loops.shape[:2])
    ahead = np.roll(here, -1, axis=1)
    triangles = np.stack([here[:-1], ahead[:-1], ahead[1:], here[:-1], ahead[1:], here[1:]], axis=2).reshape(-1, 3)
    return vertices, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]


PRIMITIVES: dict[str, Callable[[int], Surface]] = {
    "bowl": _bowl,
    "cone": _cone,
    "cube": _cube,
    "cylinder": _cylinder,
    "knot": _knot,
    "quad": _quad,
    "sphere": _sphere,
    "torus": _torus,
}
