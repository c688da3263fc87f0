"""Splits TOML into its statements, so that one can be changed while the others keep their bytes.

tomlkit could hold the whole file, but it reorders interleaved lists of tables, and is slow on long keyframes.
"""

from __future__ import annotations

import dataclasses
import re
import tomllib
from collections.abc import Iterator
from typing import Any

Key = tuple[str | int, ...]  # the way to a value, such as ("emitters", 0, "rate")

TOKEN = re.compile(
    r"""\#[^\r\n]* | [\[\]{}=\n]
    | \"{3}(?:[^"\\]|\\[\s\S]|"(?!""))*+"{3,5} | '{3}[\s\S]*?'{3,5} | "(?:[^"\\]|\\.)*+" | '[^']*+'""",
    re.VERBOSE,
)


@dataclasses.dataclass(frozen=True)
class Statement:
    """A table's header, or a key and its value. It takes whole lines, from `start` to `end` in the text."""

    key: Key  # from the top of the file
    section: Key  # the key of the header that it stands under, or its own if it is one
    start: int
    end: int
    value: slice | None  # None for a header
    comment: str

    def is_within(self, key: Key) -> bool:
        return self.key[: len(key)] == key


def statements(text: str) -> Iterator[Statement]:
    """The text must be valid TOML that ends with a line break."""
    section: Key = ()
    lengths: dict[Key, int] = {}  # of the lists of tables so far
    start, depth, equals, comment = 0, 0, 0, ""
    for match in TOKEN.finditer(text):
        token = match[0]
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if depth:
            continue
        if token == "=":
            equals = match.end()
        elif token.startswith("#"):
            comment = token
        elif token == "\n":
            code = text[start : match.start()].removesuffix("\r").removesuffix(comment).rstrip()
            if equals:
                value = slice(start + len(code) - len(code[equals - start :].lstrip()), start + len(code))
                key = (*section, *names_in(f"{text[start:equals]} 0"))
                yield Statement(key, section, start, match.end(), value, comment)
            elif code:
                section = _section(code, lengths)
                yield Statement(section, section, start, match.end(), None, comment)
            start, equals, comment = match.end(), 0, ""


def names_in(statement: str) -> list[str]:
    """The parts of its dotted key."""
    names, table = [], tomllib.loads(statement)
    while isinstance(table, dict) and table:
        ((name, table),) = table.items()
        names.append(name)
    return names


def _section(header: str, lengths: dict[Key, int]) -> Key:
    *parents, last = names_in(header)
    key: Key = ()
    for name in parents:
        key = (*key, name)
        if key in lengths:
            key = (*key, lengths[key] - 1)
    key = (*key, last)
    if header.lstrip().startswith("[["):
        lengths[key] = lengths.get(key, 0) + 1
        return *key, lengths[key] - 1
    return key


def value_at(table: Any, key: Key) -> Any:
    """A value within parsed TOML, or None if it is not there."""
    try:
        for part in key:
            table = table[part]
    except (LookupError, TypeError):
        return None
    return table


def leaves(value: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each number, string or switch within parsed TOML, with its key."""
    if isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*key, part))
    else:
        yield key, value


def key_text(key: Key) -> str:
    """As messages write it: `emitters[0].rate`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).removeprefix(".")
