"""Converts Python values to a device's bytes.

A value may be rounded to a narrower float, but is never wrapped or truncated.
"""

import functools
import reprlib
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.types.datatype import DataType

__all__ = ["PACK_ERRORS", "as_array", "cast", "describe", "layout", "packer"]

_STRUCT_CODES = {
    "i1": "b", "u1": "B", "i2": "h", "u2": "H", "i4": "i", "u4": "I", "i8": "q", "u8": "Q",
    "f2": "e", "f4": "f", "f8": "d",
}  # fmt: skip
_CASTABLE_KINDS = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}
PACK_ERRORS = (struct.error, OverflowError, TypeError)


def describe(value: object) -> str:
    """A short phrase for a value in an error message."""
    if isinstance(value, np.ndarray):
        return f"a NumPy array of {value.dtype} with shape {value.shape}"
    return reprlib.repr(value) if isinstance(value, list | tuple | str | bytes | dict) else repr(value)


def as_array(values: object) -> NDArray[Any]:
    if type(values) is np.ndarray:
        return values
    try:
        if isinstance(values, list | tuple) and values and hasattr(values[0], "_clarion_record"):
            if any(type(each) is not type(values[0]) for each in values):
                raise TypeError("its structs are not all of one type")
            data = bytearray().join(each._clarion_record.tobytes() for each in values)
            return np.frombuffer(data, values[0].dtype)
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{describe(values)} is not an array: {error}") from None


def cast(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The same numbers in another dtype."""
    if array.dtype == dtype:
        return array
    same_records = dtype.kind == "V" and array.dtype.newbyteorder("=") == dtype
    if array.size and not same_records and array.dtype.kind not in _CASTABLE_KINDS.get(dtype.kind, ""):
        raise ArgumentError(f"{array.dtype} values cannot be stored as {dtype}: convert them first, with astype")
    if array.size and dtype.kind in "iu" and not np.can_cast(array.dtype, dtype):
        limits = np.iinfo(dtype)
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                raise ArgumentError(f"{extreme} does not fit {dtype}, which holds {limits.min} to {limits.max}")
    try:
        with np.errstate(over="raise"):
            return array.astype(dtype)
    except FloatingPointError:
        raise ArgumentError(f"a value is too large for {dtype}") from None


@functools.cache
def layout(type: DataType) -> struct.Struct:
    padding = type.itemsize - type.lanes * type.scalar.itemsize
    return struct.Struct(f"={type.lanes}{_STRUCT_CODES[type.scalar.str[1:]]}{padding}x")


def packer(type: DataType) -> Callable[[Any], bytes]:
    """A function from a number, or a vector's numbers, to bytes."""
    if type.scalar.str[1:] not in _STRUCT_CODES:
        return functools.partial(_pack_other, type.scalar)
    pack, is_scalar, numpy_values = layout(type).pack, type.lanes == 1, (np.ndarray, np.generic)

    def convert(value: Any) -> bytes:
        try:
            if is_scalar and value.__class__ is float:
                return pack(value)
            plain = value.tolist() if isinstance(value, numpy_values) else value
            if is_scalar:
                return pack(plain)
            return pack(*_lanes(plain, type.lanes))
        except (*PACK_ERRORS, ValueError, AttributeError):
            raise ArgumentError(f"expected {_expectation(type)}, got {describe(value)}") from None

    return convert


def _pack_other(dtype: np.dtype[Any], value: Any) -> bytes:
    """Packs a field that is not a real number: a bool, a pointer's opaque bytes, or another of NumPy's types."""
    if dtype.kind == "b":
        if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
            return bytes([int(value)])
        raise ArgumentError(f"expected True or False, got {describe(value)}")
    if dtype.kind == "V":
        if value is None or (isinstance(value, int | np.integer) and value == 0):
            return bytes(dtype.itemsize)
        data = value.tobytes() if isinstance(value, np.void) else value
        if isinstance(data, bytes | bytearray) and len(data) == dtype.itemsize:
            return bytes(data)
        raise ArgumentError(f"expected {dtype.itemsize} opaque bytes, or None for zeros, got {describe(value)}")
    array = as_array(value)
    if array.ndim or (dtype.kind != "c" and not np.can_cast(array.dtype, dtype)):
        raise ArgumentError(f"expected one {dtype}, got {describe(value)}")
    return (cast(array, dtype) if dtype.kind == "c" else array.astype(dtype)).tobytes()


def _lanes(value: Any, count: int) -> Sequence[Any]:
    """A vector's numbers. A matrix goes row by row, and a quaternion as x, y, z, w."""
    if not isinstance(value, tuple | list):
        if count == 4 and hasattr(value, "w"):  # PyGLM stores and iterates a quaternion with w first
            return value.x, value.y, value.z, value.w
        # PyGLM lists a matrix by columns, and its versions differ in what they show to NumPy.
        value = (np.transpose(value.to_list()) if hasattr(value, "to_list") else np.asarray(value)).tolist()
        if not isinstance(value, list):
            raise TypeError
    if len(value) == count:
        return value  # type: ignore[no-any-return]
    if count == 16 and len(value) in (3, 4) and all(len(row) == len(value) for row in value):
        if len(value) == 3:
            return *value[0], 0, *value[1], 0, *value[2], 0, 0, 0, 0, 0
        return *value[0], *value[1], *value[2], *value[3]
    raise ValueError


def _expectation(type: DataType) -> str:
    if type.scalar.kind == "f":
        noun, bounds = "number", f"within ±{float(np.finfo(type.scalar).max):.3g}"
    else:
        noun, bounds = "whole number", f"from {np.iinfo(type.scalar).min} to {np.iinfo(type.scalar).max}"
    matrix = ", or a 3x3 or 4x4 matrix" if type.lanes == 16 else ""
    return f"a {noun} {bounds}" if type.lanes == 1 else f"{type.lanes} {noun}s {bounds}{matrix}"
