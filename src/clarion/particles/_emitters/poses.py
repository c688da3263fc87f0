"""Sampling tables for one shape of an emitter's mesh, under one scale and shear."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.geometry import Mesh
from clarion.particles.placement import Matrix

Metric = tuple[float, ...]


class Pose(NamedTuple):
    """The arrays of a `MeshPose` in mesh_births.cl."""

    bounds: NDArray[np.uint32]  # the cumulative distribution of births over triangles or vertices
    vertices: NDArray[np.float32]
    normals: NDArray[np.float32] | None  # only if births are at vertices
    reach: NDArray[np.float32]  # the largest absolute value of each coordinate


def running_shares(weights: NDArray[Any]) -> NDArray[np.uint32]:
    """The cumulative distribution, from 0 to 2^32 - 1, for a binary search."""
    totals = np.cumsum(weights, dtype="f8")
    return np.asarray(totals / totals[-1] * (2**32 - 1), "u4")


def metric_of(transform: Matrix) -> Metric:
    """The metric tensor, which says how a transform stretches. It is rounded, so that turning does not change it."""
    products = (transform[:3, :3].T @ transform[:3, :3]).ravel().tolist()
    size = max(products)
    return tuple(round(product / size * 2**36) / 2**36 for product in products)


def triangle_areas(columns: NDArray[np.float64], triangles: NDArray[np.uint32], metric: Metric) -> NDArray[np.float64]:
    """Returns numbers in proportion to the triangles' areas in the world. `columns` has a row for each axis."""
    first, second, third = (columns.take(corner, axis=1) for corner in triangles.T)
    second -= first
    third -= first
    (a, b, c), (d, e, f) = second, third
    normals = np.array([b * f - c * e, c * d - a * f, a * e - b * d])
    if metric != UNSTRETCHED:
        normals = np.linalg.inv(_stretch(metric)) @ normals
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", normals, normals)))


def surface_pose(mesh: Mesh, metric: Metric, mask: NDArray[Any] | None) -> Pose:
    """Each triangle gets births in proportion to its area in the world, times its weight in the mask."""
    columns = np.array(mesh.vertices.T, "f8", order="C")
    areas = triangle_areas(columns, mesh.triangles, metric)
    if not areas.any():
        raise ArgumentError('MeshEmitter.mesh: its triangles have no area; use sample="vertices"')
    if mask is not None:
        areas = areas * mask if (areas * mask).any() else mask
    return Pose(running_shares(areas), mesh.vertices, None, np.abs(columns).max(axis=1).astype("f4"))


def vertex_pose(mesh: Mesh, metric: Metric, mask: NDArray[Any] | None) -> Pose:
    """Each distinct position gets an equal share of births. STL, for one, repeats a vertex for each face."""
    order = np.lexsort(mesh.vertices.T)
    weights = np.ones(len(order))
    weights[order[1:]] = np.diff(mesh.vertices[order], axis=0).any(axis=1)
    if mask is not None:  # the copies of a vertex may have different weights, so they split its share
        places = np.cumsum(weights[order], dtype="i8")
        weights[order] = mask[order] / np.bincount(places)[places]
    if metric == UNSTRETCHED:
        normals = mesh.vertex_normals
    else:  # a stretch changes the angles that weigh a normal; the kernel's transform undoes the last product
        stretch = _stretch(metric)
        stretched = mesh.with_vertices(mesh.vertices @ stretch).vertex_normals @ stretch
        normals = (stretched / np.linalg.norm(stretched, axis=1, keepdims=True)).astype("f4")
    return Pose(running_shares(weights), mesh.vertices, normals, np.abs(mesh.bounds).max(axis=0))


def _stretch(metric: Metric) -> Matrix:
    """The symmetric matrix that has this metric. It is kept from flattening space, which rounding could make it do."""
    squares, axes = np.linalg.eigh(np.reshape(metric, (3, 3)))
    stretch: Matrix = axes * np.sqrt(np.maximum(squares, 2.0**-40)) @ axes.T
    return stretch


UNSTRETCHED = metric_of(np.eye(4))
