"""Checks the arrays that users give to `System.add`, `write` and `remove`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.compute import Buffer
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
    attributes: Mapping[str, NDArray[Any]] = {}  # by the name of the array

    def where(self, kept: NDArray[np.bool_]) -> Rows:
        velocities = None if self.velocities is None else self.velocities[kept]
        attributes = {name: values[kept] for name, values in self.attributes.items()}
        return Rows(self.positions[kept], velocities, self.lifetimes[kept], self.colors[kept], attributes)


class Changes(NamedTuple):
    """What `System.write` sets."""

    positions: NDArray[np.float32] | None
    velocities: NDArray[np.float32] | None
    columns: Mapping[str, NDArray[Any]]  # by the name of the array


def checked_rows(
    position: ArrayLike, velocity: ArrayLike | None, lifetime: ArrayLike, color: ArrayLike | str,
    attributes: Mapping[str, ArrayLike] | None = None, schema: Sequence[Attribute] = (), size: ArrayLike | None = None,
) -> Rows:  # fmt: skip
    positions = _Columns("add", 0).floats("position", position)
    positions = positions if positions.size else positions.reshape(0, 3)
    check = _Columns("add", len(np.atleast_2d(positions)))
    return Rows(
        check.vectors("position", positions),
        None if velocity is None else check.vectors("velocity", velocity),
        check.lifetimes(lifetime),
        check.colors(color),
        check.attributes(attributes, schema) | ({} if size is None else {"own_size": check.sizes(size)}),
    )


def checked_changes(count: int, given: Mapping[str, Any], schema: Sequence[Attribute]) -> Changes:
    """`given` has the keywords of `System.write`."""
    check = _Columns("write", count)
    columns = check.attributes(given["attributes"], schema)
    for name, array, convert in (
        ("lifetime", "lifetime", check.lifetimes), ("color", "color", check.colors), ("size", "own_size", check.sizes),
    ):  # fmt: skip
        if given[name] is not None:
            columns[array] = convert(given[name])
    position, velocity = (None if given[n] is None else check.vectors(n, given[n]) for n in ("position", "velocity"))
    return Changes(position, velocity, columns)


def add(storage: Storage, rows: Rows) -> Buffer:
    storage.store_ages()
    columns: dict[str, Any] = {}
    for name, values in ("lifetime", rows.lifetimes), ("color", rows.colors):
        storage.expect(name, values[0].item() if (values == values[0]).all() else None)
        columns[name + "s"] = None if storage.arrays[name] is None else values
    return storage.insert(
        len(rows.positions), rows.attributes, places=rows.positions, speeds=rows.velocities, **columns
    )


def as_ids(call: str, ids: ArrayLike) -> NDArray[np.uint64]:
    array = np.ravel(ids)
    if array.size and (array.dtype.kind not in "iu" or (array < 0).any()):
        raise ArgumentError(f"{call}: expected ids, which are whole numbers from 0 up, got {array.dtype} {array[:3]}")
    return array.astype("u8")


class _Columns:
    """Turns the arguments of one call into arrays with a row for each of `count` particles."""

    def __init__(self, call: str, count: int) -> None:
        self._call, self._count = call, count

    def vectors(self, name: str, value: ArrayLike) -> NDArray[np.float32]:
        rows = self._rows(name, self.floats(name, value), (3,))
        if not np.isfinite(rows).all():
            raise self._error(f"{name} is not finite in row {np.isfinite(rows).all(axis=1).argmin()}")
        return rows

    def lifetimes(self, value: ArrayLike) -> NDArray[np.float32]:
        rows = self._rows("lifetime", self.floats("lifetime", value), ())
        if not (rows > 0).all():
            raise self._error("every lifetime must be above 0")
        return rows

    def sizes(self, value: ArrayLike) -> NDArray[np.float32]:
        rows = self._rows("size", self._numbers("size", value, np.dtype("f4")), ())
        if (rows < 0).any():
            raise self._error("no size may be below 0")
        return rows

    def colors(self, color: ArrayLike | str) -> NDArray[np.uint32]:
        is_text = isinstance(color, str)
        channels = self.floats("color", checked(f"{self._call}: color", Color, color) if is_text else color)
        if channels.shape[-1:] == (3,):
            channels = np.concatenate([channels, np.ones_like(channels[..., :1])], axis=-1)
        if channels.shape[-1:] != (4,) or not ((channels >= 0) & (channels <= 1)).all():
            raise self._error("a color is 3 or 4 numbers from 0 to 1")
        return self._rows("color", packed_color(channels), ())

    def attributes(self, given: Mapping[str, ArrayLike] | None, schema: Sequence[Attribute]) -> dict[str, NDArray[Any]]:
        if not isinstance(given, Mapping | None):
            raise self._error(f"attributes must be a dict of arrays by name, got {type(given).__name__}")
        stored, columns = {each.name: each for each in schema if each.stored}, {}
        for name, value in (given or {}).items():
            if name not in stored:
                remedy = suggestion(str(name), stored) if stored else "this system stores none"
                raise self._error(f"{name!r} is not a stored attribute; {remedy}")
            each = stored[name]
            columns[each.array] = self._rows(name, self._numbers(name, value, each.dtype), each.shape)
        return columns

    def floats(self, name: str, value: ArrayLike) -> NDArray[np.float32]:
        try:
            with np.errstate(over="ignore"):
                return np.asarray(value, "f4")
        except (TypeError, ValueError) as error:
            raise self._error(f"{name} must be numbers: {error}") from None

    def _numbers(self, name: str, value: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
        """Converts to `dtype`. It may round floats, but refuses to truncate or wrap integers."""
        try:
            given = np.asarray(value)
            if dtype == "u8" and given.dtype.kind == "f":  # NumPy rounds a list of small and huge integers
                given = np.asarray(value, object)
            with np.errstate(over="ignore", invalid="ignore"):
                array = given.astype(dtype, casting="same_kind" if dtype.kind == "f" else "unsafe")
        except (TypeError, ValueError, OverflowError) as error:
            raise self._error(f"{name} must be numbers: {error}") from None
        if not (np.isfinite(array).all() if dtype.kind == "f" else np.array_equal(array, given)):
            raise self._error(f"{name} has a value that is not a finite {dtype}")
        return array

    def _rows(self, name: str, array: NDArray[Any], row: tuple[int, ...]) -> NDArray[Any]:
        if array.shape not in (row, (1, *row), (self._count, *row)):
            raise self._error(f"{name} has shape {array.shape}; expected {(self._count, *row)} or {row}")
        return np.ascontiguousarray(np.broadcast_to(array, (self._count, *row)))

    def _error(self, reason: str) -> ArgumentError:
        return ArgumentError(f"{self._call}: {reason}")
