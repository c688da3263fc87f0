"""The room that a scene takes up, in a form that is the same from every azimuth."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

_ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 13)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)  # (outward, up)
_STRAYS = 0.015  # the share of particles that may lie beyond the extent, in any one direction
_ALLOWANCE = 1.15  # particles beyond that share still count while they are this close to the bulk
_DRIFT = 0.12  # of the radius
_MARGIN = 1.1

Bounds = tuple[ArrayLike, ArrayLike]


@dataclasses.dataclass(frozen=True, eq=False)
class Extent:
    """A convex solid of revolution about a vertical axis.

    It fits balls, columns and pools alike, where a sphere or a box would waste much of the picture, and an orbiting
    camera keeps one distance from it.
    """

    axis: NDArray[np.float64]
    """x and y."""
    reach: NDArray[np.float64]
    """The greatest (distance from the axis, z) · direction, for directions from straight down to straight up."""

    @classmethod
    def ball(cls, center: ArrayLike = (0, 0, 0), radius: float = 1.0) -> Extent:
        middle = np.asarray(center, "f8")
        return cls(middle[:2], radius + middle[2] * _DIRECTIONS[:, 1])

    @classmethod
    def covering(cls, points: NDArray[np.float64]) -> Extent:
        """Covers every one of the (3, n) points."""
        axis = (points[:2].min(axis=1) + points[:2].max(axis=1)) / 2
        return cls(axis, _reaches(points, axis).max(axis=1))

    @classmethod
    def around(cls, points: NDArray[np.float64], boxes: Sequence[Bounds], last: Extent | None = None) -> Extent:
        """Covers every box, and the bulk of the (3, n) points. There must be a box or a point.

        It keeps the axis of `last` if that is nearly right, so that sampling noise does not pass for motion.
        """
        corners = np.array([c for box in boxes for c in itertools.product(*np.transpose(np.array(box, "f8")))])
        corners = corners.reshape(-1, 3).T
        count = points.shape[1]
        strays = round(_STRAYS * count)
        ends = np.sort(points)[:, [strays, -1 - strays]] if count else points
        outline = np.hstack([corners, ends])
        axis = (outline[:2].min(axis=1) + outline[:2].max(axis=1)) / 2
        if last is not None and math.dist(axis, last.axis) < _DRIFT * last.radius:
            axis = last.axis
        reach = _reaches(corners, axis).max(axis=1, initial=-np.inf)
        if count:
            reaches = _reaches(points, axis)
            bulk = np.partition(reaches, -1 - strays)[:, -1 - strays]
            middle = ends[2].mean() * _DIRECTIONS[:, 1]
            limit = middle + (bulk - middle) * _ALLOWANCE
            reach = np.maximum(reach, np.where(reaches <= limit[:, None], reaches, bulk[:, None]).max(axis=1))
        return cls(axis, reach)

    @cached_property
    def center(self) -> tuple[float, float, float]:
        return float(self.axis[0]), float(self.axis[1]), float(self.reach[-1] - self.reach[0]) / 2

    @cached_property
    def radius(self) -> float:
        return float((self.reach - self.center[2] * _DIRECTIONS[:, 1]).max())

    def excess(self, other: Extent) -> float:
        """How far the other sticks out of this one, at most."""
        return float((other.reach - self.reach + math.dist(self.axis, other.axis) * _DIRECTIONS[:, 0]).max())

    def joined(self, other: Extent) -> Extent:
        """Wide and tall enough for either, about the other's axis."""
        return Extent(other.axis, np.maximum(self.reach, other.reach))

    def toward(self, other: Extent, part: float) -> Extent:
        return Extent(self.axis + (other.axis - self.axis) * part, self.reach + (other.reach - self.reach) * part)

    def distance(self, target: tuple[float, float, float], elevation: float, across: float, up: float) -> float:
        """The least distance from the target that shows it all. `across` and `up` are tangents of half the view."""
        sin, cos = math.sin(elevation), math.cos(elevation)
        across, up = across / _MARGIN, up / _MARGIN
        aside = math.dist(self.axis, target[:2])
        # A point is within the top, bottom or sides if the distance is at least (its distance from the axis, z) · this.
        edges = [
            (abs(cos - sin / up), sin + cos / up),
            (abs(cos + sin / up), sin - cos / up),
            (math.hypot(cos, 1 / across), sin),
        ]
        return max(self._reach_along(out, z) + out * aside - z * target[2] for out, z in edges)

    def _reach_along(self, out: float, z: float) -> float:
        """Splits a vector between the stored directions on either side of it, which never gives too little."""
        step = math.pi / (len(self.reach) - 1)
        angle = math.atan2(z, out) + math.pi / 2
        below = min(int(angle / step), len(self.reach) - 2)
        past = angle - below * step
        mixed = self.reach.item(below) * math.sin(step - past) + self.reach.item(below + 1) * math.sin(past)
        return float(mixed) * math.hypot(out, z) / math.sin(step)


def _reaches(points: NDArray[np.float64], axis: NDArray[np.float64]) -> NDArray[np.float64]:
    x, y = points[0] - axis[0], points[1] - axis[1]
    reaches: NDArray[np.float64] = _DIRECTIONS @ np.array([np.sqrt(x * x + y * y), points[2]])
    return reaches
