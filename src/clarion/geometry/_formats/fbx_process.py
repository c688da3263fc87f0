"""A script that reads an FBX file with ufbx, and writes what it found as a pickle of plain values and arrays.

It runs in a process of its own, because ufbx 0.0.5 hands out its Python objects without counting the reference, and
crashes once one of them is freed. This script never frees one.
"""

import gc
import os
import pickle
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

_kept: list[object] = []


def _held(value: Any) -> Any:
    """Holds two references for good: the one that ufbx may not have counted, and one that keeps the object alive."""
    if type(value).__module__ != "ufbx":
        return value
    _kept.extend((value, value))
    return _Held(value)


class _Held:
    """Wraps an object of ufbx, and keeps alive every other object that is reached through it."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw

    def __getattr__(self, name: str) -> Any:
        return _held(getattr(self.raw, name))

    def __getitem__(self, index: int) -> Any:
        return _held(self.raw[index])

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(self.count))

    @property
    def count(self) -> int:
        return len(self.raw)


def main(path: str, clip: str) -> Any:
    import ufbx

    loaded = ufbx.load_file(
        path,
        file_format=ufbx.FileFormat.FBX,
        index_error_handling=ufbx.IndexErrorHandling.ABORT_LOADING,
        inherit_mode_handling=ufbx.InheritModeHandling.HELPER_NODES,
        ignore_embedded=bool(clip),
    )
    scene = _held(loaded)
    if clip:
        return _clip(_held(ufbx.bake_anim(loaded, scene.anim_stacks[int(clip)].anim.raw, resample_rate=60.0)))
    shown = [node for node in scene.nodes if node.mesh is not None and node.visible]
    return {
        "axes": [int(axis) for axis in scene.settings.axes],
        "unit": scene.settings.unit_meters,
        "parents": [-1 if node.parent is None else node.parent.typed_id for node in scene.nodes],
        "transforms": np.array([[x for part in node.local_transform for x in part] for node in scene.nodes]),
        "objects": [_object(node) for node in shown],
        "meshes": {mesh.typed_id: _mesh(mesh) for mesh in scene.meshes},
        "materials": [_material(material) for material in scene.materials],
        "textures": [_texture(texture) for texture in scene.textures],
        "clips": [stack.name for stack in scene.anim_stacks],
        "has_nurbs": scene.nurbs_surfaces.count > 0,
    }


def _array(values: Any, kind: type, *width: int) -> Any:
    return np.array(values.raw if values.count else [], kind).reshape(-1, *width)


def _matrix(columns: Any) -> Any:
    return np.vstack([np.array(columns).T, (0, 0, 0, 1)])


def _object(node: Any) -> dict[str, Any]:
    materials = [material.typed_id for material in node.materials]
    return {
        "node": node.typed_id,
        "mesh": node.mesh.typed_id,
        "matrix": _matrix(node.geometry_to_node),
        "materials": materials,
    }


def _by_corner(attribute: Any, width: int) -> Any:
    if not attribute.exists:
        return None
    values = np.vstack([_array(attribute.values, np.float32, width), np.ones(width, np.float32)])
    return values[np.minimum(_array(attribute.indices, np.int64), len(values) - 1)]


def _mesh(mesh: Any) -> dict[str, Any]:
    clusters = mesh.skin_deformers[0].clusters if mesh.skin_deformers.count else ()
    return {
        "positions": _array(mesh.vertices, np.float64, 3),
        "corners": _array(mesh.vertex_indices, np.int64),
        "faces": _array(mesh.faces, np.int64, 2),
        "face_materials": _array(mesh.face_material, np.int64),
        "colors": _by_corner(mesh.vertex_color, 4),
        "uv_sets": [(each.name, _by_corner(each.vertex_uv, 2)) for each in mesh.uv_sets],
        "clusters": [
            {
                "joint": each.bone_node.typed_id,
                "inverse_bind": _matrix(each.geometry_to_bone),
                "vertices": _array(each.vertices, np.int64),
                "weights": _array(each.weights, np.float64),
            }
            for each in clusters
            if each.bone_node is not None
        ],
        "blends": [_blend(channel) for deformer in mesh.blend_deformers for channel in deformer.channels],
    }


def _blend(channel: Any) -> dict[str, Any]:
    targets = [
        (key.target_weight, _array(key.shape.offset_vertices, np.int64), _array(key.shape.position_offsets, float, 3))
        for key in channel.keyframes
    ]
    return {"id": channel.element_id, "weight": channel.weight, "targets": targets}


def _material(material: Any) -> dict[str, Any]:
    base, classic = material.pbr.base_color, material.fbx
    # Blender's rule: a TransparencyFactor of 0 or 1 says nothing, as Maya always writes 1.
    alpha = 1 - classic.transparency_factor.value_vec4.x
    if alpha in (0, 1):
        opacity = [prop.value_vec4.x for prop in material.props.props if prop.name == "Opacity"]
        alpha = opacity[0] if opacity else 1 - classic.transparency_color.value_vec4.x * (1 - alpha)
    masks = [_file_texture(each) for each in (classic.transparency_factor, classic.transparency_color)]
    texture = _file_texture(base) or _file_texture(classic.diffuse_color)
    return {
        "color": (*(base.value_vec4[:3] if base.has_value else (1, 1, 1)), alpha),
        "texture": None if texture is None else texture.typed_id,
        "has_alpha": texture is not None and any(mask and mask.filename == texture.filename for mask in masks),
    }


def _file_texture(material_map: Any) -> Any:
    """A layered or a shader's texture stands for its first picture."""
    return None if material_map.texture is None else next(iter(material_map.texture.file_textures), None)


def _texture(texture: Any) -> dict[str, Any]:
    return {
        "names": [texture.relative_filename, texture.absolute_filename],
        "content": bytes(texture.content),
        "uv_set": texture.uv_set,
        "clamps": (bool(texture.wrap_u), bool(texture.wrap_v)),
        "uv_matrix": _matrix(texture.texture_to_uv)[:2, [0, 1, 3]],
    }


def _keys(keys: Any) -> Any:
    return np.array([(key.time, *key.value) for key in keys])


def _clip(baked: Any) -> dict[str, Any]:
    paths = "translation", "rotation", "scale"
    return {
        "nodes": [
            (node.typed_id, path, _keys(getattr(node, f"{path}_keys"))) for node in baked.nodes for path in paths
        ],
        "blends": {
            element.element_id: _keys(prop.keys)[:, :2] / (1, 100)
            for element in baked.elements
            for prop in element.props
            if prop.name == "DeformPercent" and prop.keys.count
        },
    }


if __name__ == "__main__":
    gc.disable()
    try:
        result = main(*sys.argv[1:])
    except Exception as error:
        _kept.append(error)
        result = str(error) or type(error).__name__
    pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
    sys.stdout.flush()
    os._exit(0)
