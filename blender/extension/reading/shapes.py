"""Evaluated meshes. Their triangles and colours are read only if a checksum shows that they have changed."""

from __future__ import annotations

import dataclasses
import functools
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.color import to_srgb
from clarion.geometry import Mesh

from . import mesh_colors, vertex_groups
from .arrays import column

WHITE = 1.0, 1.0, 1.0, 1.0


class Use(NamedTuple):
    """What an object's role needs of its meshes."""

    colored: bool = False
    use_material: bool = False
    needs_faces: bool = True
    needs_uv: bool = False
    vertex_group: str = ""


class Part:
    """One of Blender's meshes. If its faces differ in colour or UV, each face corner becomes a vertex of its own."""

    def __init__(self, obj: Any, mesh: Any, use: Use) -> None:
        self._source, self.vertices = mesh, positions(mesh)
        self._corners = column(mesh.attributes[".corner_vert"].data, "value", "i4", 1)[:, 0] if mesh.loops else _NONE
        self.layout_sum = zlib.crc32(self._corners.data, len(self.vertices) + len(mesh.polygons))
        self.coloring = None
        if use.colored:
            self.coloring = mesh_colors.read(obj, mesh, use_material=use.use_material, needs_uv=use.needs_uv)
        self.weights = vertex_groups.read(obj, mesh, use.vertex_group) if use.vertex_group else None
        self.tint = self.coloring.uniform if self.coloring else WHITE
        self._is_split = bool(self.coloring and self.coloring.by_corner and use.needs_faces)
        if self._is_split:
            self.vertices, self.layout_sum = self.vertices[self._corners], self.layout_sum + 1
            self.weights = None if self.weights is None else self.weights[self._corners]

    @classmethod
    def read(cls, obj: Any, mesh: Any, use: Use) -> Part | None:
        """Returns None if the mesh has nothing to emit from or to collide with."""
        return cls(obj, mesh, use) if mesh and (mesh.polygons if use.needs_faces else mesh.vertices) else None

    @functools.cached_property
    def color_sum(self) -> int:
        return self.coloring.checksum() if self.coloring else 0

    @functools.cached_property
    def triangles(self) -> NDArray[np.int32]:
        return column(self._source.loop_triangles, "loops" if self._is_split else "vertices", "i4", 3)

    @functools.cached_property
    def colors_and_uv(self) -> tuple[Any, Any]:
        """Each vertex's sRGB colour and texture coordinates."""
        assert self.coloring
        sizes = column(self._source.polygons, "loop_total", "i4", 1)[:, 0]
        faces, corners = np.repeat(np.arange(len(sizes)), sizes), np.arange(len(self._corners))
        if self._is_split:
            light, uv = self.coloring.at(self._corners, corners, faces)
        else:
            any_corner, any_face = np.zeros((2, len(self.vertices)), int)
            any_corner[self._corners], any_face[self._corners] = corners, faces
            light, uv = self.coloring.at(np.arange(len(self.vertices)), any_corner, any_face)
        return to_srgb(light), uv

    def texture_indices(self, pictures: list[Any]) -> Any:
        """For each triangle, the index of its texture in `pictures`, or -1 if it has none."""
        assert self.coloring
        by_slot = np.full(max(self.coloring.colors) + 1, -1)
        for slot, color in self.coloring.colors.items():
            by_slot[slot] = pictures.index(color.picture) if color.picture else -1
        if self.coloring.slots is None:
            return np.full(len(self.triangles), by_slot[-1])
        return by_slot[self.coloring.slots[column(self._source.loop_triangles, "polygon_index", "i4", 1)[:, 0]]]


_NONE = np.empty(0, "i4")
Placed = tuple[Part, Any]  # a part and its matrix, which is None for the identity


@dataclasses.dataclass(frozen=True)
class Shape:
    """Parts joined as one mesh. Shapes are equal if their checksums are.

    A uniform colour is kept in `tint`, and left out of the mesh. `mesh` works only until Blender evaluates the scene
    again.
    """

    vertex_sum: int
    layout_sum: int  # a checksum of everything except the positions
    vertices: NDArray[np.float32] = dataclasses.field(compare=False, repr=False)
    tint: tuple[float, ...] | None = dataclasses.field(compare=False, repr=False)
    parts: list[tuple[Part, bool]] = dataclasses.field(compare=False, repr=False)  # and whether each is mirrored

    @classmethod
    def of(cls, placed: list[Placed], *, may_tint: bool = True) -> Shape:
        blocks, parts = [], []
        for part, matrix in placed:
            blocks.append(part.vertices if matrix is None else part.vertices @ matrix[:3, :3].T + matrix[:3, 3])
            parts.append((part, matrix is not None and bool(np.linalg.det(matrix[:3, :3]) < 0)))
        vertices = np.concatenate(blocks, dtype="f4") if len(blocks) > 1 else blocks[0].astype("f4", copy=False)
        tints = {part.tint for part, _ in parts}
        tint = tints.pop() if len(tints) == 1 and may_tint else None
        layout = [(part.layout_sum, mirrored, 0 if tint else part.color_sum) for part, mirrored in parts]
        return cls(zlib.crc32(vertices.data), hash(tuple(layout)), vertices, tint, parts)

    @property
    def warnings(self) -> set[str]:
        return {text for part, _ in self.parts if part.coloring for text in part.coloring.warnings}

    @property
    def has_uv(self) -> bool:
        """Whether a mask can be laid on all of it."""
        return all(part.coloring and part.coloring.has_uv for part, _ in self.parts)

    def weights(self) -> vertex_groups.Weights | None:
        """The weights of the vertex group, or None if no part has it. A part that lacks it has none."""
        parts = [part for part, _ in self.parts]
        if all(part.weights is None for part in parts):
            return None
        blocks = [np.zeros(len(part.vertices), "f4") if part.weights is None else part.weights for part in parts]
        values = np.concatenate(blocks)
        return vertex_groups.Weights(zlib.crc32(values.data), values)

    def posed_as(self, other: Shape) -> Shape:
        """A copy with the vertices of `other`, if that is the same mesh in another pose."""
        if other.layout_sum != self.layout_sum:
            return self
        return dataclasses.replace(self, vertex_sum=other.vertex_sum, vertices=other.vertices)

    def mesh(self, before: tuple[Shape, Mesh] | None = None) -> Mesh:
        """Makes the engine's mesh.

        If it has only deformed since `before`, it keeps those triangles, as Blender may split a bent quad differently.
        """
        if before and before[0].layout_sum == self.layout_sum:
            return before[1].with_vertices(self.vertices)
        parts = [part for part, _ in self.parts]
        starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
        wound = [part.triangles[:, ::-1] if mirrored else part.triangles for part, mirrored in self.parts]
        triangles = np.concatenate([rows + start for rows, start in zip(wound, starts, strict=False)])
        if self.tint:
            return Mesh(self.vertices, triangles)
        colors, uv = map(np.concatenate, zip(*(part.colors_and_uv for part in parts), strict=True))
        shown = (color.picture for part in parts if part.coloring for color in part.coloring.colors.values())
        pictures = list(dict.fromkeys(filter(None, shown)))
        if not pictures:
            return Mesh(self.vertices, triangles, colors, uv=uv if self.has_uv else None)
        indices = np.concatenate([part.texture_indices(pictures) for part in parts])
        textures = [picture.texture for picture in pictures]
        order = np.argsort(indices, kind="stable")  # as an exported file has them
        return Mesh(self.vertices, triangles[order], colors, uv=uv, textures=textures, texture_indices=indices[order])


class EvaluatedMeshes:
    """Reads objects' meshes at one frame. Each is made once, as `to_mesh` frees the one that it made before."""

    def __init__(self, depsgraph: Any) -> None:
        self._depsgraph = depsgraph
        self._meshes: dict[Any, Any] = {}

    def part(self, obj: Any, use: Use) -> Part | None:
        evaluated = obj.evaluated_get(self._depsgraph)
        if obj not in self._meshes:
            self._meshes[obj] = evaluated.to_mesh()
        return Part.read(evaluated, self._meshes[obj], use)


def positions(mesh: Any) -> NDArray[np.float32]:
    if not mesh.vertices:
        return np.empty((0, 3), "f4")
    return column(mesh.attributes["position"].data, "vector", "f4", 3)
