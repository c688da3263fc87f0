"""What bodies need to know of a finite collider's shape, in its own space."""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarion.geometry import BVH, Mesh
from clarion.particles._bodies.hull import Floats, Hull
from clarion.particles._bodies.mass import Moments
from clarion.particles._colliders.colliders import BoxCollider, FiniteCollider, SphereCollider
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.particles.placement import same_topology

if TYPE_CHECKING:
    from clarion import Context

_CORNER_DIRECTIONS, _EDGE_POINTS, _FACE_POINTS = 320, 384, 320
_DEPTH = 0.4  # of the thickness under a point, at which its anchor lies
CLOSED, SHEET, RIM = 0, 1, 2  # what a point lies on, as in contacts.cl


class Shape:
    """It is made again when the collider's size or mesh changes. Nothing is worked out until it is needed."""

    def __init__(self, ctx: Context, record: FiniteCollider, earlier: Shape | None) -> None:
        self._context, self.key, self._is_body = ctx, shape_key(record), record.density is not None
        self.extent = np.asarray(record._extent(), "f8")
        self._radius = record.radius if isinstance(record, SphereCollider) else None
        self._is_box, self._is_container = isinstance(record, BoxCollider), getattr(record, "inside", False)
        self._given = record.mesh if isinstance(record, MeshCollider) else None
        before = None if self._is_body or earlier is None else earlier._given
        if earlier and before and self._given and same_topology(self._given, before):
            # Sampling a large mesh is slow, so one that deforms keeps its samples.
            self._samples, self.is_closed = earlier._samples, earlier.is_closed

    @cached_property
    def is_closed(self) -> bool:
        return self._given is None or self._given.closed

    @cached_property
    def moments(self) -> Moments:
        if self._radius:
            return Moments.of_ball(self._radius)
        if self._is_box:
            return Moments.of_box(self.extent[1] - self.extent[0])
        return Moments.of_hull(self._hull, self._mesh.vertices.astype("f8"))

    @cached_property
    def points(self) -> NDArray[np.float32]:
        """The points at which contacts are sought. A row is a position, a depth, an outward normal and a kind.

        A body's point has its anchor at that depth, within the body. A wall between the two has been crossed.
        """
        depths: Floats | float
        if self._radius:
            normals = spread_directions(_CORNER_DIRECTIONS + _EDGE_POINTS)
            positions, depths, kinds = normals * self._radius, self._radius * _DEPTH, np.full(len(normals), CLOSED)
        else:
            corners, weights, normals, is_rim = self._samples
            vertices = self._mesh.vertices[corners].astype("f8")
            positions = np.einsum("pc,pck->pk", weights, vertices)
            normals = np.einsum("pa,pak->pk", normals, _frames(vertices))
            is_solid = self.is_closed and not self._is_container
            kinds = np.where(is_rim, RIM, CLOSED if is_solid else SHEET)
            depths = self._depths(positions, normals) if is_solid and self._is_body else 0.0
        return np.column_stack([positions, np.broadcast_to(depths, len(kinds)), normals, kinds]).astype("f4")

    @cached_property
    def _mesh(self) -> Mesh:
        if self._given is not None:
            return self._given
        cube = Mesh.primitive("cube")
        return cube.with_vertices(cube.vertices * (self.extent[1] - self.extent[0]))

    @cached_property
    def _hull(self) -> Hull:
        return Hull.of(self._mesh)

    @cached_property
    def _samples(self) -> tuple[NDArray[np.intp], Floats, Floats, NDArray[np.bool_]]:
        """Each point's triangle and weights, its normal in that triangle's frame, and whether it is on an open edge.

        The points are the outermost vertices, and others spread along the sharp edges and over the faces.
        """
        triangles, neighbours, _ = self._hull
        if not len(triangles):
            return triangles, np.empty((0, 3)), np.empty((0, 3)), np.empty(0, bool)
        corners = self._mesh.vertices[triangles].astype("f8")
        areas = _areas(corners)
        normals = _unit(areas)
        bends = np.where(neighbours < 0, 2, np.linalg.norm(normals[:, None] - normals[neighbours], axis=2))
        lengths = np.linalg.norm(np.roll(corners, -1, axis=1) - corners, axis=2)
        is_first = neighbours < np.arange(len(triangles))[:, None]
        edges, along = _spread((lengths * bends * is_first).ravel(), _EDGE_POINTS)
        faces, inward = _spread(np.linalg.norm(areas, axis=1), _FACE_POINTS)
        inward, across = np.sqrt(inward), np.arange(_FACE_POINTS) * (math.sqrt(5) - 1) / 2 % 1
        used, firsts = np.unique(triangles, return_index=True)
        points = self._mesh.vertices[used]
        outermost = firsts[np.unique([(points @ each).argmax() for each in spread_directions(_CORNER_DIRECTIONS)])]

        own = np.concatenate([outermost // 3, edges // 3, faces])
        weights = np.concatenate([
            np.eye(3)[outermost % 3],
            np.eye(3)[edges % 3] * (1 - along[:, None]) + np.eye(3)[(edges + 1) % 3] * along[:, None],
            np.column_stack([1 - inward, inward * (1 - across), inward * across]),
        ])  # fmt: skip
        tips, other = triangles.ravel()[outermost], neighbours.ravel()[edges]
        at_edges = _unit(normals[edges // 3] + normals[other] * (other >= 0)[:, None])
        outward = np.concatenate([Mesh(self._mesh.vertices, triangles).vertex_normals[tips], at_edges, normals[faces]])
        is_rim = np.concatenate([np.full(len(tips), not self.is_closed), other < 0, np.zeros(len(faces), bool)])
        return triangles[own], weights, np.einsum("pk,pak->pa", outward, _frames(corners[own])), is_rim

    def _depths(self, positions: Floats, normals: Floats) -> Floats:
        skin = 1e-4 * float(np.linalg.norm(self.extent[1] - self.extent[0]))
        thickness = BVH(self._context, self._mesh).rays(positions - skin * normals, -normals).t
        return np.where(np.isfinite(thickness), _DEPTH * thickness, 0)


def shape_key(record: FiniteCollider) -> Hashable:
    """Returns all that a `Shape` depends on."""
    return record.density is None, *(getattr(record, name, None) for name in ("size", "radius", "mesh", "inside"))


def spread_directions(count: int) -> Floats:
    """Returns the unit vectors of a Fibonacci lattice."""
    heights, angles = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * math.pi * (3 - math.sqrt(5))
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


def _spread(weights: Floats, count: int) -> tuple[NDArray[np.intp], Floats]:
    """Lays the weights end to end. Returns which one each of `count` even marks falls in, and how far along it."""
    ends = np.cumsum(weights + 1e-30)
    marks = (np.arange(count) + 0.5) / count * ends[-1]
    which = np.searchsorted(ends, marks)
    return which, np.clip(1 - (ends[which] - marks) / (weights[which] + 1e-30), 0, 1)


def _areas(corners: Floats) -> Floats:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _frames(corners: Floats) -> Floats:
    """Returns three unit vectors for each triangle: along its first edge, across that, and its normal."""
    along, normal = _unit(corners[:, 1] - corners[:, 0]), _unit(_areas(corners))
    return np.stack([along, np.cross(normal, along), normal], axis=1)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300))
