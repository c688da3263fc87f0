"""The default scene of a glTF 2.0 file, and its animations."""

from functools import cache, partial

import numpy as np

from clarion.geometry._formats import gltf_schema as schema
from clarion.geometry._formats.gltf_file import GltfFile, extension
from clarion.geometry._formats.gltf_materials import GltfMaterials
from clarion.geometry._formats.gltf_meshes import Deformable, claimed_size, read_run, sharing_vertices
from clarion.geometry._formats.gltf_schema import item
from clarion.geometry._formats.source import Source
from clarion.geometry._model import TO_Z_UP, Channel, Floats, Model, Part, Pose, Skin

_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3, "weights": 1}


def read(source: Source) -> Model:
    file = GltfFile(source)
    document, nodes, materials = file.document, file.document.nodes, GltfMaterials(file)
    parents = _parents(nodes)
    shown = {index: mesh for index in _shown(document, parents) if (mesh := nodes[index].mesh) is not None}
    runs = {mesh: sharing_vertices(item(document.meshes, mesh, "mesh")) for mesh in shown.values()}

    # A small file may place a shape many times.
    sizes = {mesh: [claimed_size(file, run) for run in own] for mesh, own in runs.items()}
    copies = {index: _instance_count(file, nodes[index]) for index in shown}
    for column, what in enumerate(["vertices", "triangles"]):
        totals = {mesh: sum(size[column] for size in own) for mesh, own in sizes.items()}
        source.require_few(sum(totals[mesh] * copies[index] for index, mesh in shown.items()), what)

    rest = Pose(
        np.array([node.translation for node in nodes], float).reshape(-1, 3),
        np.array([node.rotation for node in nodes], float).reshape(-1, 4),
        np.array([node.scale for node in nodes], float).reshape(-1, 3),
    )
    deformables = cache(lambda mesh: [read_run(file, materials, run) for run in runs[mesh]])
    parts = []
    for index, mesh in shown.items():
        node = nodes[index]
        rest.weights[index] = np.array(node.weights or document.meshes[mesh].weights, float)
        for each in deformables(mesh):
            if node.skin is not None and each.weights.size:
                parts.append(Part(each.shape, index, skin=_skin(file, node.skin, each), morphs=each.morphs))
            else:
                parts.append(Part(each.shape, index, _instances(file, node), morphs=each.morphs))
    matrices = {index: np.reshape(node.matrix, (4, 4)).T for index, node in enumerate(nodes) if node.matrix}
    # An animated node may not have a matrix, but some exporters give every node the identity.
    matrices = {index: matrix for index, matrix in matrices.items() if not np.array_equal(matrix, np.eye(4))}
    clips = [each.name or str(index) for index, each in enumerate(document.animations)]
    channels = partial(_channels, file, set(matrices))
    return Model(parts, parents, rest, matrices, to_z_up=TO_Z_UP["y"], clips=clips, channels=channels)


def _parents(nodes: tuple[schema.Node, ...]) -> list[int]:
    parents = [-1] * len(nodes)
    for index, node in enumerate(nodes):
        for child in node.children:
            if item(parents, child, "node") not in (-1, index):
                raise ValueError(f"node {child} has two parents")
            parents[child] = index
    return parents


def _shown(document: schema.Document, parents: list[int]) -> list[int]:
    if document.scenes:
        waiting = list(item(document.scenes, document.scene, "scene").nodes)[::-1]
    else:
        waiting = [index for index, parent in enumerate(parents) if parent < 0][::-1]
    shown: dict[int, None] = {}
    while waiting:
        node = item(document.nodes, index := waiting.pop(), "node")
        if index not in shown and node.extensions.get("KHR_node_visibility", {}).get("visible", True):
            shown[index] = None
            waiting += node.children[::-1]
    return list(shown)


def _instance_count(file: GltfFile, node: schema.Node) -> int:
    instancing = extension(node, "EXT_mesh_gpu_instancing", schema.Instancing)
    return max(map(file.count, instancing.attributes.values() if instancing else ()), default=1)


def _instances(file: GltfFile, node: schema.Node) -> Floats:
    if (instancing := extension(node, "EXT_mesh_gpu_instancing", schema.Instancing)) is None:
        return np.eye(4)[None]
    count, columns = _instance_count(file, node), []
    for name, default in ("TRANSLATION", (0, 0, 0)), ("ROTATION", (0, 0, 0, 1)), ("SCALE", (1, 1, 1)):
        index = instancing.attributes.get(name)
        rows = np.tile(default, (count, 1)) if index is None else file.array(index, len(default))
        if len(rows) != count:
            raise ValueError(f"a node has {count:,} instances, but {len(rows):,} rows of {name}")
        columns.append(rows.astype(np.float64))
    return Pose(columns[0], columns[1], columns[2]).matrices()


def _skin(file: GltfFile, index: int, deformable: Deformable) -> Skin:
    skin = item(file.document.skins, index, "skin")
    item(file.document.nodes, max(skin.joints, default=0), "node")
    inverse_binds = np.tile(np.eye(4), (len(skin.joints), 1, 1))
    if skin.inverse_bind_matrices is not None:
        inverse_binds = file.array(skin.inverse_bind_matrices, 16).reshape(-1, 4, 4).swapaxes(1, 2).astype(np.float64)
    if len(inverse_binds) < len(skin.joints):
        raise ValueError(f"skin {index} has fewer matrices than joints")
    weights = deformable.weights.copy()
    weights[weights.sum(axis=1) == 0, 0] = 1  # as Blender does
    indices = np.where(weights == 0, 0, deformable.joints)
    item(skin.joints, int(indices.max()), "joint")
    weights /= weights.sum(axis=1, keepdims=True)
    return Skin(np.array(skin.joints), inverse_binds[: len(skin.joints)], indices, weights)


def _channels(file: GltfFile, fixed: set[int], index: int) -> list[Channel]:
    animation, channels = file.document.animations[index], []
    for channel in animation.channels:
        node, path = channel.target.node, channel.target.path
        pointer = str(channel.target.extensions.get("KHR_animation_pointer", {}).get("pointer", ""))
        match pointer.split("/"):
            case ["", "nodes", number, name] if number.isdecimal():
                node, path = int(number), name
        if node is None or path not in _WIDTHS:
            file.source.warn(f"only movement is played, so the animation of {pointer or path} is left out")
            continue
        item(file.document.nodes, node, "node")
        if node in fixed and path != "weights":
            raise ValueError(f"node {node} is animated, so it may not have a matrix")
        sampler = item(animation.samplers, channel.sampler, "animation sampler")
        times = file.array(sampler.input, 1)[:, 0].astype(np.float64)
        values = file.array(sampler.output, _WIDTHS[path]).astype(np.float64)
        rows = len(times) * (3 if sampler.interpolation == "CUBICSPLINE" else 1)
        if not rows or len(values) % rows or (path != "weights" and len(values) != rows):
            raise ValueError(f"an animation has {len(times):,} times and {len(values):,} values")
        channels.append(Channel(node, path, times, values.reshape(rows, -1), sampler.interpolation))  # type: ignore[arg-type]
    return channels
