"""A collider's mesh on the device, with what it takes to shade it smoothly."""

from __future__ import annotations

from pathlib import Path

from clarion.compute import Context
from clarion.geometry import BVH, Mesh
from clarion.geometry._points import over
from clarion.geometry.inspection import welded

_GROUP = 64


class ShadedMesh:
    """`buffers` are the fields of a `Surface` in backdrop_shapes.cl."""

    def __init__(self, ctx: Context, mesh: Mesh) -> None:
        self._mesh, self._bvh = mesh, BVH(ctx, mesh)
        places, place_of = welded(mesh)
        self._facings = ctx.empty((len(places), 6), "i4")
        corners = ctx.buffer(place_of.astype("u4")[mesh.triangles])
        count = len(mesh.triangles)
        kernel = ctx.program(Path(__file__).with_name("facings.cl"))["add_facings"]
        launch = over(kernel, count, _GROUP)
        self._add_facings = launch.bind(triangles=self._bvh.triangles, count=count, corners=corners)
        self._smooth()
        self.buffers = {"nodes": self._bvh.nodes, "triangles": self._bvh.triangles}
        self.buffers |= {"corners": corners, "facings": self._facings}

    @classmethod
    def following(cls, ctx: Context, mesh: Mesh, last: ShadedMesh | None) -> ShadedMesh:
        """`last`, refitted if the mesh has only deformed; or else a new one."""
        if last is None or mesh.triangles is not last._mesh.triangles or len(mesh.vertices) != len(last._mesh.vertices):
            return cls(ctx, mesh)
        if mesh is not last._mesh:
            last._mesh = mesh
            last._bvh.refit(mesh.vertices)
            last._smooth()
        return last

    def _smooth(self) -> None:
        self._facings.fill(0)
        self._add_facings(facings=self._facings)
