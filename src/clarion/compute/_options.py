"""Checks on the flags and words that users give."""

from collections.abc import Collection

from clarion.errors import ArgumentError
from clarion.types._convert import describe


def as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise ArgumentError(f"{name} is True or False, not {describe(value)}")
    return value


def choice(what: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{what} is one of {', '.join(choices)}, not {describe(value)}")
    return value
