"""A collider's mesh on the device, with its BVH and the data for smooth normals."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from clarion.compute import Context
from clarion.geometry import BVH, Mesh
from clarion.geometry.inspection import welded

_GROUP = 64


class ShadedMesh:
    """`buffers` are the fields of a `MeshBuffers` in backdrop_shapes.cl."""

    def __init__(self, ctx: Context, mesh: Mesh, has_colors: bool) -> None:
        self._mesh, self._bvh, self._has_colors = mesh, BVH(ctx, mesh), has_colors
        places, place_of = welded(mesh)
        self._normal_tensors = ctx.empty((len(places), 6), "i4")
        rows = [place_of.astype("u4")]
        if has_colors:  # they share the buffer, as a kernel's arguments are few
            rows.append(np.rint(np.asarray(mesh.colors) * 255).astype("u1").view("u4")[:, 0])
        corners = ctx.buffer(np.concatenate([each[mesh.triangles] for each in rows]))
        count = len(mesh.triangles)
        kernel = ctx.program(Path(__file__).with_name("normal_tensors.cl"))["add_normal_tensors"]
        launch = kernel.covering(count, _GROUP)
        self._add_normal_tensors = launch.bind(triangles=self._bvh.triangles, count=count, corners=corners)
        self._update_normals()
        self.buffers = {"nodes": self._bvh.nodes, "triangles": self._bvh.triangles}
        self.buffers |= {"corners": corners, "normal_tensors": self._normal_tensors}

    @classmethod
    def updated(cls, ctx: Context, mesh: Mesh, last: ShadedMesh | None, has_colors: bool) -> ShadedMesh:
        """Returns `last`, refitted if the mesh has only deformed. Otherwise it builds a new one."""
        if last is None or mesh.triangles is not last._mesh.triangles or len(mesh.vertices) != len(last._mesh.vertices):
            return cls(ctx, mesh, has_colors)
        if has_colors != last._has_colors:
            return cls(ctx, mesh, has_colors)
        if mesh is not last._mesh:
            last._mesh = mesh
            last._bvh.refit(mesh.vertices)
            last._update_normals()
        return last

    def _update_normals(self) -> None:
        self._normal_tensors.fill(0)
        self._add_normal_tensors(normal_tensors=self._normal_tensors)
