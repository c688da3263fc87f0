"""Points from a PLY file, to start a system with."""

import dataclasses
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clarion.errors import FileError
from clarion.types._convert import as_path

_MAX_BYTES = 4 << 30


@dataclasses.dataclass(frozen=True, eq=False)
class PointCloud:
    """Rows for `System.add`. `velocity` and `color` (RGBA from 0 to 1) are None if the file has none."""

    position: NDArray[np.float32]
    velocity: NDArray[np.float32] | None = None
    color: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return len(self.position)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads the vertices of a PLY file: `x y z`, and any `vx vy vz` and `red green blue alpha`."""
        path = as_path("PointCloud.path", path)
        try:
            columns = _vertex_columns(path)
        except FileError:
            raise
        except OSError as error:
            raise FileError(f"{path}: cannot be read: {error.strerror}") from None
        except Exception as error:  # trimesh reports a damaged file by whatever its parser trips over
            raise FileError(f"{path}: not a whole PLY file of points: {error}") from None
        position, velocity = _stacked(columns, "x", "y", "z"), _stacked(columns, "vx", "vy", "vz")
        if position is None or not len(position):
            raise FileError(f"{path}: it has no points")
        for name in "red", "green", "blue", "alpha":
            if name in columns and columns[name].dtype.kind in "iu":
                columns[name] = columns[name] / (65535 if columns[name].dtype.itemsize == 2 else 255)
        color = _stacked({"alpha": np.ones(len(position))} | columns, "red", "green", "blue", "alpha")
        for name, rows in ("position", position), ("velocity", velocity):
            if rows is not None and not np.isfinite(rows).all():
                raise FileError(f"{path}: the {name} of point {np.isfinite(rows).all(axis=1).argmin()} is not finite")
        if color is not None and not ((color >= 0) & (color <= 1)).all():
            raise FileError(f"{path}: expected colours as bytes, or as floats from 0 to 1")
        return cls(position, velocity, color)


def _vertex_columns(path: Path) -> dict[str, NDArray[Any]]:
    from trimesh.exchange.ply import load_ply

    if path.stat().st_size > _MAX_BYTES:
        raise FileError(f"{path}: larger than the limit of {_MAX_BYTES >> 30} GiB for a point cloud")
    with path.open("rb") as file:
        if b"end_header" not in file.read(1 << 20):
            raise ValueError("it has no header")
        file.seek(0)
        loaded: Any = load_ply(file, fix_texture=False, skip_materials=True)
    vertices = loaded["metadata"]["_ply_raw"].get("vertex")
    if not vertices or not vertices["length"]:
        return {}
    columns = {name: np.ravel(vertices["data"][name]) for name in vertices["properties"]}
    if any(len(column) != vertices["length"] or column.dtype == object for column in columns.values()):
        raise ValueError(f"its header promises {vertices['length']:,}")
    return columns


def _stacked(columns: dict[str, NDArray[Any]], *names: str) -> NDArray[np.float32] | None:
    if not all(name in columns for name in names):
        return None
    with np.errstate(over="ignore"):
        return np.column_stack([columns[name] for name in names]).astype("f4")
