"""Rigid bodies as USD prims. A body's shape is in the index, and its transform is in each frame's clip."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from clarion.color import to_linear
from clarion.geometry import Mesh
from clarion.particles import BoxCollider, MeshCollider, SphereCollider, System
from clarion.particles.inspection import body_colors, body_poses
from clarion.particles.placement import Matrix

TRANSFORM = "xformOp:transform"


class BodyPose(NamedTuple):
    """A rigid body in one frame."""

    name: str
    shape: Mesh | str  # or the name of a USD type, whose prim reaches from -1 to 1
    colors: Any  # sRGB, in one row or one for each vertex
    matrix: Matrix


def read_bodies(systems: Iterable[System]) -> list[BodyPose]:
    """Returns each body once. It is named for the first system that lists it, and for its place in that list."""
    systems = list(systems)
    poses, bodies = body_poses(systems), []
    for index, system in enumerate(systems):
        for place, collider in enumerate(system.colliders):
            if (matrix := poses.pop(collider, None)) is None:
                continue
            shape: Mesh | str
            if isinstance(collider, MeshCollider):
                shape = collider.mesh
            elif isinstance(collider, BoxCollider):
                shape, matrix = "Cube", matrix * np.append(np.divide(collider.size, 2), 1)
            else:
                assert isinstance(collider, SphereCollider)
                shape, matrix = "Sphere", matrix * np.append(np.full(3, collider.radius), 1)
            bodies.append(BodyPose(f"system{index}_body{place}", shape, body_colors(collider), matrix))
    return bodies


def define_body(stage: Any, path: str, body: BodyPose) -> None:
    from pxr import UsdGeom, Vt

    if isinstance(body.shape, Mesh):
        prim, triangles = UsdGeom.Mesh.Define(stage, path), body.shape.triangles
        prim.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(body.shape.vertices))
        prim.CreateExtentAttr(Vt.Vec3fArray.FromNumpy(body.shape.bounds))
        prim.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(triangles), 3, "i4")))
        prim.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(triangles.astype("i4").ravel()))
        prim.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    else:
        prim = getattr(UsdGeom, body.shape).Define(stage, path)
    prim.CreateXformOpOrderAttr([TRANSFORM])
    colors = prim.CreateDisplayColorPrimvar(UsdGeom.Tokens.vertex if len(body.colors) > 1 else UsdGeom.Tokens.constant)
    colors.Set(Vt.Vec3fArray.FromNumpy(np.ascontiguousarray(to_linear(body.colors)[:, :3], "f4")))
