"""The layout of an OpenVDB file: a header, and for each grid its name, metadata, transform and tree."""

import struct
import uuid
import zlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.files.atomic import atomic_write
from clarion.io.vdb._tree import Tree

# The magic number, the format's version, the library version that defined it, and that grids have offsets.
_HEADER = struct.pack("<q3I?", 0x56444220, 224, 5, 0, True)
_ACTIVE_MASK_AND_BLOSC = 2 | 4
_OFFSETS = struct.Struct("<3q")


class Grid(NamedTuple):
    name: str
    values: NDArray[np.float32]
    """Indexed by x, y and z, with a last axis of 3 for a velocity."""
    origin: Sequence[float]
    """The low corner of the first voxel, in metres."""
    voxel_size: float
    where: NDArray[np.bool_] | None = None
    """Voxels outside this mask are not stored, and read as zero."""


def write_grids(path: Path, grids: Sequence[Grid]) -> None:
    """Writes one file, which appears only once it is whole. The same grids give the same bytes."""
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        file.write(_HEADER + _identifier(()))
        file.write(_metadata({"creator": "Clarion"}) + struct.pack("<i", len(grids)))
        checksums = [_write_grid(file, grid) for grid in grids]
        file.seek(len(_HEADER))
        file.write(_identifier(checksums))


def _identifier(checksums: Iterable[int]) -> bytes:
    """Readers tell by this whether a file has changed."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(list(checksums)))).encode()


def _write_grid(file: BinaryIO, grid: Grid) -> int:
    """Returns a checksum of it."""
    values = np.asarray(grid.values, "<f4")
    is_vector = values.ndim == 4
    tree = Tree(values if is_vector else values[..., None], grid.where)
    facts: dict[str, str | int | list[int]] = {
        "name": grid.name,
        "file_bbox_min": tree.bounds[0],
        "file_bbox_max": tree.bounds[1],
        "file_voxel_count": tree.voxel_count,
        "file_compression": "blosc + active values",
        **({"vector_type": "contravariant relative"} if is_vector else {"class": "fog volume"}),
    }
    file.write(_string(grid.name) + _string(f"Tree_{'vec3s' if is_vector else 'float'}_5_4_3") + _string(""))
    start = file.tell() + _OFFSETS.size
    head = struct.pack("<I", _ACTIVE_MASK_AND_BLOSC) + _metadata(facts) + _transform(grid) + b"".join(tree.topology())
    file.seek(start)
    checksum = 0
    for part in chain([head], tree.buffers()):
        file.write(part)
        checksum = zlib.crc32(part, checksum)
    end = file.tell()
    file.seek(start - _OFFSETS.size)
    file.write(_OFFSETS.pack(start, start + len(head), end))
    file.seek(end)
    return checksum


def _transform(grid: Grid) -> bytes:
    """OpenVDB's whole indices are the centres of voxels."""
    size = grid.voxel_size
    centre = np.asarray(grid.origin, "<f8") + size / 2
    scales = np.repeat(np.array([size, size, 1 / size, 1 / size**2, 0.5 / size], "<f8"), 3)
    return _string("UniformScaleTranslateMap") + struct.pack("<18d", *centre, *scales)


def _metadata(facts: Mapping[str, str | int | list[int]]) -> bytes:
    parts = [struct.pack("<I", len(facts))]
    for name, value in facts.items():
        if isinstance(value, str):
            parts += [_string(name), _string("string"), _string(value)]
        elif isinstance(value, int):
            parts += [_string(name), _string("int64"), struct.pack("<Iq", 8, value)]
        else:
            parts += [_string(name), _string("vec3i"), struct.pack("<I3i", 12, *value)]
    return b"".join(parts)


def _string(text: str) -> bytes:
    encoded = text.encode()
    return struct.pack("<I", len(encoded)) + encoded
