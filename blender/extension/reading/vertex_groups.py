"""Reads the weights of a vertex group."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import column


@dataclasses.dataclass(frozen=True)
class Weights:
    """A weight for each vertex of a shape. Weights are equal if their checksums are."""

    checksum: int
    values: NDArray[np.float32] = dataclasses.field(compare=False, repr=False)


def read(obj: Any, mesh: Any, name: str) -> NDArray[np.float32] | None:
    """The weights of an evaluated mesh's float attribute or vertex group, or None if it has neither."""
    attribute = mesh.attributes.get(name)
    if attribute and (attribute.domain, attribute.data_type) == ("POINT", "FLOAT") and attribute.data:
        weights: NDArray[np.float32] = np.nan_to_num(column(attribute.data, "value", "f4", 1)[:, 0]).clip(0, 1)
        return weights
    if (index := obj.vertex_groups.find(name)) < 0:
        return None
    weights = np.zeros(len(mesh.vertices), "f4")
    for row, vertex in enumerate(mesh.vertices):  # Blender has no way to read a group as an array.
        for membership in vertex.groups:
            if membership.group == index:
                weights[row] = membership.weight
    return weights
