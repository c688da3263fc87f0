"""The checkpoint's container: a zip of one JSON tree and the .npy arrays that it refers to.

This is version 1 of the format. The zip is uncompressed, and its checksums cover every member. It holds
`checkpoint.json`, and NumPy arrays named `0.npy`, `1.npy` and so on, with no pickle.

The JSON has these keys:

- `format` and `version` are "clarion checkpoint" and 1.
- `player` is there only for a scene. It has `frame`, `fps`, `time_scale`, and the video's time as `whole_frames` plus
  `odd_seconds`. If pictures were drawn, its `shot` has the camera's `time` and `framing`, the `exposure`, the samples
  of any `solids`, and the renderer that they were drawn `by`. So a resumed scene draws the same pictures.
- `systems` is a list.

Each system has these:

- `capacity`, `seed` and `attributes` are as given to `System`.
- `model`, `appearance`, `emitters`, `forces`, `colliders` and `rules` are records. A record has a `type` as in a scene
  file, its `settings`, and a `state` with the exact `transform`, the births `requested` and what a hose has `spent`.
- `run` is null if pools were changed before the first use.

A `run` has these. In its lists, a record that has not yet been through a step may have null.

- `time`, `started`, and the births `dropped` on the host.
- `sweeps` has, for each emitter and then each collider, its matrix at the `end` of the last step, and whether it
  `jumps` next.
- `schedules` has, for each emitter, the part of a birth that its rate still owes.
- `obstacles` has an entry for each collider, which is null unless it is a mesh. It holds the last `mesh` (null for the
  present one), and the mesh that its tree was `built_from` (null for the last).
- `deformations` has an entry for each emitter, which is null unless it is a mesh. It holds the last `mesh` (null for
  the present one), and whether it `jumps` next.
- `storage` has `reach`, the number of slots ever used, and `arrays` with that many rows. It has the `shared` lifetime
  and colour where there is no array, and the `clock` that stands in for a lone pool's ages.
- `events` has the events that are waiting. `trails` and `bodies` are there if the system has any.
- `crowd` has the speeds that set the substeps of a fluid or a flock.
- `filled` and `poured` have each emitter's progress in a fluid.
- `solver` has what a user's own solver saves, if anything.

The `arrays` are little-endian. `x`, `y`, `z`, `vx`, `vy`, `vz`, `age` and `lifetime` are float32 by slot, and a
negative age marks a free slot. `generation` and `color` (RGBA bytes) are uint32. Each stored attribute is an array by
slot, named by `Attribute.array`.

A fluid or a flock keeps its motion in `entry_positions` and `entry_velocities`, in no order of slot, with four float32
to a row. A position's fourth has the slot in its low 31 bits, and its x is NaN if the row is empty. A fluid also has
`excess`, with one float32 to a row.

Four kinds of JSON object stand for other values:

- `{"$float": "inf"}` is a number that JSON lacks.
- `{"$rows": "0.npy"}` is one of the particles' arrays.
- `{"$array": "1.npy"}` is any other array.
- `{"$mesh": [vertices, triangles, colors]}` is a mesh. One with texture coordinates has a fourth item, with its `uv`,
  `textures` and `texture_indices`.
"""

from __future__ import annotations

import dataclasses
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from clarion.errors import ArgumentError, FileError
from clarion.files import as_path
from clarion.files.atomic import TEMPORARY_PREFIX, atomic_write
from clarion.geometry import Mesh, Texture

if TYPE_CHECKING:
    from clarion import Buffer
    from clarion.particles import System

__all__ = [
    "FilePath", "Tree", "changed_setting", "opened", "require", "restore_system", "system_state", "take", "write",
]  # fmt: skip

Tree = dict[str, Any]
FilePath = str | os.PathLike[str]

VERSION = 1
_FORMAT, _INDEX = "clarion checkpoint", "checkpoint.json"
_CHUNK = 2**22  # rows on the host at a time
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, msgspec.ValidationError),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError),
)


@dataclasses.dataclass(frozen=True)
class DeviceRows:
    """The first rows of a buffer. `write` reads them from the device a chunk at a time."""

    buffer: Buffer
    dtype: str
    shape: tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class StoredRows:
    """An array that is still in the open checkpoint."""

    archive: zipfile.ZipFile
    name: str

    def chunks(self, dtype: str, shape: tuple[int, ...]) -> Iterator[tuple[int, NDArray[Any]]]:
        """Yields its rows in chunks, each with the index of its first row."""
        row_bytes = math.prod(shape[1:]) * np.dtype(dtype).itemsize
        with self.archive.open(self.name) as member:
            npy.read_magic(member)
            expected = shape, False, np.dtype(dtype)
            require(npy.read_array_header_1_0(member) == expected, f"{self.name} is not {dtype} {shape}")
            for first in range(0, shape[0], _CHUNK):
                rows = min(_CHUNK, shape[0] - first)
                yield first, np.frombuffer(member.read(rows * row_bytes), dtype).reshape(rows, *shape[1:])
            require(not member.read(1), f"{self.name} is too long")


def require(condition: object, fault: str) -> None:
    """Within `opened`, this refuses the file as damaged."""
    if not condition:
        raise ValueError(fault)


def take(tree: Tree, name: str, annotation: Any) -> Any:
    """Returns a value of the tree. Within `opened`, one that does not fit the annotation is reported as damage."""
    try:
        return msgspec.convert(tree[name], annotation)
    except msgspec.ValidationError as error:
        raise ValueError(f"{name}: {error}") from None


def write(path: FilePath, tree: Tree) -> None:
    """Writes a checkpoint. An earlier file is replaced only once the new one is complete and on the disk."""
    target = as_path("path", path).resolve()
    prefix = f"{TEMPORARY_PREFIX}{zlib.crc32(os.fsencode(target.name)):08x}-"
    try:
        for stale in target.parent.glob(f"{prefix}*.partial"):  # left by a kill during an earlier save
            stale.unlink(missing_ok=True)
        with atomic_write(target, ".partial", prefix) as temporary, temporary.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                index = {"format": _FORMAT, "version": VERSION} | _Encoder(archive).encode(tree)
                archive.writestr(_INDEX, json.dumps(index, allow_nan=False))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise FileError(f"{path}: cannot write the checkpoint: {error.strerror or error}") from None


@contextmanager
def opened(path: FilePath) -> Iterator[Tree]:
    """Opens a checkpoint and yields its tree. An error that its values cause in the block is reported as damage."""
    file = as_path("path", path)
    try:
        with zipfile.ZipFile(file) as archive:
            index = json.loads(archive.read(_INDEX))
            require(index["format"] == _FORMAT, "it has another format")
            if (version := take(index, "version", int)) > VERSION:
                raise FileError(
                    f"{path}: the checkpoint has version {version}, but this Clarion reads up to {VERSION}; upgrade it"
                )
            require(version >= 1, f"there is no version {version}")
            yield _decode(index, archive, {})
    except OSError as error:
        raise FileError(f"{path}: cannot read the checkpoint: {error.strerror or error}") from None
    except _DAMAGE as error:
        reason = f"missing: {error}" if isinstance(error, KeyError) else error
        raise FileError(f"{path}: not a checkpoint, or a damaged one ({reason})") from None


def system_state(system: System, saved_with: Sequence[System] = ()) -> Tree:
    """Waits for the device, and returns the tree that a checkpoint holds for a system.

    `saved_with` lists all the checkpoint's systems, so that `World.load` can link event emitters to their sources.
    """
    return system._state(saved_with)


def restore_system(system: System, state: Tree) -> None:
    """Resumes a saved run. The system must be unused, and have the saved settings."""
    system._restore(state)


def changed_setting(system: System, state: Tree) -> str | None:
    """Returns the name of the system's first setting that differs from the saved one, or None."""
    return system._difference(state)


def mesh_parts(mesh: Mesh) -> list[Any]:
    """Returns the parts of a mesh. Only a mesh with texture coordinates has a fourth part."""
    parts: list[Any] = [mesh.vertices, mesh.triangles, mesh.base_colors]
    if mesh.uv is not None:
        textures = [{"pixels": each.pixels, "wrap": each.wrap, "filter": each.filter} for each in mesh.textures]
        parts.append({"uv": mesh.uv, "textures": textures, "texture_indices": mesh.texture_indices})
    return parts


def _mesh(vertices: Any, triangles: Any, colors: Any, texturing: Tree | None = None) -> Mesh:
    if texturing is None:
        return Mesh(vertices, triangles, colors)
    textured: Tree = texturing | {"textures": [Texture(**saved) for saved in texturing["textures"]]}
    return Mesh(vertices, triangles, colors, **textured)


class _Encoder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names: dict[int, str] = {}  # by id, so that a shared array is stored once; the tree keeps them alive

    def encode(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.encode(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, Mesh):
            return {"$mesh": self.encode(mesh_parts(value))}
        if isinstance(value, np.ndarray | DeviceRows):
            if id(value) not in self._names:
                self._names[id(value)] = f"{len(self._names)}.npy"
                self._store(self._names[id(value)], value)
            return {"$rows" if isinstance(value, DeviceRows) else "$array": self._names[id(value)]}
        if isinstance(value, np.generic):
            value = value.item()
        if not isinstance(value, str | int | float | None):
            raise ArgumentError(f"save: a checkpoint cannot hold a {type(value).__name__}")
        if isinstance(value, float) and not math.isfinite(value):
            return {"$float": str(value)}
        return value

    def _store(self, name: str, value: NDArray[Any] | DeviceRows) -> None:
        with self._archive.open(name, "w", force_zip64=True) as member:
            if isinstance(value, np.ndarray):
                npy.write_array(member, value, allow_pickle=False)
                return
            npy.write_array_header_1_0(member, {"descr": value.dtype, "fortran_order": False, "shape": value.shape})
            for first in range(0, value.shape[0], _CHUNK):
                member.write(value.buffer.read(offset=first, size=min(_CHUNK, value.shape[0] - first)).tobytes())


def _decode(value: Any, archive: zipfile.ZipFile, meshes: dict[str, Mesh]) -> Any:
    match value:
        case {"$float": str(text)}:
            return float(text)
        case {"$rows": str(name)}:
            return StoredRows(archive, name)
        case {"$array": str(name)}:
            with archive.open(name) as member:
                npy.read_magic(member)
                shape, fortran, dtype = npy.read_array_header_1_0(member)
                return np.frombuffer(member.read(), dtype).reshape(shape, order="F" if fortran else "C").copy()
        case {"$mesh": parts}:
            if (key := str(parts)) not in meshes:
                meshes[key] = _mesh(*_decode(parts, archive, meshes))
            return meshes[key]
        case dict():
            return {key: _decode(item, archive, meshes) for key, item in value.items()}
        case list():
            return [_decode(item, archive, meshes) for item in value]
    return value
