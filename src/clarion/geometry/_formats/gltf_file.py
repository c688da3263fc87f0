"""A glTF or GLB file's JSON, and the arrays behind its accessors."""

import base64
import json
import struct
from functools import cache
from typing import Any, TypeVar
from urllib.parse import unquote, unquote_to_bytes

import msgspec
import numpy as np
from numpy.typing import NDArray

from clarion.geometry._formats import gltf_schema as schema
from clarion.geometry._formats.gltf_schema import item
from clarion.geometry._formats.source import MAX_BYTES, Source

T = TypeVar("T")

_READ = {
    *("EXT_mesh_gpu_instancing", "EXT_meshopt_compression", "EXT_texture_webp", "KHR_draco_mesh_compression"),
    *("KHR_materials_pbrSpecularGlossiness", "KHR_mesh_quantization", "KHR_meshopt_compression"),
    *("KHR_node_visibility", "KHR_texture_transform"),
}
# These change the lighting, or add what is not shown by default. The shape and the base colour stay as they are.
_LIGHTING = {
    *("EXT_lights_image_based", "KHR_lights_punctual", "KHR_materials_anisotropy", "KHR_materials_clearcoat"),
    *("KHR_materials_diffuse_transmission", "KHR_materials_dispersion", "KHR_materials_emissive_strength"),
    *("KHR_materials_ior", "KHR_materials_iridescence", "KHR_materials_sheen", "KHR_materials_specular"),
    *("KHR_materials_transmission", "KHR_materials_unlit", "KHR_materials_variants", "KHR_materials_volume"),
    "KHR_xmp_json_ld",
}
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5124: "<i4", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def extension(owner: schema.Object, name: str, kind: type[T]) -> T | None:
    return msgspec.convert(owner.extensions[name], kind, strict=False) if name in owner.extensions else None


def embedded(uri: str) -> bytes | None:
    """The content of a data URI."""
    if not uri.startswith("data:"):
        return None
    header, _, content = uri.partition(",")
    return base64.b64decode(unquote(content) + "==") if header.endswith(";base64") else unquote_to_bytes(content)


class GltfFile:
    def __init__(self, source: Source) -> None:
        self.source = source
        text, self._binary_chunk = _chunks(memoryview(source.path.read_bytes()))
        try:
            tree = json.loads(str(text, "utf-8-sig", "replace").rstrip("\0"), parse_float=_number)
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not valid JSON: {error}") from None
        asset = tree.get("asset", {})
        version = str(asset.get("minVersion", "2.0") if str(asset.get("version", 2))[0] == "2" else asset["version"])
        if version != "2.0":
            raise source.error(f"it needs glTF {version}, and Clarion reads glTF 2.0")
        if unknown := sorted(set(tree.get("extensionsRequired", ())) - _READ - _LIGHTING):
            raise source.error(f"it requires {' and '.join(unknown)}, which Clarion does not read; export it without")
        self.document = msgspec.convert(tree, schema.Document, strict=False)
        for accessor in self.document.accessors:
            source.require_few(accessor.count, "elements in one array")
        self._buffer, self.view = cache(self._read_buffer), cache(self._read_view)

    def count(self, index: int) -> int:
        return item(self.document.accessors, index, "accessor").count

    def array(self, index: int, *widths: int, decoded: NDArray[Any] | None = None) -> NDArray[Any]:
        """An accessor's rows, which must have one of `widths`. `decoded` holds them if Draco stored them."""
        accessor = item(self.document.accessors, index, "accessor")
        kind, width = np.dtype(_COMPONENTS[accessor.component_type]), _WIDTHS.get(accessor.type, 0)
        if width not in widths:
            raise ValueError(f"accessor {index} is a {accessor.type}, which does not suit its use")
        if decoded is not None:
            rows = decoded.reshape(-1, width)
        elif accessor.buffer_view is None:
            rows = np.broadcast_to(np.zeros(width, kind), (accessor.count, width))
        else:
            rows = self._rows(accessor.buffer_view, accessor.byte_offset, kind, accessor.count, width)
        if sparse := accessor.sparse:
            index_kind = np.dtype(_COMPONENTS[sparse.indices.component_type])
            places = self._rows(sparse.indices.buffer_view, sparse.indices.byte_offset, index_kind, sparse.count, 1)
            if places.size and places.max() >= len(rows):
                raise ValueError(f"accessor {index} has a sparse index past its end")
            rows = rows.copy()
            rows[places[:, 0]] = self._rows(
                sparse.values.buffer_view, sparse.values.byte_offset, kind, sparse.count, width
            )
        if accessor.normalized and rows.dtype.kind in "iu":
            return np.asarray(np.maximum(rows / np.iinfo(kind).max, -1))
        return rows

    def draco(self, compressed: schema.Draco) -> tuple[dict[str, NDArray[Any]], NDArray[Any] | None]:
        """The attributes by name, and the triangles' indices."""
        import DracoPy

        try:
            decoded = DracoPy.decode(bytes(self.view(compressed.buffer_view)))
        except Exception:  # DracoPy raises several kinds, some without a message.
            raise ValueError("its Draco data are damaged") from None
        by_id = {attribute["unique_id"]: attribute["data"] for attribute in decoded.attributes}
        arrays = {name: by_id[key] for name, key in compressed.attributes.items()}
        return arrays, np.ravel(decoded.faces) if hasattr(decoded, "faces") else None

    def _rows(self, view: int, offset: int, kind: np.dtype[Any], count: int, width: int) -> NDArray[Any]:
        data, size = self.view(view), kind.itemsize * width
        stride = self.document.buffer_views[view].byte_stride or size
        if count and offset + stride * (count - 1) + size > len(data):
            raise ValueError(f"an accessor runs past the end of buffer view {view}")
        return np.ndarray((count, width), kind, data, offset, (stride, kind.itemsize))

    def _read_view(self, index: int) -> memoryview:
        view = item(self.document.buffer_views, index, "buffer view")
        packed = extension(view, "EXT_meshopt_compression", schema.Meshopt)
        packed = packed or extension(view, "KHR_meshopt_compression", schema.Meshopt)
        stored = packed or view
        data = self._buffer(stored.buffer)[stored.byte_offset : stored.byte_offset + stored.byte_length]
        if len(data) < stored.byte_length:
            raise ValueError(f"buffer {stored.buffer} is cut short")
        if packed is None:
            return data
        if packed.count * packed.byte_stride > MAX_BYTES:
            raise self.source.error(f"buffer view {index} unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
        import meshopt

        rows = meshopt.decode_gltf_buffer(bytes(data), packed.count, packed.byte_stride, packed.mode, packed.filter)
        return memoryview(rows.tobytes())

    def _read_buffer(self, index: int) -> memoryview:
        uri = item(self.document.buffers, index, "buffer").uri
        if uri is None:
            return self._binary_chunk
        if (content := embedded(uri)) is not None:
            return memoryview(content)
        path = self.source.find(unquote(uri)) or self.source.find(uri)
        if path is None:
            raise self.source.error(f"its buffer {unquote(uri)!r} was not found beside it")
        return memoryview(path.read_bytes())


def _number(text: str) -> float:
    """glTF lets a whole number be written as 5126.0 or 5.126e3."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _chunks(data: memoryview) -> tuple[memoryview, memoryview]:
    """The JSON and the binary chunk."""
    if bytes(data[:4]) != b"glTF":
        return data, data[:0]
    if len(data) < 20 or len(data) < struct.unpack_from("<I", data, 8)[0]:
        raise ValueError("it is cut short")
    version, _, length = struct.unpack_from("<3I", data, 4)
    if version != 2:
        raise ValueError(f"it is glTF {version}, and Clarion reads glTF 2.0")
    rest = data[20 + length :]
    return data[20 : 20 + length], rest[8:] if bytes(rest[4:8]) == b"BIN\0" else data[:0]
