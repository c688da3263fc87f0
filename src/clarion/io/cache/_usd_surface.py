"""A liquid's surface as a USD `Mesh` whose topology changes in each frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.color import to_linear
from clarion.geometry import Mesh
from clarion.io.cache._surfaces import Surface

FACES = "faceVertexIndices"
TYPES = {"faceVertexCounts": "int[]", FACES: "int[]", "normals": "normal3f[]"}


def mesh_values(mesh: Mesh | None, time_scale: float) -> dict[str, NDArray[Any]]:
    surface = Surface.joined([mesh])
    return {
        "points": surface.vertices,
        "faceVertexCounts": np.full(len(surface.triangles), 3, "i4"),
        FACES: surface.triangles.view("i4").ravel(),
        "normals": surface.normals,
        "velocities": surface.velocities * np.float32(time_scale),  # per second of playback, as motion blur expects
        "extent": np.zeros((2, 3), "f4") if mesh is None else mesh.bounds,
        "primvars:displayColor": to_linear(surface.colors)[:, :3].astype("f4"),
        "primvars:displayOpacity": surface.colors[:, 3],
    }


def define_mesh(stage: Any, path: str) -> Any:
    from pxr import UsdGeom

    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)  # or a renderer would ignore the normals
    mesh.SetNormalsInterpolation(UsdGeom.Tokens.vertex)
    return mesh
