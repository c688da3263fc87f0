"""Mesh files, read through trimesh."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion._quiet import quietly
from clarion.errors import FileError

SUFFIXES = (".obj", ".stl", ".ply", ".gltf", ".glb")
MAX_BYTES = 2**30
MAX_COUNT = 2**28  # of vertices, and of triangles; BVH_STACK and the children's encoding in bvh.h rely on it

Arrays = tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]


def stored_up(path: Path) -> str:
    """The upward axis that the file's format prescribes, or else Clarion's own."""
    return "y" if path.suffix.lower() in (".gltf", ".glb") else "z"


def read_mesh(path: Path) -> Arrays:
    """The vertices, triangles and colours of all the objects in a file."""
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(f"{path}: not a kind of mesh that Clarion reads ({', '.join(SUFFIXES)})")
    try:
        found = path.is_file()
    except OSError as error:
        raise FileError(f"{path}: cannot be read: {error.strerror}") from None
    if not found:
        raise FileError(f"{path}: no such file")
    _require_small(path)
    try:
        with quietly():
            parts = _read_parts(path)
    except FileError:
        raise
    except Exception as error:  # trimesh lets a damaged file raise whatever its parsers meet.
        raise FileError(f"{path}: cannot be read as a mesh ({type(error).__name__}: {error})") from error
    if not parts:
        raise FileError(f"{path}: the mesh is empty, or the file is cut short")
    return _joined([part for part in parts if len(part[1])] or parts)


def _require_small(path: Path) -> None:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise FileError(f"{path}: larger than the limit of {MAX_BYTES >> 30} GiB for a mesh")


def _require_few(path: Path, count: int, what: str) -> None:
    if count > MAX_COUNT:
        raise FileError(f"{path}: it has {count:,} {what}, and the limit is {MAX_COUNT:,}")


def _load_scene(path: Path) -> Any:
    import trimesh

    wanted: list[Path] = []

    class Resolver(trimesh.resolvers.FilePathResolver):
        """Finds the buffers, materials and textures that lie beside the file."""

        def get(self, name: str) -> Any:
            wanted.extend([path.parent / name.strip(), path.parent / Path(name).name])
            for companion in wanted[-2:]:
                _require_small(companion)
            return super().get(name)

    with path.open("rb") as file:
        if file.read(84) == bytes(84):  # an STL's header and count; the parsers would be slow to give up
            raise FileError(f"{path}: the mesh is empty: the file starts with zeros, as an unfinished download may")
    kind = path.suffix.lower()[1:]
    data = _tidied(path.read_bytes(), kind)
    if kind in ("gltf", "glb"):  # trimesh allocates what an accessor claims, even with no data behind it
        index = data if kind == "gltf" else data[20 : 20 + int.from_bytes(data[12:16], "little")]
        for accessor in json.loads(index.decode("utf-8-sig", "replace")).get("accessors", ()):
            _require_few(path, accessor["count"], "elements in one array")
    scene = trimesh.load(io.BytesIO(data), kind, Resolver(str(path)), force="scene", process=False)
    for companion in wanted:  # trimesh hides what goes wrong with a material
        _require_small(companion)
    return scene


def _read_parts(path: Path) -> list[Arrays]:
    import trimesh

    scene = _load_scene(path)
    placed = [(transform, scene.geometry[name]) for transform, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    for what, field in ("vertices", "vertices"), ("triangles", "faces"):  # a small file may place a shape many times
        _require_few(path, sum(len(getattr(shape, field, ())) for _, shape in placed), what)
    parts = []
    for transform, shape in placed:
        _require_whole_ply(shape)
        if isinstance(shape, trimesh.Trimesh | trimesh.PointCloud) and len(shape.vertices):
            triangles = np.reshape(getattr(shape, "faces", ()), (-1, 3)).astype(np.int64)
            if np.linalg.det(transform[:3, :3]) < 0:  # A mirrored instance would face inwards.
                triangles = triangles[:, ::-1]
            parts.append((shape.vertices @ transform[:3, :3].T + transform[:3, 3], triangles, _colors(shape)))
    return parts


def _tidied(data: bytes, kind: str) -> bytes:
    """trimesh needs UTF-8 even in names and comments, and OBJ statements with single spaces."""
    if kind == "obj":
        lines = data.decode("utf-8-sig", "replace").splitlines()
        return "\n".join(" ".join(line.partition("#")[0].split()) for line in lines).encode()
    is_text_stl = kind == "stl" and len(data) != 84 + 50 * int.from_bytes(data[80:84], "little")
    text_end = len(data) if is_text_stl else max(data.find(b"end_header"), 0) if kind == "ply" else 0
    return data[:text_end].decode("utf-8", "replace").encode() + data[text_end:]


def _require_whole_ply(shape: Any) -> None:
    """trimesh reads a text PLY that is cut short without complaint."""
    for name, element in shape.metadata.get("_ply_raw", {}).items():
        columns = element.get("data")
        if isinstance(columns, dict) and any(len(column) < element["length"] for column in columns.values()):
            raise ValueError(f"it ends before its last {name}")


def _colors(shape: Any) -> NDArray[np.uint8] | None:
    """Vertex colours; a texture is sampled at the vertices."""
    visual = shape.visual
    if visual.kind == "texture":
        image = getattr(visual.material, "baseColorTexture", None) or getattr(visual.material, "image", None)
        # trimesh stands a 2x2 grey picture in for a material that it did not find.
        if visual.uv is None or image is None or image.size == (2, 2):
            return None
        visual = visual.to_color()
    elif visual.kind is None:
        return None
    colors = np.asarray(visual.vertex_colors, np.uint8)
    return colors if colors.shape == (len(shape.vertices), 4) else None


def _joined(parts: list[Arrays]) -> Arrays:
    starts = np.cumsum([0, *(len(part[0]) for part in parts)])
    vertices = np.concatenate([part[0] for part in parts])
    triangles = np.concatenate([part[1] + start for part, start in zip(parts, starts, strict=False)])
    if all(part[2] is None for part in parts):
        return vertices, triangles, None
    colors = [np.full((len(v), 4), 255, np.uint8) if c is None else c for v, _, c in parts]
    return vertices, triangles, np.concatenate(colors)
