"""Checks on the counts, shapes, flags and words that users give. Each raises an ArgumentError that names the cause."""

import operator
from collections.abc import Collection, Sequence
from typing import Any, SupportsIndex, TypeAlias

from clarion.errors import ArgumentError
from clarion.types.convert import describe

__all__ = ["SIZE_LIMIT", "Shape", "as_count", "as_flag", "as_shape", "choice", "is_plain"]

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
SIZE_LIMIT = 1 << 63


def as_count(value: Any, what: str, least: int = 0) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{what} must be a whole number, not {value!r}") from None
    if not least <= count < SIZE_LIMIT:
        raise ArgumentError(f"{what} must be {f'at least {least}' if count < least else 'below 2**63'}, not {count}")
    return count


def is_plain(shape: object) -> bool:
    """True for None, an int or a tuple of ints.

    Such a shape is valid if it equals one that was checked, which is not so of a float such as 2.0.
    """
    return shape is None or type(shape) is int or (type(shape) is tuple and set(map(type, shape)) == {int})


def as_shape(value: Any, what: str, least: int = 0) -> tuple[int, ...]:
    if type(value) is int and least <= value < SIZE_LIMIT:
        return (value,)
    if isinstance(value, tuple | list) or getattr(value, "ndim", 0) > 0:
        return tuple([as_count(each, what, least) for each in value])
    return (as_count(value, what, least),)


def as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise ArgumentError(f"{name} is True or False, not {describe(value)}")
    return value


def choice(what: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{what} is one of {', '.join(choices)}, not {describe(value)}")
    return value
