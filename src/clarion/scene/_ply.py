"""A frame as a binary PLY file. Its rows are of one length, so several writers can each fill a part of it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TYPES = {"float32": "float", "float64": "double", "uint8": "uint8", "int32": "int32"}


def write_rows(path: Path, columns: dict[str, NDArray[Any]], counts: Sequence[int], writer: int) -> None:
    """`counts` has the number of rows that each writer brings."""
    others = {name: column for name, column in columns.items() if column.ndim == 1}
    levels = np.rint(columns["color"].clip(0, 1) * 255).astype("u1")
    properties = {
        **dict(zip("xyz", columns["position"].T, strict=True)),
        **dict(zip(("red", "green", "blue", "alpha"), levels.T, strict=True)),
        **dict(zip(("vx", "vy", "vz"), columns["velocity"].T, strict=True)),
        **others,
        "id": columns["id"].astype("f8"),  # PLY has no 64-bit integers
    }
    rows = np.empty(counts[writer], [(name, column.dtype.newbyteorder("<")) for name, column in properties.items()])
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {sum(counts)}"]
    for name, column in properties.items():
        rows[name] = column
        lines.append(f"property {_TYPES[column.dtype.name]} {name}")
    header = "\n".join([*lines, "end_header\n"]).encode()
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC, 0o666)) as file:
        if not writer:
            file.write(header)
        file.seek(len(header) + sum(counts[:writer]) * rows.itemsize)
        file.write(rows.view("u1").data)
