"""A binary PLY file for each frame. All rows have the same length, so several shards can each fill a part of it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.files.atomic import atomic_write
from clarion.io.cache._columns import Columns, joined_columns
from clarion.io.cache._format import Format, Frame, KeepsOnlyLast
from clarion.io.cache._surfaces import Surface
from clarion.particles import State

_BLOCK = 2**14  # rows that are interleaved at a time, so that they stay in the processor's cache
_FLOAT_TYPES = {"float32": "float", "float64": "double"}  # Integer types have NumPy's names.


class PlyFrames(Format):
    suffixes, example, is_numbered = (".ply",), "cache/%04d.ply", True
    why_not_sharded, holds_surfaces = None, True

    def check(self, states: Sequence[State]) -> None:
        _rows(joined_columns(states, slice(0)), slice(0))

    def add(self, frame: Frame) -> None:
        with atomic_write(self.pattern.prepared(frame.number)) as temporary:
            if frame.surfaces:
                _write_surface(temporary, Surface.joined(frame.surfaces.values()))
            else:
                write_rows(temporary, joined_columns(frame.states), [sum(map(len, frame.states))], 0)

    def write_shard(self, frame: Frame, prefix: str, counts: Sequence[int]) -> None:
        write_rows(self._shared_file(frame.number, prefix), joined_columns(frame.states), counts, self.shard)

    def commit_shards(self, number: int, prefix: str) -> None:
        self._shared_file(number, prefix).replace(self.pattern.prepared(number))

    def _shared_file(self, number: int, prefix: str) -> Path:
        return self.folder / f"{prefix}-{number}.ply"


class PlyStill(KeepsOnlyLast, PlyFrames):
    example = "last-frame.ply"


def write_rows(path: Path, columns: Columns, counts: Sequence[int], shard: int) -> None:
    """Writes one shard's rows at their place in the file. `counts` has the number of rows of every shard."""
    row = _rows(columns, slice(0)).dtype
    header = _header(row, sum(counts))
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC, 0o666)) as file:
        if not shard:
            file.write(header)
        file.seek(len(header) + sum(counts[:shard]) * row.itemsize)
        for first in range(0, counts[shard], _BLOCK):
            file.write(_rows(columns, slice(first, first + _BLOCK)).view("u1").data)


def _write_surface(path: Path, surface: Surface) -> None:
    normals = dict(zip(("nx", "ny", "nz"), surface.normals.T, strict=True))
    columns = {"position": surface.vertices, "color": surface.colors, "velocity": surface.velocities, **normals}
    faces = np.empty(len(surface.triangles), [("count", "u1"), ("corners", "<u4", 3)])
    faces["count"], faces["corners"] = 3, surface.triangles
    face_lines = f"element face {len(faces)}", "property list uchar uint vertex_indices"
    with path.open("wb") as file:
        file.write(_header(_rows(columns, slice(0)).dtype, len(surface.vertices), *face_lines))
        for first in range(0, len(surface.vertices), _BLOCK):
            file.write(_rows(columns, slice(first, first + _BLOCK)).view("u1").data)
        file.write(faces.view("u1").data)


def _header(row: np.dtype[Any], count: int, *further_lines: str) -> bytes:
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {count}"]
    lines += [f"property {_FLOAT_TYPES.get(row[name].name, row[name].name)} {name}" for name in row.names or ()]
    return "\n".join([*lines, *further_lines, "end_header\n"]).encode()


def _rows(columns: Columns, part: slice) -> NDArray[Any]:
    """Some of the rows as a structured array, with a field for each of the file's properties."""
    columns = {name: column[part] for name, column in columns.items()}
    levels = np.rint(columns.pop("color").clip(0, 1) * 255).astype("u1")
    properties = {
        **dict(zip("xyz", columns.pop("position").T, strict=True)),
        **dict(zip(("red", "green", "blue", "alpha"), levels.T, strict=True)),
        **dict(zip(("vx", "vy", "vz"), columns.pop("velocity").T, strict=True)),
    }
    for attribute, column in columns.items():
        for name, values in _components(attribute, column).items():
            if name in properties:
                raise ArgumentError(f"it has a property `{name}` already, so `{attribute}` needs another name")
            properties[name] = values.astype("f8") if values.itemsize == 8 else values  # PLY has no 64-bit integers.
    rows = np.empty(len(levels), [(name, column.dtype.newbyteorder("<")) for name, column in properties.items()])
    for name, column in properties.items():
        rows[name] = column
    return rows


def _components(name: str, column: NDArray[Any]) -> Columns:
    """PLY has only scalar properties, so a vector becomes `name_0`, `name_1` and so on."""
    return {name: column} if column.ndim == 1 else {f"{name}_{index}": each for index, each in enumerate(column.T)}
