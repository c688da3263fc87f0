"""The mesh or the cloud of points in a PLY file."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.geometry._formats.ply_elements import Element, read_elements
from clarion.geometry._formats.source import Source
from clarion.geometry._model import Model, Part
from clarion.geometry._polygons import triangulate
from clarion.geometry._shape import Material, Shape, check_indices, point_shape, triangle_shape
from clarion.geometry._texture import Texture

_UV_NAMES = ("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t")


def read(source: Source) -> Model:
    elements, texture_files = read_elements(source.path)
    vertex = elements.get("vertex", Element("vertex", 0))
    if (positions := vertex.columns("x", "y", "z")) is None:
        raise ValueError("it has no vertices with x, y and z")
    finite = np.isfinite(positions).all(axis=1)  # The others may have NaN for a colour too.
    if (colors := vertex.colors(finite)) is not None:
        colors = colors[np.maximum(np.cumsum(finite) - 1, 0)] if len(colors) else None
    uv = next((rows for names in _UV_NAMES if (rows := vertex.columns(*names)) is not None), None)

    face = elements["face"] if "face" in elements and elements["face"].count else _faces_of_strips(elements)
    name = next((name for name in ("vertex_indices", "vertex_index") if name in face.lengths), None)
    if name is None:
        raise ValueError("its faces have no list named vertex_indices")
    corners = check_indices(face.values[name], vertex.count)
    places, faces = triangulate(positions, corners, face.lengths[name])
    if not len(places):
        return Model([Part(point_shape(positions, colors))])

    triangles = corners[places]
    corner_colors = None if colors is None else colors[triangles.ravel()]
    if colors is None and (face_colors := face.colors()) is not None:
        corner_colors = face_colors[np.repeat(faces, 3)]
    corner_uv = None if uv is None else uv[triangles.ravel()]
    if "texcoord" in face.lengths:  # MeshLab's, with an empty list for a face that has no texture
        corner_uv = np.zeros((len(corners), 2))
        corner_uv[np.repeat(face.lengths["texcoord"] > 0, face.lengths[name])] = face.values["texcoord"].reshape(-1, 2)
        corner_uv = corner_uv[places.ravel()]

    pictures = [source.picture(file) for file in texture_files]
    materials = [*(Material(texture=None if each is None else Texture(each)) for each in pictures), Material()]
    chosen = face.values.get("texnumber", np.zeros(face.count)).astype(np.int64)
    chosen[(chosen < 0) | (chosen > len(pictures))] = len(pictures)
    if "texcoord" in face.lengths:
        chosen[face.lengths["texcoord"] == 0] = len(pictures)
    shape = triangle_shape(positions, triangles, corner_colors, corner_uv, materials, chosen[faces])
    return Model([Part(_with_loose_vertices(shape, positions, colors, uv))])


def _faces_of_strips(elements: dict[str, Element]) -> Element:
    """Triangles from triangle strips with -1 between them, as the Stanford scans store them."""
    strips = elements.get("tristrips")
    indices = np.zeros(0, np.int64)
    if strips is not None:
        ends = np.cumsum(strips.lengths["vertex_indices"])
        indices = np.insert(strips.values["vertex_indices"].astype(np.int64), ends, -1)
    places = np.arange(len(indices))
    odd = (places - np.maximum.accumulate(np.where(indices < 0, places + 1, 0)))[:-2] % 2 == 1
    triangles = np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    triangles[odd] = triangles[odd][:, [1, 0, 2]]
    triangles = triangles[(triangles >= 0).all(axis=1)]
    count = len(triangles)
    return Element("face", count, [], {"vertex_indices": triangles.ravel()}, {"vertex_indices": np.full(count, 3)})


def _with_loose_vertices(
    shape: Shape, positions: NDArray[Any], colors: NDArray[Any] | None, uv: NDArray[Any] | None
) -> Shape:
    """Puts back the vertices that no face uses, in their places, so that indices into the file still hold."""
    is_loose = np.isfinite(positions).all(axis=1)
    is_loose[shape.origins] = False
    loose = np.flatnonzero(is_loose)
    places = np.searchsorted(shape.origins, loose)

    def merged(rows: NDArray[Any] | None, given: NDArray[Any] | None, default: int) -> Any:
        return None if rows is None else np.insert(rows, places, default if given is None else given[loose], axis=0)

    return dataclasses.replace(
        shape,
        vertices=merged(shape.vertices, positions, 0),
        triangles=shape.triangles + np.searchsorted(loose, shape.origins)[shape.triangles],
        origins=np.insert(shape.origins, places, loose),
        colors=merged(shape.colors, colors, 1),
        uv=merged(shape.uv, uv, 0),
    )
