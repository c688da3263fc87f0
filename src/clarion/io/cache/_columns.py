"""Joins several systems into one table, for formats that hold a single set of points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles import State

Columns = dict[str, NDArray[Any]]

_STANDARD = "position", "id", "velocity", "color", "size", "age"  # in the order that files have them


def joined_columns(states: Sequence[State], rows: slice = slice(None)) -> Columns:
    """These rows of each system, end to end: the standard attributes, `system`, and their other attributes.

    An attribute is 0 for the systems that lack it.
    """
    columns = {name: _joined([getattr(state, name)[rows] for state in states]) for name in _STANDARD}
    counts = [len(state.id[rows]) for state in states]
    columns["system"] = np.repeat(np.arange(len(states), dtype="i4"), counts)
    for name in dict.fromkeys(name for state in states for name in state.attributes):
        if name in columns:
            raise ArgumentError(f"it has a column `{name}` of its own, so the attribute needs another name")
        arrays = [state.attributes.get(name) for state in states]
        (dtype, shape), *others = {(array.dtype, array.shape[1:]) for array in arrays if array is not None}
        if others:
            raise ArgumentError(f"it has one column `{name}` for all the systems, but they give that different types")
        pairs = zip(arrays, counts, strict=True)
        columns[name] = _joined([np.zeros((n, *shape), dtype) if array is None else array[rows] for array, n in pairs])
    return columns


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
