"""Converts Python values to an array of a buffer's elements. A struct is checked just as a kernel's argument is."""

import functools
from collections.abc import Callable
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.errors import ArgumentError
from clarion.types.convert import as_array, cast, packer
from clarion.types.datatype import DataType
from clarion.types.layout import StructType, as_struct, difference, is_complex
from clarion.types.packing import FieldError, Packer, value_packer

__all__ = ["Values", "as_element", "as_elements"]

Values: TypeAlias = ArrayLike | Any  # Any admits structs, whose classes share no base

_struct_packer: Callable[[StructType], Packer] = functools.lru_cache(64)(value_packer)


def as_elements(values: Any, type: DataType) -> NDArray[Any]:
    """One value or an array of them, in the type's dtype. A vector's lanes are the last axis."""
    if isinstance(values, np.ndarray) and values.dtype == type.scalar:
        return np.asarray(values)
    if type.scalar.names:
        return _records(values, as_struct(type))
    if type.lanes == 4 and _is_quaternion(values):
        return as_element(values, type)
    if type.lanes == 4 and isinstance(values, list | tuple) and values and _is_quaternion(values[0]):
        return np.stack([as_element(each, type) for each in values])
    return cast(as_array(values), type.scalar)


def as_element(value: Any, type: DataType) -> NDArray[Any]:
    """One value, with an axis of lanes. A single number is repeated in every lane, or in every field."""
    if type.scalar.names and not isinstance(value, int | float | np.integer | np.floating):
        return np.frombuffer(_struct_packer(as_struct(type))(value), type.scalar)
    if type.scalar.kind == "V":
        return _repeated(value, type.scalar).reshape(1)
    if _is_quaternion(value) or (type.lanes == 16 and np.shape(value) in ((3, 3), (4, 4))):
        return np.frombuffer(packer(type)(value), type.scalar)[: type.lanes]
    return np.broadcast_to(cast(as_array(value), type.scalar), (type.lanes,))


def _is_quaternion(value: object) -> bool:
    """Whether it is a PyGLM quaternion, which NumPy would read with w first."""
    return isinstance(getattr(value, "w", None), float)


def _repeated(number: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    record = np.zeros((), dtype)
    if isinstance(number, Number) and not number:
        return record
    if not dtype.names:
        return np.frombuffer(packer(DataType(str(dtype), dtype))(number), dtype).reshape(())
    for name in dtype.names:
        try:
            record[name] = _repeated(number, dtype[name].base)
        except ArgumentError as error:
            raise FieldError.within(f".{name}", error) from None
    return record


def _records(values: Any, struct: StructType) -> NDArray[Any]:
    pack = _struct_packer(struct)

    def one(value: Any) -> NDArray[Any]:
        return np.frombuffer(pack(value), struct.scalar).reshape(())

    def many(rows: Any) -> NDArray[Any]:
        parts = []
        for index, row in enumerate(rows):
            try:
                parts.append(either(row))
            except ArgumentError as error:
                raise FieldError.within(f"[{index}]", error) from None
        shapes = {part.shape for part in parts} or {()}
        if len(shapes) > 1:
            raise ArgumentError(f"the rows of {struct} are not all of one length")
        # Joined as bytes, since NumPy's concatenation would drop the padding.
        data = bytearray().join(part.tobytes() for part in parts)
        return np.frombuffer(data, struct.scalar).reshape(len(parts), *shapes.pop())

    def either(value: Any) -> NDArray[Any]:
        if not isinstance(value, list | tuple):
            return _converted(as_array(value), struct) if np.ndim(value) else one(value)
        # A sequence may hold one struct's fields, or structs. Both are tried, and the likelier one's error is raised.
        is_full_tuple = isinstance(value, tuple) and len(value) == len(struct.fields)
        likelier, other = (one, many) if is_full_tuple or (value and isinstance(value[0], Number)) else (many, one)
        try:
            return likelier(value)
        except ArgumentError as fault:
            try:
                return other(value)
            except ArgumentError:
                raise fault from None

    return either(values)


def _converted(array: NDArray[Any], struct: StructType) -> NDArray[Any]:
    """Converts records that have the struct's fields, in any layout, to the struct's own layout."""
    if is_complex(struct, array.dtype) and array.dtype.isnative:
        return array.view(struct.scalar)
    if not array.dtype.names or array.dtype.newbyteorder("=") == struct.scalar:
        return cast(array, struct.scalar)
    if not (fault := difference(struct, array.dtype)):
        return array.view(struct.scalar)
    if struct.has_unions or set(array.dtype.names) != {field.name for field in struct.fields}:
        raise ArgumentError(f"the records' layout is not that of {struct}: {fault}")
    records = np.zeros(array.shape, struct.scalar)
    for field in struct.fields:
        source, target = array[field.name], records[field.name]
        try:
            if source.shape != target.shape or (source.dtype.kind in "iu" and target.dtype.kind in "bV"):
                pack, rows = value_packer(field.type, field.shape), source.reshape(-1, *source.shape[array.ndim :])
                data = b"".join(pack(row)[: field.dtype.itemsize] for row in rows)
                target[...] = np.frombuffer(data, target.dtype).reshape(target.shape)
            elif isinstance(field.type, StructType):
                target[...] = _converted(source, field.type)
            else:
                target[...] = cast(source, target.dtype)
        except ArgumentError as error:
            raise FieldError.within(f".{field.name}", error) from None
    return records
