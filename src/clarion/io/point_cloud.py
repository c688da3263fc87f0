"""Points from a PLY file, to start a system with."""

import dataclasses
import os
from typing import Self

import numpy as np
from numpy.typing import NDArray

from clarion.files import as_path
from clarion.geometry.reading import Source, check_precision, finite_points, read_elements, tell_warnings

__all__ = ["PointCloud"]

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
        """Reads the vertices of a PLY file: `x y z`, and any `vx vy vz` and `red green blue alpha`.

        Points that are not finite are left out, with a warning that counts them.
        """
        source = Source(as_path("PointCloud.path", path))
        with source.reading("a PLY file of points"):
            if source.path.stat().st_size > _MAX_BYTES:
                raise source.error(f"larger than the limit of {_MAX_BYTES >> 30} GiB for a point cloud")
            vertex = read_elements(source.path)[0].get("vertex")
            if vertex is None or not vertex.count or (position := vertex.columns("x", "y", "z")) is None:
                raise source.error("it has no points")
            velocity = vertex.columns("vx", "vy", "vz")
            kept = finite_points(source, position, *([] if velocity is None else [velocity]))
            position, color = position[kept], vertex.colors(kept)
            check_precision(source, position, "move them to the origin first")
        tell_warnings(source)
        return cls(position.astype("f4"), None if velocity is None else velocity[kept].astype("f4"), color)
