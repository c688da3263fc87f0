"""A mesh on the device, as the rasteriser reads it."""

from __future__ import annotations

import numpy as np

from clarion.compute import Context
from clarion.geometry import Mesh
from clarion.render._backdrop.corners import shading_corners

_CREASE = 35.0  # in degrees; sharper edges are not smoothed, so that debris keeps its facets


class DeviceMesh:
    """The mesh is centred on its bounding box, and the box's longest side is 1."""

    def __init__(self, ctx: Context, mesh: Mesh) -> None:
        low, high = mesh.bounds.astype("f8")
        corners = ((mesh.vertices - (low + high) / 2) / (high - low).max())[mesh.triangles]
        self.radius = float(np.linalg.norm(corners, axis=2).max())
        self.longest_edge = float(np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max())
        self.arguments = {
            "vertices": ctx.buffer(np.pad(corners.reshape(-1, 3), ((0, 0), (0, 1))).astype("f4")),
            "corners": shading_corners(ctx, mesh, _CREASE),
            "triangles": len(corners),
        }
