"""Turns the objects and images that settings name into plain values: regions, meshes and pictures."""

from __future__ import annotations

from typing import Any

import numpy as np
from mathutils import Matrix

from clarion import ArgumentError

from ..properties.declaring import Table
from ..properties.placement import misreading, unmoved_matrix
from ..properties.references import HAS_GEOMETRY, may_have_mesh
from . import textures
from .shapes import EvaluatedMeshes, Shape, Use
from .transforms import transform


class References:
    """Reads at one frame, and adds to `warnings`. Each `owner` is the name that a message starts with."""

    def __init__(self, depsgraph: Any, meshes: EvaluatedMeshes, warnings: dict[str, None]) -> None:
        self._depsgraph, self._meshes, self._warnings = depsgraph, meshes, warnings

    def resolved(self, owner: str, table: Table) -> Table:
        """A copy of a form's table, with plain values for its region and parameters."""
        table = dict(table)
        if table.get("within"):
            table["within"] = self._region(owner, table["within"])
        if "parameters" in table:
            table["parameters"] = self._parameters(owner, table["parameters"])
        return table

    def matrix(self, obj: Any) -> Any:
        """An object's world matrix, without the motion that a rigid body gives it."""
        if text := misreading(obj):
            self._warnings[f"{obj.name}: {text}."] = None
        return unmoved_matrix(obj.evaluated_get(self._depsgraph))

    def mesh(self, owner: str, obj: Any, use: Use, *, in_world: bool) -> Shape:
        part = self._meshes.part(obj, use) if may_have_mesh(None, obj) else None
        if part is None:
            raise ArgumentError(f"{owner}: {obj.name} must have faces, and must not be a particle system")
        matrix = np.array(self.matrix(obj)) if in_world else None
        return Shape.of([(part, matrix)], may_tint=not use.colored)

    def _region(self, owner: str, table: Table) -> Table:
        """An Empty is as large as it is drawn, and any other object as large as its bounding box."""
        table = dict(table)
        obj = table.pop("object")
        if obj.clarion.role == "system":
            raise ArgumentError(f"{owner}: its region cannot be a particle system")
        evaluated = obj.evaluated_get(self._depsgraph)
        matrix, size = self.matrix(obj), np.full(3, 2 * evaluated.empty_display_size)
        if obj.type in HAS_GEOMETRY:
            corners = np.array(evaluated.bound_box)
            matrix, size = matrix @ Matrix.Translation(corners.mean(axis=0)), np.ptp(corners, axis=0)
        if table["shape"] == "plane":
            size = np.ones(3)
        elif not size.all():
            raise ArgumentError(f"{owner}: its region, {obj.name}, is flat. Set the region's Shape to Plane")
        return table | {"size": tuple(size.tolist()), "transform": transform(matrix)}

    def _parameters(self, owner: str, listed: list[tuple[str, str, Any]]) -> Table:
        found: Table = {}
        for name, kind, value in listed:
            subject = f"{owner}, parameter {name}"
            if name in found:
                self._warnings[f"{owner}: two parameters are called {name}, and only the last counts."] = None
            if value is None:
                raise ArgumentError(f"{subject}: choose its {'image' if kind == 'image' else 'object'}")
            if kind == "image":
                value = textures.read_values(_still(subject, value))
            elif kind == "mesh":
                value = self.mesh(subject, value.original, Use(), in_world=True)
            elif kind == "location":
                value = tuple(self.matrix(value.original).translation)
            elif kind != "number":
                value = tuple(value)
            found[name] = value
        return found


def picture(owner: str, image: Any, *, linear: bool = False) -> textures.Picture:
    return textures.read(_still(owner, image), "repeat", "linear", opaque=image.alpha_mode == "NONE", linear=linear)


def _still(owner: str, image: Any) -> Any:
    image = image.original
    if image.source not in ("FILE", "GENERATED"):
        raise ArgumentError(f"{owner}: {image.name} must be a still image, not a movie, a sequence or tiles")
    if not all(image.size):
        raise ArgumentError(f"{owner}: the image {image.name} is missing")
    return image
