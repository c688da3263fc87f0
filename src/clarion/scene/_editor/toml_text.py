"""Changes to the text of a TOML file, which keep its comments, its layout and its line endings."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec

from clarion.scene._editor import inline
from clarion.scene._editor.spelling import dotted, pair
from clarion.scene._editor.statements import Key, Statement, statements

P = ParamSpec("P")
_MOST_PADDING = 12  # the spaces that may be added to keep a comment in its column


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
        return _rewritten(text, holder, lambda old: inline.with_value(old, key[len(holder.key) :], value))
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
        return f"{text[:at]}{pair(key, value)}\n" + "\n" * (at == len(above)) + text[at:]
    last = siblings[-1]
    indent = re.match(r"[ \t]*", text[last.start : last.end])
    assert indent
    return f"{text[: last.end]}{indent[0]}{pair(key[len(last.section) :], value)}\n{text[last.end :]}"


@_on_whole_lines
def add_table(text: str, key: Key, table: Mapping[str, Any]) -> str:
    """Adds a table that is not there yet. If the key ends in a number, that is its list's present length."""
    found = list(statements(text))
    if holder := _holder(found, key):
        return _rewritten(text, holder, lambda old: inline.with_value(old, key[len(holder.key) :], table))
    return _with_section(text, found, key, table)


@_on_whole_lines
def remove_table(text: str, key: Key) -> str:
    """Takes a table out of its list, with the comments on its own lines."""
    found = list(statements(text))
    if holder := _holder(found, key):
        return _rewritten(text, holder, lambda old: inline.without(old, key[len(holder.key) :]))
    for part in reversed([each for each in found if each.is_within(key)]):
        before, after = text[: part.start], text[part.end :]
        if part.value is None and before.endswith("\n\n") and after[:1] in ("", "\n"):
            before = before[:-1]
        text = before + after
    return text


def _holder(found: list[Statement], key: Key) -> Statement | None:
    """The statement whose value is the one at the key, or an inline table or a list that leads to it."""
    return next((each for each in found if each.value and key[: len(each.key)] == each.key), None)


def _rewritten(text: str, statement: Statement, edit: Callable[[str], str]) -> str:
    assert statement.value
    old, rest = text[statement.value], text[statement.value.stop :]
    new = edit(old)
    is_aligned = statement.comment and rest.startswith("  ") and "\n" not in old + new
    if is_aligned and len(old) - len(new) <= _MOST_PADDING:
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
    name = dotted(tuple(part for part in key if isinstance(part, str)))
    lines = ["", f"[[{name}]]" if isinstance(key[-1], int) else f"[{name}]"][text[:at].endswith("\n\n") :]
    lines += [pair((each,), value) for each, value in table.items()]
    return text[:at] + "".join(f"{line}\n" for line in lines) + text[at:]
