"""The base colours of a glTF file's materials."""

import math
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from clarion.geometry._formats import gltf_schema as schema
from clarion.geometry._formats.gltf_file import GltfFile, embedded, extension
from clarion.geometry._formats.gltf_schema import item
from clarion.geometry._shape import Material
from clarion.geometry._texture import Texture, Wrap

_WRAPS: dict[int, Wrap] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST = 9728
_FLIP_V = np.array([(1.0, 0, 0), (0, -1, 1)])  # glTF's v points down


class GltfMaterial(NamedTuple):
    material: Material
    uv_set: int
    opaque: bool  # whether the alpha of vertex colours is ignored


class GltfMaterials:
    def __init__(self, file: GltfFile) -> None:
        self._file = file
        self.get, self._texture = cache(self._read_material), cache(self._read_texture)

    def _read_material(self, index: int | None) -> GltfMaterial:
        if index is None:
            return GltfMaterial(Material(uv_matrix=_FLIP_V), 0, opaque=False)
        given = item(self._file.document.materials, index, "material")
        color, info = given.pbr_metallic_roughness.base_color_factor, given.pbr_metallic_roughness.base_color_texture
        if glossy := extension(given, "KHR_materials_pbrSpecularGlossiness", schema.SpecularGlossiness):
            color, info = glossy.diffuse_factor, glossy.diffuse_texture
        if not any(color[:3]) and any(given.emissive_factor):  # It shows only its own light.
            color, info = (*given.emissive_factor, color[3]), given.emissive_texture

        # A texel is opaque from this byte up; None keeps its alpha.
        threshold = {"OPAQUE": 0.0, "MASK": 255 * given.alpha_cutoff / max(color[3], 1e-9)}.get(given.alpha_mode)
        texture, uv_set, matrix = None, 0, _FLIP_V
        if info is not None:
            texture, uv_set = self._texture_at(info.index, threshold), info.tex_coord
            if moved := extension(info, "KHR_texture_transform", schema.TextureTransform):
                cos, sin = math.cos(moved.rotation), math.sin(moved.rotation)
                (x, y), (across, down) = moved.offset, moved.scale
                matrix = _FLIP_V @ [(cos * across, sin * down, x), (-sin * across, cos * down, y), (0, 0, 1)]
                uv_set = uv_set if moved.tex_coord is None else moved.tex_coord
        alpha = color[3] if threshold is None else float(threshold <= 255)
        return GltfMaterial(Material((*color[:3], alpha), texture, matrix), uv_set, threshold is not None)

    def _texture_at(self, index: int, threshold: float | None) -> Texture | None:
        given = item(self._file.document.textures, index, "texture")
        image = (extension(given, "EXT_texture_webp", schema.Texture) or given).source
        if image is None:
            self._file.source.warn(
                f"texture {index} is left out, as it needs {', '.join(given.extensions) or 'a source'}"
            )
            return None
        return self._texture(image, given.sampler, threshold)

    def _read_texture(self, image_index: int, sampler_index: int | None, threshold: float | None) -> Texture | None:
        document = self._file.document
        image = item(document.images, image_index, "image")
        uri = image.uri or ""
        content = embedded(uri) if image.buffer_view is None else bytes(self._file.view(image.buffer_view))
        if content is not None:
            name = image.name or f"image {image_index}"
        else:  # Some exporters do not escape names.
            name = uri if not self._file.source.find(unquote(uri)) and self._file.source.find(uri) else unquote(uri)
        if (pixels := self._file.source.picture(name, content)) is None:
            return None
        if threshold is not None:
            pixels = np.dstack([pixels[..., :3], (pixels[..., 3] >= threshold) * np.uint8(255)])
        sampler = schema.Sampler() if sampler_index is None else item(document.samplers, sampler_index, "sampler")
        wrap = _WRAPS[sampler.wrap_s], _WRAPS[sampler.wrap_t]
        return Texture(pixels, wrap, "nearest" if sampler.mag_filter == _NEAREST else "linear")
