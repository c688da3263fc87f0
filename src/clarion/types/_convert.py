"""Python values to a device's bytes. A value may be rounded to a narrower float, but never wrapped or truncated."""

import reprlib
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.types._datatype import DataType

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
    try:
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


def layout(type: DataType) -> struct.Struct:
    padding = type.itemsize - type.lanes * type.scalar.itemsize
    return struct.Struct(f"={type.lanes}{_STRUCT_CODES[type.scalar.str[1:]]}{padding}x")


def packer(type: DataType) -> Callable[[Any], bytes]:
    """A function from a number, or a vector's numbers, to bytes."""
    pack, is_scalar, numpy_values = layout(type).pack, type.lanes == 1, (np.ndarray, np.generic)

    def convert(value: Any) -> bytes:
        try:
            plain = value.tolist() if isinstance(value, numpy_values) else value
            if is_scalar:
                return pack(plain)
            if isinstance(plain, tuple | list):
                return pack(*plain)
            return pack(*np.asarray(plain).reshape(type.lanes).tolist())
        except (*PACK_ERRORS, ValueError):
            raise ArgumentError(f"expected {_expectation(type)}, got {describe(value)}") from None

    return convert


def _expectation(type: DataType) -> str:
    if type.scalar.kind == "f":
        noun, bounds = "number", f"within ±{float(np.finfo(type.scalar).max):.3g}"
    else:
        noun, bounds = "whole number", f"from {np.iinfo(type.scalar).min} to {np.iinfo(type.scalar).max}"
    return f"a {noun} {bounds}" if type.lanes == 1 else f"{type.lanes} {noun}s {bounds}"
