"""NumPy's rules for shapes and indices, applied to buffers, whose last axis may be the lanes of a vector."""

from __future__ import annotations

import math
import operator
from typing import Any, TypeAlias

import numpy as np

from clarion.errors import ArgumentError
from clarion.types.convert import describe
from clarion.types.datatype import DataType, type_of

Layout: TypeAlias = tuple[tuple[int, ...], DataType]  # the elements along each axis, and their type


class _OutOfBounds(ArgumentError, IndexError):
    """Python's sequences raise an IndexError."""


def elements_of(shape: tuple[int, ...], type: DataType) -> tuple[int, ...]:
    """The elements along each axis of an array of this shape, whose last axis holds any vector's lanes."""
    if type.lanes == 1 or shape == (0,):
        return shape
    if shape[-1] != type.lanes:
        raise ArgumentError(f"a buffer of {type} needs an array of shape (n, {type.lanes}), not {shape}")
    return shape[:-1] or (1,)


def reshaped(shape: tuple[int, ...], type: DataType, wanted: Any) -> Layout:
    """Vectors stay vectors if the last axis still holds their lanes. Otherwise they become plain numbers."""
    try:
        new = np.broadcast_to(False, shape).reshape(wanted).shape or (1,)  # this allocates nothing
    except (TypeError, ValueError) as error:
        hint = f"; the {type.lanes} lanes of a {type} count as an axis" if type.lanes > 1 else ""
        raise ArgumentError(f"cannot give a buffer of shape {shape} the shape {wanted}: {error}{hint}") from None
    if type.lanes == 1:
        return new, type
    if len(new) > 1 and new[-1] == type.lanes:
        return new[:-1], type
    if type.lanes == 3:
        raise ArgumentError(
            f"a {type} is padded, so its lanes must stay the last axis, as in reshape(-1, 3), unlike {new}: "
            f'astype("{type.scalar}") gives a copy without padding'
        )
    return new, type_of(type.scalar)


def reinterpreted(elements: tuple[int, ...], type: DataType, wanted: DataType) -> Layout:
    """The bytes along the last axis, with any padding, are divided into elements of the `wanted` type."""
    if wanted.lanes > 1 and wanted.itemsize == type.itemsize:
        return elements, wanted
    outer, row = (elements, type.itemsize) if type.lanes > 1 else (elements[:-1], elements[-1] * type.itemsize)
    count, rest = divmod(row, wanted.itemsize)
    if wanted.lanes == 3 and wanted.scalar == type.scalar and (rest or count != 1):
        raise ArgumentError(
            f"a {wanted} is padded to {wanted.itemsize} bytes, but the last axis has {row:,}: "
            f"for packed vectors, use reshape(-1, 3).astype(clarion.{wanted})"
        )
    if rest:
        raise ArgumentError(f"the last axis has {row:,} bytes, which is not a whole number of {wanted}")
    return (outer if outer and wanted.lanes > 1 and count == 1 else (*outer, count)), wanted


def position(index: object, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A checked index of whole numbers, in which negative ones count from the end."""
    parts: tuple[Any, ...] = index if isinstance(index, tuple) else (index,)
    try:
        if any(isinstance(each, bool | np.bool_) for each in parts):  # NumPy takes these as masks
            raise TypeError
        numbers = [operator.index(each) for each in parts]
    except TypeError:
        raise unsupported_index(index) from None
    if len(numbers) > len(shape) or not all(-limit <= i < limit for i, limit in zip(numbers, shape, strict=False)):
        raise _OutOfBounds(f"index {index} is out of bounds for a buffer of shape {shape}")
    return tuple(i % limit for i, limit in zip(numbers, shape, strict=False))


def unsupported_index(index: object) -> ArgumentError:
    return ArgumentError(
        "a buffer is indexed by whole numbers, as buffer[i, j], or sliced by whole rows, as buffer[start:stop], "
        f"not by {describe(index)}: for other parts, give offset= and size= to read, write or copy_to"
    )


def alignment_of(type: DataType) -> int:
    """The bytes to which a kernel may take an element's address to be aligned."""
    return math.gcd(type.itemsize, 128)
