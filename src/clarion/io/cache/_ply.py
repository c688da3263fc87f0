"""A frame as a binary PLY file. Its rows are of one length, so several writers can each fill a part of it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]

_BLOCK = 2**14  # rows that are interleaved at a time, so that they stay in the cache
_TYPES = {"float32": "float", "float64": "double", "uint8": "uint8", "int32": "int32"}


def write_rows(path: Path, columns: Columns, counts: Sequence[int], writer: int) -> None:
    """`counts` has the number of rows that each writer brings."""
    row = _rows(columns, slice(0)).dtype
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {sum(counts)}"]
    lines += [f"property {_TYPES[row[name].name]} {name}" for name in row.names or ()]
    header = "\n".join([*lines, "end_header\n"]).encode()
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC, 0o666)) as file:
        if not writer:
            file.write(header)
        file.seek(len(header) + sum(counts[:writer]) * row.itemsize)
        for first in range(0, counts[writer], _BLOCK):
            file.write(_rows(columns, slice(first, first + _BLOCK)).view("u1").data)


def _rows(columns: Columns, part: slice) -> NDArray[Any]:
    columns = {name: column[part] for name, column in columns.items()}
    levels = np.rint(columns["color"].clip(0, 1) * 255).astype("u1")
    properties = {
        **dict(zip("xyz", columns["position"].T, strict=True)),
        **dict(zip(("red", "green", "blue", "alpha"), levels.T, strict=True)),
        **dict(zip(("vx", "vy", "vz"), columns["velocity"].T, strict=True)),
        **{name: column for name, column in columns.items() if column.ndim == 1},
        "id": columns["id"].astype("f8"),  # PLY has no 64-bit integers
    }
    rows = np.empty(len(levels), [(name, column.dtype.newbyteorder("<")) for name, column in properties.items()])
    for name, column in properties.items():
        rows[name] = column
    return rows
