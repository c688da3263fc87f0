"""Mesh files, read through trimesh."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import FileError

SUFFIXES = (".obj", ".stl", ".ply", ".gltf", ".glb")
MAX_BYTES = 2**30

Arrays = tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]


def stored_up(path: Path) -> str:
    """The upward axis that the file's format prescribes, or else Clarion's own."""
    return "y" if path.suffix.lower() in (".gltf", ".glb") else "z"


def read_mesh(path: Path) -> Arrays:
    """The vertices, triangles and colours of all the objects in a file."""
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(f"{path}: not a kind of mesh that Clarion reads ({', '.join(SUFFIXES)})")
    if not path.is_file():
        raise FileError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise FileError(f"{path}: larger than the limit of {MAX_BYTES >> 30} GiB for a mesh")
    try:
        with warnings.catch_warnings(action="ignore"):
            parts = _read_parts(path)
    except Exception as error:  # trimesh lets a damaged file raise whatever its parsers meet.
        raise FileError(f"{path}: cannot be read as a mesh ({type(error).__name__}: {error})") from error
    if not parts:
        raise FileError(f"{path}: the mesh is empty, or the file is cut short")
    return _joined([part for part in parts if len(part[1])] or parts)


def _read_parts(path: Path) -> list[Arrays]:
    import trimesh

    kind = path.suffix.lower()[1:]
    data = _tidied(path.read_bytes(), kind)
    resolver = trimesh.resolvers.FilePathResolver(str(path))
    scene: Any = trimesh.load(io.BytesIO(data), kind, resolver, force="scene", process=False)
    parts = []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        shape = scene.geometry[name]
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
