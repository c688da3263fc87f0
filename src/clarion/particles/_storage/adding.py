"""Checks the arrays that users give to `System.add` and `System.remove`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.errors import ArgumentError
from clarion.particles._emitters.emitters import packed_color
from clarion.particles._storage.attributes import Attribute
from clarion.particles._storage.storage import Storage
from clarion.records import Color, checked, suggestion


class Rows(NamedTuple):
    positions: NDArray[np.float32]
    velocities: NDArray[np.float32] | None
    lifetimes: NDArray[np.float32]
    colors: NDArray[np.uint32]
    attributes: Mapping[str, NDArray[Any]] = {}

    def where(self, kept: NDArray[np.bool_]) -> Rows:
        velocities = None if self.velocities is None else self.velocities[kept]
        attributes = {name: values[kept] for name, values in self.attributes.items()}
        return Rows(self.positions[kept], velocities, self.lifetimes[kept], self.colors[kept], attributes)


def checked_rows(position: ArrayLike, velocity: ArrayLike | None, lifetime: ArrayLike, color: ArrayLike | str) -> Rows:
    positions = _floats("position", position)
    positions = positions if positions.size else positions.reshape(0, 3)
    count = len(np.atleast_2d(positions))
    positions = _rows("position", positions, count, (3,))
    velocities = None if velocity is None else _rows("velocity", _floats("velocity", velocity), count, (3,))
    for name, rows in ("position", positions), ("velocity", velocities):
        if rows is not None and not np.isfinite(rows).all():
            raise ArgumentError(f"add: {name} is not finite in row {np.isfinite(rows).all(axis=1).argmin()}")
    lifetimes = _rows("lifetime", _floats("lifetime", lifetime), count, ())
    if not (lifetimes > 0).all():
        raise ArgumentError("add: every lifetime must be above 0")
    return Rows(positions, velocities, lifetimes, _colors(color, count))


def checked_attributes(
    given: Mapping[str, ArrayLike], schema: Sequence[Attribute], count: int
) -> dict[str, NDArray[Any]]:
    if not isinstance(given, Mapping):
        raise ArgumentError(f"add: attributes must be a dict of arrays by name, got {type(given).__name__}")
    stored, columns = {each.name: each for each in schema if each.stored}, {}
    for name, value in given.items():
        if name not in stored:
            remedy = suggestion(str(name), stored) if stored else "this model stores none"
            raise ArgumentError(f"add: {name!r} is not a stored attribute; {remedy}")
        columns[name] = _rows(name, _numbers(name, value, stored[name].dtype), count, stored[name].shape)
    return columns


def add(storage: Storage, rows: Rows) -> NDArray[np.uint64]:
    if not len(rows.positions):
        return np.empty(0, "u8")
    storage.store_ages()
    columns: dict[str, Any] = {}
    for name, values in ("lifetime", rows.lifetimes), ("color", rows.colors):
        storage.expect(name, values[0].item() if (values == values[0]).all() else None)
        columns[name + "s"] = None if storage.arrays[name] is None else values
    return storage.insert(
        len(rows.positions), rows.attributes, places=rows.positions, speeds=rows.velocities, **columns
    )


def as_ids(ids: ArrayLike) -> NDArray[np.uint64]:
    array = np.ravel(ids)
    if array.size and (array.dtype.kind not in "iu" or (array < 0).any()):
        raise ArgumentError(f"remove: expected ids, which are whole numbers from 0 up, got {array.dtype} {array[:3]}")
    return array.astype("u8")


def _colors(color: ArrayLike | str, count: int) -> NDArray[np.uint32]:
    channels = _floats("color", checked("add: color", Color, color) if isinstance(color, str) else color)
    if channels.shape[-1:] == (3,):
        channels = np.concatenate([channels, np.ones_like(channels[..., :1])], axis=-1)
    if channels.shape[-1:] != (4,) or not ((channels >= 0) & (channels <= 1)).all():
        raise ArgumentError("add: a color is 3 or 4 numbers from 0 to 1")
    return _rows("color", packed_color(channels), count, ())


def _numbers(name: str, value: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Converts to `dtype`. It may round floats, but refuses to truncate or wrap integers."""
    try:
        given = np.asarray(value)
        with np.errstate(over="ignore", invalid="ignore"):
            array = given.astype(dtype, casting="same_kind" if dtype.kind == "f" else "unsafe")
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"add: {name} must be numbers: {error}") from None
    if not (np.isfinite(array).all() if dtype.kind == "f" else np.array_equal(array, given)):
        raise ArgumentError(f"add: {name} has a value that is not a finite {dtype}")
    return array


def _floats(name: str, value: ArrayLike) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            return np.asarray(value, "f4")
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"add: {name} must be numbers: {error}") from None


def _rows(name: str, array: NDArray[Any], count: int, row: tuple[int, ...]) -> NDArray[Any]:
    if array.shape not in (row, (1, *row), (count, *row)):
        raise ArgumentError(f"add: {name} has shape {array.shape}; expected {(count, *row)} or {row}")
    return np.ascontiguousarray(np.broadcast_to(array, (count, *row)))
