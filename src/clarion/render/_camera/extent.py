"""A scene's bounding volume, in a form that is the same from every azimuth."""

from __future__ import annotations

import bisect
import dataclasses
import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

# (outward, up), from straight down to straight up
_DIRECTIONS = tuple((math.cos(angle), math.sin(angle)) for angle in np.linspace(-np.pi / 2, np.pi / 2, 13).tolist())
_OUTS, _UPS = zip(*_DIRECTIONS, strict=True)
_MATRIX = np.array(_DIRECTIONS)
_STEP = math.pi / (len(_DIRECTIONS) - 1)
_SINE_OF_STEP = math.sin(_STEP)
_OUTLIERS = 0.015  # the share of particles that may lie beyond the extent, in any one direction
_ALLOWANCE = 1.15  # particles beyond that share still count while they are this close to the bulk
_DRIFT = 0.12  # the axis moves only if it is off by this fraction of the radius
_MARGIN = 1.1

Bounds = tuple[ArrayLike, ArrayLike]


@dataclasses.dataclass(eq=False, slots=True)
class Extent:
    """A convex solid of revolution about a vertical axis.

    It fits balls, columns and pools alike, where a sphere or a box would waste much of the picture, and an orbiting
    camera keeps one distance from it. It holds plain floats, as NumPy is slow on so few and a camera eases each frame.
    """

    axis: tuple[float, ...]
    """The x and y of the axis."""
    support: tuple[float, ...]
    """Its support function: the greatest (distance from the axis, z) · direction, for each of the directions."""
    _radius: float | None = dataclasses.field(default=None, init=False, repr=False)

    @classmethod
    def ball(cls, center: Sequence[float] = (0.0, 0.0, 0.0), radius: float = 1.0) -> Extent:
        return cls(tuple(center[:2]), tuple(radius + center[2] * up for _, up in _DIRECTIONS))

    @classmethod
    def covering(cls, points: NDArray[np.float64], axis: Sequence[float] | None = None) -> Extent:
        """Covers every one of the (3, n) points."""
        axis = axis or ((points[:2].min(axis=1) + points[:2].max(axis=1)) / 2).tolist()
        return cls(tuple(axis), tuple(_supports(points, axis).max(axis=1).tolist()))

    @classmethod
    def around(cls, points: NDArray[np.float64], boxes: Sequence[Bounds], last: Extent | None = None) -> Extent:
        """Covers every box, and the bulk of the (3, n) points. There must be a box or a point.

        It keeps the axis of `last` if that is nearly right, so that sampling noise does not pass for motion.
        """
        corners = [corner for box in boxes for corner in itertools.product(*np.array(box).T.tolist())]
        count = points.shape[1]
        outliers = round(_OUTLIERS * count)
        ends = np.sort(points)[:, [outliers, -1 - outliers]].T.tolist() if count else []
        xs, ys, _ = zip(*corners, *ends, strict=True)
        axis: tuple[float, ...] = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
        if last is not None and math.dist(axis, last.axis) < _DRIFT * last.radius:
            axis = last.axis
        parts = [cls.covering(np.array(corners).T, axis)] if corners else []
        if count:
            supports = np.partition(_supports(points, axis).astype("f4"), -1 - outliers)
            outermost = np.sort(supports[:, -1 - outliers :]).tolist()
            height, support = (ends[0][2] + ends[1][2]) / 2, []
            for row, (_, up) in zip(outermost, _DIRECTIONS, strict=True):
                limit = height * up + (row[0] - height * up) * _ALLOWANCE
                support.append(row[max(bisect.bisect_right(row, limit) - 1, 0)])
            parts.append(cls(axis, tuple(support)))
        return parts[0].union(parts[-1])

    @property
    def center(self) -> tuple[float, float, float]:
        return self.axis[0], self.axis[1], (self.support[-1] - self.support[0]) / 2

    @property
    def radius(self) -> float:
        if self._radius is None:
            self._radius = _greatest_sum(self.support, -self.center[2], _UPS)
        return self._radius

    def excess(self, other: Extent) -> float:
        """How far the other sticks out of this one, at most."""
        return _greatest_sum(map(operator.sub, other.support, self.support), math.dist(self.axis, other.axis), _OUTS)

    def is_within(self, tolerance: float, other: Extent) -> bool:
        """Whether neither sticks out of the other by this much."""
        for own, theirs in zip(self.support, other.support):  # noqa: B905  (the quick and usual answer)
            if abs(own - theirs) >= tolerance:
                return False
        return self.excess(other) < tolerance and other.excess(self) < tolerance

    def union(self, other: Extent) -> Extent:
        """Wide and tall enough for either, about the other's axis."""
        return Extent(other.axis, tuple(map(max, self.support, other.support)))

    def lerp(self, other: Extent, part: float) -> Extent:
        (x, y), (to_x, to_y) = self.axis, other.axis
        support = [own + (theirs - own) * part for own, theirs in zip(self.support, other.support)]  # noqa: B905
        return Extent((x + (to_x - x) * part, y + (to_y - y) * part), tuple(support))

    def distance(self, target: tuple[float, float, float], elevation: float, across: float, up: float) -> float:
        """The least distance from the target that shows it all. `across` and `up` are tangents of half the view."""
        support, aside, least = self.support, math.dist(self.axis, target[:2]), -math.inf
        for out, z, below, lower, upper, length in _frame_edges(elevation, across, up):
            along = (support[below] * lower + support[below + 1] * upper) * length / _SINE_OF_STEP
            least = max(least, along + out * aside - z * target[2])
        return least


@lru_cache(4)
def _frame_edges(elevation: float, across: float, up: float) -> list[tuple[float, float, int, float, float, float]]:
    """A vector (out, z) for each of a picture's top, bottom and sides, and what bounds the support along it.

    That is the index of the stored direction below it, the weights of that one and the next, and the vector's length.
    """
    sin, cos = math.sin(elevation), math.cos(elevation)
    across, up = across / _MARGIN, up / _MARGIN
    # A point is within an edge if the distance is at least (its distance from the axis, z) · this.
    vectors = [
        (abs(cos - sin / up), sin + cos / up),
        (abs(cos + sin / up), sin - cos / up),
        (math.hypot(cos, 1 / across), sin),
    ]
    edges = []
    for out, z in vectors:
        angle = math.atan2(z, out) + math.pi / 2
        below = min(int(angle / _STEP), len(_DIRECTIONS) - 2)
        past = angle - below * _STEP
        edges.append((out, z, below, math.sin(_STEP - past), math.sin(past), math.hypot(out, z)))
    return edges


def _greatest_sum(terms: Iterable[float], factor: float, weights: Iterable[float]) -> float:
    """The greatest `term + factor * weight`."""
    return float(max(map(operator.add, terms, map(operator.mul, itertools.repeat(factor), weights))))


def _supports(points: NDArray[np.float64], axis: Sequence[float]) -> NDArray[np.float64]:
    x, y = points[0] - axis[0], points[1] - axis[1]
    supports: NDArray[np.float64] = _MATRIX @ np.array([np.sqrt(x * x + y * y), points[2]])
    return supports
