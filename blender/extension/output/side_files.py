"""The files that an exported scene names: meshes as PLY or glTF, pictures as PNG, and arrays as NumPy's own."""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np

from clarion.color import to_linear, to_srgb
from clarion.files.atomic import atomic_write
from clarion.geometry import Mesh, Texture

from ..properties.declaring import Table
from ..reading.shapes import Shape
from ..reading.textures import Picture, Pixels
from ..reading.vertex_groups import Weights

# OpenGL's numbers, which glTF uses.
_WRAPS = {"repeat": 10497, "clamp": 33071, "mirror": 33648}
_FILTERS = {"nearest": 9728, "linear": 9729}
_FLOAT, _UNSIGNED_INT = 5126, 5125


class SideFiles:
    """Names each file by a hash of its contents, so a new export never spoils an earlier one and frames share files."""

    def __init__(self, scene_file: Path) -> None:
        self._folder = scene_file.with_name(f"{scene_file.stem}_meshes")
        self._latest: dict[Hashable, tuple[Shape, Mesh, str]] = {}
        self._pictures: dict[Texture, str] = {}
        self._arrays: dict[Pixels | Weights, str] = {}

    def mesh(self, owner: Hashable, shape: Shape, *, only_vertices: bool = False) -> str:
        """Writes an owner's mesh if it has changed, and returns its path relative to the scene file."""
        latest = self._latest.get(owner)
        if latest is None or latest[0] != shape:
            mesh = shape.mesh(latest[:2] if latest else None)
            file = self._gltf(mesh) if shape.has_uv or (mesh.textures and not only_vertices) else self._ply(mesh)
            latest = self._latest[owner] = shape, mesh, f"{self._folder.name}/{file}"
        return latest[2]

    def picture(self, picture: Picture) -> str:
        return f"{self._folder.name}/{self._png(picture.texture)}"

    def pixels(self, pixels: Pixels) -> str:
        """Colours become sRGB, as all of a scene file's are. Data keeps its values."""
        if pixels not in self._arrays:
            if pixels.is_color:
                self._arrays[pixels] = self._png(Texture(np.rint(to_srgb(pixels.values) * 255).astype("u1")))
            else:
                self._arrays[pixels] = self._npy(pixels.values)
        return f"{self._folder.name}/{self._arrays[pixels]}"

    def weights(self, weights: Weights) -> str:
        if weights not in self._arrays:
            self._arrays[weights] = self._npy(weights.values)
        return f"{self._folder.name}/{self._arrays[weights]}"

    def _npy(self, values: Any) -> str:
        np.save(data := io.BytesIO(), values)
        return self._store(data.getvalue(), ".npy")

    def _ply(self, mesh: Mesh) -> str:
        import trimesh

        colors = None if mesh.colors is None else np.rint(mesh.colors * 255).astype("u1")
        solid = trimesh.Trimesh(mesh.vertices, mesh.triangles, vertex_colors=colors, process=False)
        return self._store(solid.export(file_type="ply"), ".ply")

    def _gltf(self, mesh: Mesh) -> str:
        """Writes glTF by hand, as trimesh drops samplers, and colours beside a texture.

        Z stays up, so that no vertex is rounded by a rotation.
        """
        assert mesh.uv is not None and mesh.base_colors is not None
        texture_indices = np.full(len(mesh.triangles), -1) if mesh.texture_indices is None else mesh.texture_indices
        buffers: list[Table] = []
        accessors: list[Table] = []

        def accessor(rows: Any, **more: Any) -> int:
            is_index = rows.ndim == 1
            data = rows.astype("<u4" if is_index else "<f4").tobytes()
            form = (_UNSIGNED_INT, "SCALAR") if is_index else (_FLOAT, f"VEC{rows.shape[1]}")
            accessors.append(
                {"bufferView": len(buffers), "count": len(rows), "componentType": form[0], "type": form[1], **more}
            )
            buffers.append({"uri": self._store(data, ".bin"), "byteLength": len(data)})
            return len(accessors) - 1

        attributes = {
            "POSITION": accessor(mesh.vertices, min=mesh.bounds[0].tolist(), max=mesh.bounds[1].tolist()),
            "TEXCOORD_0": accessor(mesh.uv * (1, -1) + (0, 1)),
            "COLOR_0": accessor(to_linear(mesh.base_colors)),
        }
        # A shape's triangles are in order of texture, so these keep their order. The first material has no texture.
        primitives = [
            {
                "attributes": attributes,
                "indices": accessor(mesh.triangles[texture_indices == index].ravel()),
                "material": index + 1,
            }
            for index in np.unique(texture_indices).tolist()
        ]
        numbers = range(len(mesh.textures))
        looks = [{}, *({"baseColorTexture": {"index": index}} for index in numbers)]
        document = {
            "asset": {"version": "2.0"},
            "scene": 0,
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": primitives}],
            "materials": [{"alphaMode": "BLEND", "pbrMetallicRoughness": look} for look in looks],
            "textures": [{"source": index, "sampler": index} for index in numbers],
            "images": [{"uri": self._png(texture)} for texture in mesh.textures],
            "samplers": [
                {"wrapS": _WRAPS[each.wrap[0]], "wrapT": _WRAPS[each.wrap[1]], "magFilter": _FILTERS[each.filter]}
                for each in mesh.textures
            ],
            "accessors": accessors,
            "bufferViews": [{"buffer": index, "byteLength": each["byteLength"]} for index, each in enumerate(buffers)],
            "buffers": buffers,
        }
        return self._store(json.dumps({key: value for key, value in document.items() if value != []}).encode(), ".gltf")

    def _png(self, texture: Texture) -> str:
        from PIL import Image

        if texture not in self._pictures:
            Image.fromarray(texture.pixels).save(data := io.BytesIO(), "PNG")
            self._pictures[texture] = self._store(data.getvalue(), ".png")
        return self._pictures[texture]

    def _store(self, data: Any, suffix: str) -> str:
        target = self._folder / f"{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
        self._folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(target) as temporary:
            temporary.write_bytes(data)
        return target.name
