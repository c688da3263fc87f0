"""The normal and colour at each corner of a mesh's triangles."""

from pathlib import Path

import numpy as np

from clarion.compute import Buffer, Context
from clarion.geometry import Mesh
from clarion.geometry.inspection import given_normals, welded
from clarion.types import float4

_GROUP = 64


def shading_corners(ctx: Context, mesh: Mesh, crease: float) -> Buffer:
    """Three float4 for each triangle: a normal that is smooth across gentle edges, and the bytes of a colour in w."""
    indices = mesh.triangles.ravel()
    places = welded(mesh)[1][indices]
    starts = np.concatenate([[0], np.cumsum(np.bincount(places))])
    colors = np.rint(255 * (np.ones((len(mesh.vertices), 4), "f4") if mesh.base_colors is None else mesh.base_colors))
    corners = ctx.empty(len(indices), float4)
    kernel = ctx.program(Path(__file__).with_name("corners.cl")).shade_corners
    kernel.covering(len(indices), _GROUP)(
        len(indices),
        float(np.cos(np.radians(crease))),
        ctx.buffer(mesh.vertices),
        ctx.buffer(colors.astype("u1")),
        *(ctx.buffer(array.astype("u4")) for array in (indices, places, starts, np.argsort(places, kind="stable"))),
        None if (normals := given_normals(mesh)) is None else ctx.buffer(normals),
        corners,
    )
    return corners
