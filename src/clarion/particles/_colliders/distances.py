"""Signed distances to the shapes of colliders and fills, on the host, in world metres under any transform."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarion.geometry import BVH, Mesh
from clarion.particles._colliders.colliders import BoxCollider, PlaneCollider, SphereCollider
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.particles._emitters.emitters import BallEmitter, BoxEmitter
from clarion.particles._emitters.table_emitters import MeshEmitter
from clarion.particles.placement import Matrix, Placed

if TYPE_CHECKING:
    from clarion import Context

Floats = NDArray[np.float64]
# Takes points and a search radius, `reach`. A distance is negative inside. Beyond `reach`, only its sign is exact.
Distance = Callable[[Floats, float], Floats]


def signed_distance(ctx: Context, record: Placed, pose: Matrix | None = None) -> Distance:
    """`pose` is where the record is, if that is not its own `transform`."""
    pose = record.transform if pose is None else pose
    linear, origin = pose[:3, :3], pose[:3, 3]
    measure: Distance
    if isinstance(record, PlaneCollider):
        measure = partial(_to_plane, np.linalg.solve(linear.T, record.normal).astype("f8"))
    elif isinstance(record, BoxCollider | BoxEmitter):
        measure = partial(_to_box, linear * np.divide(record.size, 2))
    elif isinstance(record, SphereCollider | BallEmitter):
        measure = partial(_to_ellipsoid, linear * record.radius)
    else:
        assert isinstance(record, MeshCollider | MeshEmitter)
        tree = BVH(ctx, Mesh(record.mesh.vertices @ linear.T, record.mesh.triangles))
        measure = partial(_to_mesh, tree, record.mesh.closed)
    return lambda points, reach: measure(points - origin, reach)


def _to_plane(normal: Floats, points: Floats, reach: float) -> Floats:
    return np.asarray(points @ (normal / np.linalg.norm(normal)))


def _to_box(half_sides: Matrix, points: Floats, reach: float) -> Floats:
    """The columns of `half_sides` run from the centre to three faces. They need not be square to each other."""
    inverse = np.linalg.inv(half_sides)
    own, per_metre = points @ inverse.T, np.linalg.norm(inverse, axis=1)
    distances: Floats = ((np.abs(own) - 1) / per_metre).max(axis=1)  # exact inside, and over a face
    near = (distances > 0) & (distances < reach)
    own, nearest = own[near], np.full(near.sum(), np.inf)
    metric = half_sides.T @ half_sides
    for axis in range(3):
        beyond = own[:, axis] - np.copysign(1, own[:, axis])
        foot = own - np.outer(beyond / per_metre[axis] ** 2, inverse @ inverse[axis])
        candidates = [foot]
        for signs in (-1, -1), (-1, 1), (1, -1), (1, 1):  # the edges along this axis
            middle = np.insert(np.array(signs, "f8"), axis, 0)
            candidates.append(middle + np.outer((own - middle) @ metric[axis] / metric[axis, axis], np.eye(3)[axis]))
        for candidate in candidates:
            nearest = np.minimum(nearest, np.linalg.norm((own - candidate.clip(-1, 1)) @ half_sides.T, axis=1))
    distances[near] = nearest
    return distances


def _to_ellipsoid(shape: Matrix, points: Floats, reach: float) -> Floats:
    """`shape` maps the unit ball onto it. The nearest point follows from its Lagrange multiplier, by bisection."""
    axes, radii, _ = np.linalg.svd(shape)
    points, least = np.abs(points @ axes), radii[2]
    distances: Floats = (np.linalg.norm(points / radii, axis=1) - 1) * least  # never too great, and exact for a ball
    near = np.abs(distances) < reach
    if radii[0] > least * (1 + 1e-9) and near.any():
        points, excess = np.maximum(points[near], 1e-9 * least), radii**2 - least**2
        low, high = least * points[:, 2], np.linalg.norm(points * radii, axis=1)
        for _ in range(40):
            middle = np.sqrt(low * high)
            outside = np.linalg.norm(points * radii / (excess + middle[:, None]), axis=1) > 1
            low, high = np.where(outside, middle, low), np.where(outside, high, middle)
        distances[near] = (low - least**2) * np.linalg.norm(points / (excess + low[:, None]), axis=1)
    return distances


def _to_mesh(tree: BVH, closed: bool, points: Floats, reach: float) -> Floats:
    """An open mesh has no inside."""
    distances: Floats = tree.closest(points, reach).distance.astype("f8") if reach else np.ones(len(points))
    return np.where(tree.contains(points), -distances, distances) if closed else distances
