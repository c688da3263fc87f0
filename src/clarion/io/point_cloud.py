"""Points from a PLY file, to start a system with."""

import dataclasses
import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.files import as_path
from clarion.geometry.reading import Source, check_precision, finite_points, read_elements, tell_warnings
from clarion.particles import Attribute

__all__ = ["PointCloud"]

_MAX_BYTES = 4 << 30


@dataclasses.dataclass(frozen=True, eq=False)
class PointCloud:
    """Points from a file, as arrays for `System.add`.

    `velocity` and `color` are None if the file has none. Colours are RGBA, from 0 to 1.
    """

    position: NDArray[np.float32]
    velocity: NDArray[np.float32] | None = None
    color: NDArray[np.float32] | None = None
    attributes: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.position)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, attributes: Iterable[Attribute] = ()) -> Self:
        """Reads the vertices of a text or binary PLY file.

        It reads `x y z`, and any `vx vy vz` and `red green blue alpha`. Colours may also be named `r g b`, or
        `diffuse_red` and so on. Faces, ids, ages and sizes are not read, and axes and lengths are taken as they are.

        Given a system's `attributes`, it also reads the stored ones that the file has, for `add(...,
        attributes=cloud.attributes)`. A vector's properties are `name_0`, `name_1` and so on.

        Points that are not finite are left out, with a warning. A cloud that is too far from the origin for float32
        gives a warning too.
        """
        wanted = list(attributes) if isinstance(attributes, Iterable) else None
        if wanted is None or not all(isinstance(each, Attribute) for each in wanted):
            raise ArgumentError(f"PointCloud.attributes: expected a model's `attributes`, got {attributes!r}")
        source = Source(as_path("PointCloud.path", path))
        with source.reading("a PLY file of points"):
            if source.path.stat().st_size > _MAX_BYTES:
                raise source.error(f"larger than the limit of {_MAX_BYTES >> 30} GiB for a point cloud")
            vertex = read_elements(source.path)[0].get("vertex")
            if vertex is None or not vertex.count or (position := vertex.columns("x", "y", "z")) is None:
                raise source.error("it has no points")
            velocity = vertex.columns("vx", "vy", "vz")
            own = {each: vertex.columns(*_properties(each)) for each in wanted if each.stored}
            found = {each: columns for each, columns in own.items() if columns is not None}
            kept = finite_points(source, position, *([] if velocity is None else [velocity]), *found.values())
            position, color = position[kept], vertex.colors(kept)
            check_precision(source, position, "move them to the origin first")
        tell_warnings(source)
        # Attributes keep the file's type, so that `System.add` refuses any value that the attribute cannot hold.
        values = {each.name: columns[kept].reshape(-1, *each.shape) for each, columns in found.items()}
        return cls(position.astype("f4"), None if velocity is None else velocity[kept].astype("f4"), color, values)


def _properties(attribute: Attribute) -> list[str]:
    """The PLY properties that hold an attribute. The reader gives all names in lower case."""
    name = attribute.name.lower()
    return [f"{name}_{index}" for index in range(attribute.shape[0])] if attribute.shape else [name]
