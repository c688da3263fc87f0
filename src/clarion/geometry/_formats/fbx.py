"""FBX, binary or text, taken as Blender takes it. `fbx_process.py` reads the file with ufbx."""

import importlib.util
import os
import pickle
import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.geometry._formats.source import Source
from clarion.geometry._model import TO_Z_UP, Channel, Floats, Model, Part, Pose, Skin
from clarion.geometry._polygons import ranges, triangulate
from clarion.geometry._shape import Material, Shape, check_indices, point_shape, triangle_shape
from clarion.geometry._texture import Texture

Table = dict[str, Any]


def read(source: Source) -> Model:
    scene = _run_ufbx(source)
    objects = [(each, scene["meshes"][each["mesh"]]) for each in scene["objects"]]
    if scene["has_nurbs"] and not objects:
        raise ValueError("it holds only NURBS surfaces; export them as polygons")
    if scene["has_nurbs"]:
        source.warn("its NURBS surfaces are left out; export them as polygons")
    source.require_few(sum(len(mesh["positions"]) for _, mesh in objects), "vertices")
    source.require_few(sum(len(mesh["corners"]) - 2 * len(mesh["faces"]) for _, mesh in objects), "triangles")

    rows = scene["transforms"]
    rest = Pose(rows[:, :3], rows[:, 3:7], rows[:, 7:])
    texture = cache(partial(_texture, source, scene))
    shape_of = cache(lambda mesh, materials: _shape(scene, scene["meshes"][mesh], materials, texture))
    parts = []
    for each, mesh in objects:
        shape = shape_of(each["mesh"], tuple(each["materials"]))
        skin = _skin(mesh, each, shape.origins) if mesh["clusters"] else None
        parts.append(Part(shape, each["node"], each["matrix"][None], skin, _morphs(mesh, shape.origins)))
        if mesh["blends"]:
            weights = [_target_weights(blend, np.array([blend["weight"]])) for blend in mesh["blends"]]
            rest.weights[each["node"]] = np.hstack(weights)[0]

    to_z_up, root = _axes(scene["axes"])
    root[:3] *= scene["unit"]
    blends = {each["node"]: mesh["blends"] for each, mesh in objects if mesh["blends"]}
    channels = partial(_channels, source, blends)
    return Model(parts, scene["parents"], rest, {0: root}, to_z_up=to_z_up, clips=scene["clips"], channels=channels)


def _run_ufbx(source: Source, clip: int | None = None) -> Table:
    if importlib.util.find_spec("ufbx") is None:
        raise source.error("FBX needs the ufbx package, which has no wheel for some Pythons; use Python 3.13, or glTF")
    script = Path(__file__).with_name("fbx_process.py")
    process = subprocess.run(
        [sys.executable, "-P", script, source.path, "" if clip is None else str(clip)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # a host such as Blender has its own path
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    if process.returncode:
        raise ValueError(f"the FBX reader ended with status {process.returncode}")
    result: Table | str = pickle.loads(process.stdout)
    if isinstance(result, str):
        raise ValueError(f"it is damaged, or is not FBX ({result})")
    return result


def _axes(axes: list[int]) -> tuple[Any, Floats]:
    """The rotation to Clarion's axes, and the root's matrix, which mirrors a left-handed file."""
    root = np.eye(4)
    if sorted(axis // 2 for axis in axes) != [0, 1, 2]:
        return TO_Z_UP["y"], root
    right, up, front = (np.eye(3)[axis // 2] * (-1 if axis % 2 else 1) for axis in axes)  # +X, -X, +Y and so on
    turn = np.array([right, -front, up])
    if np.linalg.det(turn) < 0:
        root[axes[2] // 2] *= -1
    return turn @ root[:3, :3], root


def _texture(source: Source, scene: Table, index: int, has_alpha: bool) -> Texture | None:
    given = scene["textures"][index]
    name = next(filter(source.find, given["names"]), given["names"][0] or given["names"][1])
    if (pixels := source.picture(name, given["content"])) is None:
        return None
    across, up = given["clamps"]
    return Texture(pixels[..., : 4 if has_alpha else 3], ("clamp" if across else "repeat", "clamp" if up else "repeat"))


def _shape(scene: Table, mesh: Table, material_ids: tuple[int, ...], texture_of: Any) -> Shape:
    positions, sides = mesh["positions"], mesh["faces"][:, 1]
    stored = ranges(mesh["faces"][:, 0], sides)
    places, faces = triangulate(positions, check_indices(mesh["corners"], len(positions))[stored], sides)
    if not len(places):
        return point_shape(positions)
    places = stored[places]
    chosen = mesh["face_materials"][faces] if len(mesh["face_materials"]) else np.zeros(len(faces), np.int64)
    chosen = np.minimum(chosen, len(material_ids))

    uv_sets = [(name, rows) for name, rows in mesh["uv_sets"] if rows is not None]
    uv = uv_sets[0][1][places] if uv_sets else None
    materials = []
    for slot, given in enumerate(scene["materials"][index] for index in material_ids):
        texture = None if given["texture"] is None or uv is None else texture_of(given["texture"], given["has_alpha"])
        if texture is None or uv is None:
            materials.append(Material(given["color"]))
            continue
        mapping = scene["textures"][given["texture"]]
        if (rows := dict(uv_sets).get(mapping["uv_set"])) is not None:
            uv[chosen == slot] = rows[places[chosen == slot]]
        # A texture replaces the material's colour.
        materials.append(
            Material((1, 1, 1, 1 if given["has_alpha"] else given["color"][3]), texture, mapping["uv_matrix"])
        )
    colors = None if mesh["colors"] is None else np.clip(mesh["colors"][places.ravel()], 0, 1)
    corner_uv = None if uv is None else uv.reshape(-1, 2)
    return triangle_shape(positions, mesh["corners"][places], colors, corner_uv, [*materials, Material()], chosen)


def _skin(mesh: Table, owner: Table, origins: NDArray[np.int64]) -> Skin:
    """A Skin from FBX's lists of vertices by joint. A last joint, the mesh's own node, carries unweighted vertices."""
    clusters, count = mesh["clusters"], len(mesh["positions"])
    vertices, amounts = (np.concatenate([each[key] for each in clusters]) for key in ("vertices", "weights"))
    joints = np.repeat(np.arange(len(clusters)), [len(each["vertices"]) for each in clusters])
    order = np.flatnonzero((amounts > 0) & (vertices < count))
    order = order[np.argsort(vertices[order], kind="stable")]
    per_vertex = np.bincount(vertices[order], minlength=count)
    slots = vertices[order], ranges(np.zeros(count, np.int64), per_vertex)
    indices = np.full((count, per_vertex.max(initial=1)), len(clusters))
    weights = np.zeros(indices.shape)
    weights[:, 0] = 1
    indices[slots], weights[slots] = joints[order], amounts[order]
    return Skin(
        np.array([*(each["joint"] for each in clusters), owner["node"]]),
        np.array([*(each["inverse_bind"] for each in clusters), owner["matrix"]]),
        indices[origins],
        (weights / weights.sum(axis=1, keepdims=True))[origins],
    )


def _morphs(mesh: Table, origins: NDArray[np.int64]) -> list[NDArray[Any]]:
    morphs = []
    for blend in mesh["blends"]:
        for _, vertices, offsets in blend["targets"]:
            dense = np.zeros(mesh["positions"].shape, np.float32)
            dense[vertices[vertices < len(dense)]] = offsets[vertices < len(dense)]
            morphs.append(dense[origins])
    return morphs


def _target_weights(blend: Table, amounts: Floats) -> Floats:
    """A column for each of a blend channel's targets. Several targets are in-betweens, which take over in turn."""
    full = np.array([target[0] for target in blend["targets"]])
    if len(full) <= 1:
        return amounts[:, None] / np.where(full == 0, 1, full)
    stops = np.append(full, 0)
    order = np.argsort(stops)
    return np.column_stack([np.interp(amounts, stops[order], order == target) for target in range(len(full))])


def _channels(source: Source, blends: dict[int, list[Table]], index: int) -> list[Channel]:
    clip = _run_ufbx(source, index)
    channels = [Channel(node, path, keys[:, 0], keys[:, 1:]) for node, path, keys in clip["nodes"] if len(keys)]
    for node, own in blends.items():
        if moving := [clip["blends"][blend["id"]] for blend in own if blend["id"] in clip["blends"]]:
            times = np.unique(np.concatenate([keys[:, 0] for keys in moving]))
            columns = []
            for blend in own:
                keys = clip["blends"].get(blend["id"], np.array([(0, blend["weight"])]))
                columns.append(_target_weights(blend, np.interp(times, keys[:, 0], keys[:, 1])))
            channels.append(Channel(node, "weights", times, np.hstack(columns)))
    return channels
