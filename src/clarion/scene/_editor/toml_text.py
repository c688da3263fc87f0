"""Changes to the text of a TOML file, which keep its comments, its layout and its line endings."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec

import tomlkit
from tomlkit.items import AbstractTable, Array, Float

from clarion.records import as_color
from clarion.scene._editor.statements import Key, Statement, statements, value_at

P = ParamSpec("P")
_GROUPED_FROM = 10_000  # larger numbers are written as 10_000


def _on_whole_lines(edit: Callable[Concatenate[str, P], str]) -> Callable[Concatenate[str, P], str]:
    """Hands `edit` a text whose last line ends and whose line breaks are LF, and undoes that afterwards."""

    @functools.wraps(edit)
    def wrapped(text: str, /, *args: P.args, **keywords: P.kwargs) -> str:
        is_crlf, is_open = 0 < text.count("\n") == text.count("\r\n"), not text.endswith("\n")
        edited = edit((text.replace("\r\n", "\n") if is_crlf else text) + "\n" * is_open, *args, **keywords)
        edited = edited.removesuffix("\n") if is_open else edited
        return edited.replace("\n", "\r\n") if is_crlf else edited

    return wrapped


@_on_whole_lines
def set_value(text: str, key: Key, value: Any) -> str:
    """Replaces a value, or adds it to its table. A table that is missing is made."""
    found = list(statements(text))
    if holder := _holder(found, key):
        return _rewritten(text, holder, lambda item: _with_value(item, key[len(holder.key) :], value))
    if parts := [each for each in found if each.is_within(key)]:  # keyframes in dotted keys or under a header
        for part in reversed(parts):
            text = text[: part.start] + f"{part.comment}\n" * bool(part.comment) + text[part.end :]
        found = list(statements(text))
    table = key[:-1]
    siblings = [each for each in found if each.is_within(table) and len(each.section) <= len(table)]
    if not siblings and table:
        return _with_section(text, found, table, {str(key[-1]): value})
    if not siblings:  # the file's first plain key goes above the first header and that header's own comments
        above = text[: found[0].start] if found else text
        at = above.rfind("\n\n") + 1 or len(above)
        return f"{text[:at]}{_pair(key, value)}\n" + "\n" * (at == len(above)) + text[at:]
    last = siblings[-1]
    indent = re.match(r"[ \t]*", text[last.start : last.end])
    assert indent
    return f"{text[: last.end]}{indent[0]}{_pair(key[len(last.section) :], value)}\n{text[last.end :]}"


@_on_whole_lines
def add_table(text: str, key: Key, table: Mapping[str, Any]) -> str:
    """Adds a table that is not there yet. If the key ends in a number, that is its list's present length."""
    found = list(statements(text))
    if holder := _holder(found, key):
        return _rewritten(text, holder, lambda item: _with_value(item, key[len(holder.key) :], table))
    return _with_section(text, found, key, table)


@_on_whole_lines
def remove_table(text: str, key: Key) -> str:
    """Takes a table out of its list, with the comments on its own lines."""
    found = list(statements(text))
    if holder := _holder(found, key):

        def without(item: Any) -> str:
            del value_at(item, key[len(holder.key) : -1])[key[-1]]
            return str(item.as_string())

        return _rewritten(text, holder, without)
    for part in reversed([each for each in found if each.is_within(key)]):
        before, after = text[: part.start], text[part.end :]
        if part.value is None and before.endswith("\n\n") and after[:1] in ("", "\n"):
            before = before[:-1]
        text = before + after
    return text


def _holder(found: list[Statement], key: Key) -> Statement | None:
    """The statement whose value is the one at the key, or an inline table or a list that leads to it."""
    return next((each for each in found if each.value and key[: len(each.key)] == each.key), None)


def _rewritten(text: str, statement: Statement, edit: Callable[[Any], str]) -> str:
    assert statement.value
    old, rest = text[statement.value], text[statement.value.stop :]
    new = edit(tomlkit.value(old))
    if statement.comment and rest.startswith("  ") and "\n" not in old + new:  # Aligned comments stay aligned.
        gap = len(rest) - len(rest.lstrip(" "))
        rest = " " * max(gap + len(old) - len(new), 1) + rest[gap:]
    return text[: statement.value.start] + new + rest


def _with_section(text: str, found: list[Statement], key: Key, table: Mapping[str, Any]) -> str:
    """Puts a new header after the rest of its list, or of its system, or else at the end."""
    at, owner = len(text), key[:-1]
    while owner and not any(each.is_within(owner) for each in found):
        owner = owner[:-1]
    if owner:
        last = max(index for index, each in enumerate(found) if each.is_within(owner))
        at = [each for each in found[last:] if each.section == found[last].section][-1].end
    name = _dotted(tuple(part for part in key if isinstance(part, str)))
    lines = ["", f"[[{name}]]" if isinstance(key[-1], int) else f"[{name}]"][text[:at].endswith("\n\n") :]
    lines += [_pair((each,), value) for each, value in table.items()]
    return text[:at] + "".join(f"{line}\n" for line in lines) + text[at:]


def _with_value(item: Any, key: Key, value: Any) -> str:
    """The text of an inline value, with `value` at a key within it."""
    if not key:
        return _spelled(value, item)
    depth = next(depth for depth in reversed(range(len(key))) if value_at(item, key[:depth]) is not None)
    parent, name = value_at(item, key[:depth]), key[depth]
    for part in reversed(key[depth + 1 :]):
        value = [value] if isinstance(part, int) else {part: value}
    if (old := value_at(parent, (name,))) is not None:
        parent[name] = tomlkit.value(_spelled(value, old))
    elif isinstance(parent, Array):
        parent.append(tomlkit.value(_spelled(value)))
    else:
        return _with_pair(item, key[:depth], str(name), value)
    return str(item.as_string())


def _with_pair(item: Any, key: Key, name: str, value: Any) -> str:
    """Adds to an inline table. It is done in the text, since tomlkit would put the pair after the closing space."""
    table = value_at(item, key)
    if not table.as_string().startswith("{"):  # it is made of dotted keys
        table[name] = tomlkit.value(_spelled(value))
        return str(item.as_string())
    inside = table.as_string()[1:-1]
    padding = inside[len(inside.rstrip()) :]
    text = f"{{{inside.rstrip()}, {_pair((name,), value)}{padding}}}" if table else _spelled({name: value})
    if not key:
        return text
    value_at(item, key[:-1])[key[-1]] = tomlkit.value(text)
    return str(item.as_string())


def _dotted(key: Key) -> str:
    return ".".join(tomlkit.key(str(part)).as_string() for part in key)


def _pair(key: Key, value: Any) -> str:
    return f"{_dotted(key)} = {_spelled(value)}"


def _spelled(value: Any, old: Any = None) -> str:
    """A value as inline TOML. What it shares with the `old` item keeps its spelling."""
    if old is not None and _is_same(value, old):
        return str(tomlkit.item(old).as_string())
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_pair((name,), each) for name, each in value.items()) + " }" if value else "{}"
    if isinstance(value, list | tuple):
        if not isinstance(old, Array) or len(old) != len(value):
            return "[" + ", ".join(map(_spelled, value)) + "]"
        for index, each in enumerate(value):
            if not _is_same(each, old[index]):
                old[index] = tomlkit.value(_spelled(each, old[index]))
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
