"""The normal and colour at each corner of a mesh's triangles."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer, Context
from clarion.geometry import Mesh
from clarion.types import float4

from ._launches import over_items

_GROUP = 64


def welded(mesh: Mesh) -> tuple[int, NDArray[np.intp]]:
    """How many different places its vertices have, and the number of each one's. Files repeat vertices at seams."""
    # Adding zero gives -0.0 the bytes of 0.0.
    places, place_of = np.unique((mesh.vertices + np.float32(0)).view("V12").ravel(), return_inverse=True)
    return len(places), place_of.ravel()


def shading_corners(ctx: Context, mesh: Mesh, crease: float) -> Buffer:
    """Three float4 for each triangle: a normal that is smooth across gentle edges, and the bytes of a colour in w."""
    indices = mesh.triangles.ravel()
    places = welded(mesh)[1][indices]
    starts = np.concatenate([[0], np.cumsum(np.bincount(places))])
    colors = np.rint(255 * (np.ones((len(mesh.vertices), 4), "f4") if mesh.colors is None else mesh.colors))
    corners = ctx.empty(len(indices), float4)
    kernel = ctx.program(Path(__file__).with_name("corners.cl")).shade_corners
    over_items(kernel, len(indices), _GROUP)(
        len(indices),
        float(np.cos(np.radians(crease))),
        ctx.buffer(mesh.vertices),
        ctx.buffer(colors.astype("u1")),
        *(ctx.buffer(array.astype("u4")) for array in (indices, places, starts, np.argsort(places, kind="stable"))),
        corners,
    )
    return corners
