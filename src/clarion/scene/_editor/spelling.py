"""Keys and values as TOML, in the way that a person would write them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.items import AbstractTable, Array, Float

from clarion.records import as_color
from clarion.scene._editor.statements import Key

_GROUPED_FROM = 10_000  # larger numbers are written as 10_000


def respelled(text: str, value: Any) -> str:
    """The text that takes the place of another value's. Keyframes share nothing with it, and are slow to parse."""
    return spelled(value, None if text.startswith("{") else tomlkit.value(text))


def dotted(key: Key) -> str:
    return ".".join(tomlkit.key(str(part)).as_string() for part in key)


def pair(key: Key, value: Any) -> str:
    return f"{dotted(key)} = {spelled(value)}"


def spelled(value: Any, old: Any = None) -> str:
    """A value as inline TOML. What it shares with the `old` item keeps its spelling."""
    if old is not None and _is_same(value, old):
        return str(tomlkit.item(old).as_string())
    if isinstance(value, Mapping):
        return "{ " + ", ".join(pair((name,), each) for name, each in value.items()) + " }" if value else "{}"
    if isinstance(value, list | tuple):
        if not isinstance(old, Array) or len(old) != len(value):
            return "[" + ", ".join(map(spelled, value)) + "]"
        for index, each in enumerate(value):
            if not _is_same(each, old[index]):
                old[index] = tomlkit.value(spelled(each, old[index]))
        return old.as_string()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(tomlkit.item(value).as_string())
    was_float = isinstance(old, Float) and old.is_integer()  # as in `lifetime = 3.0`
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 and not was_float:
        value = int(value)
    return f"{value:_}" if abs(value) >= _GROUPED_FROM else repr(value)


def _is_same(value: Any, old: Any) -> bool:
    if isinstance(old, AbstractTable):
        return False
    plain = tomlkit.item(old).unwrap()
    if any(isinstance(each, str) and each.startswith("#") for each in (value, plain)):
        with suppress(ValueError):
            return as_color(value) == as_color(plain)
    return bool(plain == (list(value) if isinstance(value, tuple) else value))
