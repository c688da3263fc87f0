"""Changes within an inline table or a list. Each function takes the text of that value, and returns the new one.

tomlkit would do this, but it leaves out a comma before a list's last comment, and cannot add among dotted keys.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from clarion.scene._editor.spelling import pair, respelled, spelled
from clarion.scene._editor.statements import TOKEN, Key, names_in

_TOKEN = re.compile(f"{TOKEN.pattern} | ,", re.VERBOSE)
_REST_OF_LINE = re.compile(r"[ \t]*(?P<comma>,?)[ \t]*(#.*)?\r?\n")


class _Member(NamedTuple):
    key: Key  # its number in a list, or the parts of its key in a table
    start: int
    value: slice
    comma: int | None  # the one that follows it


def with_value(text: str, key: Key, value: Any) -> str:
    """Replaces or adds the value at a key. A number that is a list's length adds to that list."""
    if not key:
        return respelled(text, value)
    members = _members(text)
    for each in members:
        if key[: len(each.key)] == each.key:
            return _replaced(text, each.value, with_value(text[each.value], key[len(each.key) :], value))
        if each.key[: len(key)] == key:  # one of the dotted keys of its keyframes
            return with_value(_dropped(text, members, each), key, value)
    # A table that is made of dotted keys can grow only by another.
    depth = next(n for n in range(1, len(key) + 1) if all(each.key[:n] != key[:n] for each in members))
    for part in reversed(key[depth:]):
        value = [value] if isinstance(part, int) else {part: value}
    return _appended(text, members, spelled(value) if isinstance(key[0], int) else pair(key[:depth], value))


def without(text: str, key: Key) -> str:
    """Takes out the value at a key, and its line if it has that to itself."""
    members = _members(text)
    member = next(each for each in members if key[: len(each.key)] == each.key)
    if member.key == key:
        return _dropped(text, members, member)
    return _replaced(text, member.value, without(text[member.value], key[len(member.key) :]))


def _members(text: str) -> list[_Member]:
    # Comments become spaces, and the closing bracket a comma, so that everything keeps its place.
    code = TOKEN.sub(lambda token: " " * len(token[0]) if token[0].startswith("#") else token[0], text)[:-1] + ","
    members: list[_Member] = []
    start, depth, equals = 1, 0, 0
    for token in _TOKEN.finditer(code, 1):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if not depth and token[0] == "=":
            equals = token.end()
        elif not depth and token[0] == ",":
            if (whole := _stripped(code, start, token.start())).start < whole.stop:
                key = tuple(names_in(f"{code[start:equals]} 0")) if equals else (len(members),)
                comma = token.start() if token.end() < len(code) else None
                members.append(_Member(key, whole.start, _stripped(code, equals or start, whole.stop), comma))
            start, equals = token.end(), 0
    return members


def _appended(text: str, members: list[_Member], new: str) -> str:
    if not members and text.startswith("{"):
        return f"{{ {new} }}"
    if not members:
        return f"{text[:-1]}    {new},\n]" if "\n" in text else f"[{new}]"
    end = members[-1].value.stop
    if (own_lines := _own_lines(text, members[-1])) is None:
        return f"{text[:end]}, {new}{text[end:]}"
    indent, rest = own_lines
    return f"{text[:end]}{',' * (not rest['comma'])}{rest[0]}{indent}{new}{rest['comma']}\n{text[rest.end() :]}"


def _dropped(text: str, members: list[_Member], member: _Member) -> str:
    start, end = member.start, member.value.stop
    if (own_lines := _own_lines(text, member)) and (own_lines[1]["comma"] or member.comma is None):
        return text[: start - len(own_lines[0])] + text[own_lines[1].end() :]
    if member.comma is not None:
        return text[:start] + text[end : member.comma].lstrip(" ") + text[member.comma + 1 :].lstrip(" ")
    if len(members) > 1 and (comma := members[-2].comma) is not None:
        return text[:comma] + text[comma + 1 : start].rstrip(" ") + text[end:]
    return text[:start].rstrip(" ") + text[end:].lstrip(" ")


def _own_lines(text: str, member: _Member) -> tuple[str, re.Match[str]] | None:
    """Its indent and the rest of its last line, if it shares no line with another."""
    indent, rest = text[: member.start].rpartition("\n")[2], _REST_OF_LINE.match(text, member.value.stop)
    return (indent, rest) if rest and not indent.strip() else None


def _stripped(text: str, start: int, stop: int) -> slice:
    part = text[start:stop]
    return slice(stop - len(part.lstrip()), start + len(part.rstrip()))


def _replaced(text: str, part: slice, new: str) -> str:
    return text[: part.start] + new + text[part.stop :]
