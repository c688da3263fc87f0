"""The primitives of a glTF mesh, as shapes with their morph targets and joint weights."""

import dataclasses
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.color import to_srgb
from clarion.geometry._formats import gltf_schema as schema
from clarion.geometry._formats.gltf_file import GltfFile, extension
from clarion.geometry._formats.gltf_materials import GltfMaterials
from clarion.geometry._shape import Shape, check_indices, point_shape, triangle_shape

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_DRACO = "KHR_draco_mesh_compression"


@dataclasses.dataclass(frozen=True)
class Deformable:
    """`joints` and `weights` have a row for each of the shape's vertices, and no columns if it is not skinned."""

    shape: Shape
    morphs: list[NDArray[Any]]
    joints: NDArray[np.int64]
    weights: NDArray[np.float64]


def sharing_vertices(mesh: schema.Mesh) -> list[list[schema.Primitive]]:
    """The primitives, in runs that differ only in their triangles and materials."""

    def key(primitive: schema.Primitive) -> object:
        return (
            primitive.attributes,
            primitive.targets,
            primitive.mode >= _TRIANGLES,
            _DRACO in primitive.extensions and id(primitive),
        )

    placed = [primitive for primitive in mesh.primitives if primitive.attributes.get("POSITION") is not None]
    return [list(run) for _, run in itertools.groupby(placed, key)]


def claimed_size(file: GltfFile, run: list[schema.Primitive]) -> tuple[int, int]:
    """The most vertices and triangles that a run can have, known before any array is read."""
    stored = file.count(run[0].attributes["POSITION"] or 0)
    counts = [stored if each.indices is None else file.count(each.indices) for each in run]
    if run[0].mode < _TRIANGLES:
        return stored, 0
    triangles = (count // 3 if each.mode == _TRIANGLES else count for each, count in zip(run, counts, strict=True))
    return min(stored, sum(counts)), sum(triangles)


def read_run(file: GltfFile, materials: GltfMaterials, run: list[schema.Primitive]) -> Deformable:
    first, decoded, decoded_indices = run[0], dict[str, NDArray[Any]](), None
    if compressed := extension(first, _DRACO, schema.Draco):
        decoded, decoded_indices = file.draco(compressed)
    positions = file.array(first.attributes["POSITION"] or 0, 3, decoded=decoded.get("POSITION"))

    def attribute(name: str, *widths: int, among: dict[str, int | None] = first.attributes) -> NDArray[Any] | None:
        if (index := among.get(name)) is None:
            return None
        rows = file.array(index, *widths, decoded=decoded.get(name) if among is first.attributes else None)
        if len(rows) != len(positions):
            raise ValueError(f"a primitive has {len(positions):,} vertices, but {len(rows):,} rows of {name}")
        return rows

    light = attribute("COLOR_0", 3, 4)
    if light is not None:
        light = light / np.iinfo(light.dtype).max if light.dtype.kind in "iu" else light
        light = np.column_stack([light, np.ones(len(light))])[:, :4]
    looks = [materials.get(each.material) for each in run]
    indices = [
        _indices(file, each, len(positions))
        if decoded_indices is None
        else check_indices(decoded_indices, len(positions))
        for each in run
    ]
    if first.mode < _TRIANGLES:  # The ends of lines count as points.
        used = np.unique(np.concatenate(indices))
        tint = np.array(looks[0].material.color)
        colors = None if light is None and tint.min() == 1 else np.tile(tint, (len(used), 1))
        if colors is not None:
            colors = to_srgb(colors if light is None else colors * light[used])
        shape = dataclasses.replace(point_shape(positions[used], colors), origins=used)
    else:
        blocks = [
            _triangles(_TRIANGLES if compressed else each.mode, own) for each, own in zip(run, indices, strict=True)
        ]
        chosen = np.repeat(np.arange(len(run)), [len(block) for block in blocks])
        triangles, colors, uv = np.concatenate(blocks), None, None
        if light is not None:
            colors = to_srgb(light).astype(np.float32)[triangles.ravel()]
            colors[np.repeat(np.array([look.opaque for look in looks])[chosen], 3), 3] = 1
        for uv_set in {look.uv_set for look in looks}:
            if (rows := attribute(f"TEXCOORD_{uv_set}", 2)) is not None:
                uv = np.zeros((len(triangles), 3, 2)) if uv is None else uv
                own = np.array([look.uv_set == uv_set for look in looks])[chosen]
                uv[own] = rows[triangles[own]]
        if uv is None and any(look.material.texture for look in looks):
            file.source.warn("a texture is left out, as its primitive has no texture coordinates")
        corner_uv = None if uv is None else uv.reshape(-1, 2)
        shape = triangle_shape(positions, triangles, colors, corner_uv, [look.material for look in looks], chosen)

    offsets = [attribute("POSITION", 3, among=target) for target in first.targets]
    morphs = [np.zeros(3) if rows is None else rows[shape.origins] for rows in offsets]
    joints, weights = [np.zeros((len(positions), 0), np.int64)], [np.zeros((len(positions), 0))]
    for number in itertools.count():
        more_joints, more_weights = attribute(f"JOINTS_{number}", 4), attribute(f"WEIGHTS_{number}", 4)
        if more_joints is None or more_weights is None:
            break
        joints.append(more_joints.astype(np.int64))
        weights.append(more_weights)
    return Deformable(shape, morphs, np.hstack(joints)[shape.origins], np.hstack(weights)[shape.origins])


def _indices(file: GltfFile, primitive: schema.Primitive, count: int) -> NDArray[np.int64]:
    if primitive.indices is None:
        return np.arange(count)
    return check_indices(file.array(primitive.indices, 1)[:, 0], count)


def _triangles(mode: int, indices: NDArray[np.int64]) -> NDArray[np.int64]:
    if mode == _TRIANGLES:
        if len(indices) % 3:
            raise ValueError(f"a list of triangles has {len(indices):,} corners")
        return indices.reshape(-1, 3)
    step = np.arange(max(len(indices) - 2, 0))
    if mode == _FAN:
        return indices[np.column_stack([0 * step, step + 1, step + 2])]
    triangles = indices[np.column_stack([step, step + 1 + step % 2, step + 2 - step % 2])]
    return np.asarray(triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)])  # Repeats join strips.
