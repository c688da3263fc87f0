"""The volume, the centre and the second moments of a shape of even density."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from clarion.particles._bodies.hull import Floats, Hull


class Moments(NamedTuple):
    volume: float
    centre: Floats
    covariance: Floats  # the mean of r r^T over the volume, with r from the centre

    @classmethod
    def of_box(cls, size: Floats) -> Moments:
        return cls(float(size.prod()), np.zeros(3), np.diag(size**2 / 12))

    @classmethod
    def of_ball(cls, radius: float) -> Moments:
        return cls(4 / 3 * math.pi * radius**3, np.zeros(3), np.eye(3) * radius**2 / 5)

    @classmethod
    def of_hull(cls, hull: Hull, vertices: Floats) -> Moments:
        """Sums the tetrahedra from each triangle to its apex (Blow and Binstock 2004)."""
        origin = vertices.mean(axis=0)
        corners = np.concatenate([vertices[hull.triangles], hull.apexes[:, None]], axis=1) - origin
        volumes = np.linalg.det(corners[:, :3] - corners[:, 3:]) / 6
        if not (volume := float(volumes.sum())) > 0:
            return cls(0.0, origin, np.zeros((3, 3)))
        sums = corners.sum(axis=1)
        centre = volumes @ sums / (4 * volume)
        products = np.einsum("t,tci,tcj->ij", volumes, corners, corners) + (sums.T * volumes) @ sums
        return cls(volume, origin + centre, products / (20 * volume) - np.outer(centre, centre))
