"""Reads Oclgrind's messages. Each is an empty line, a heading, and lines that start with a tab."""

from __future__ import annotations

import re
from typing import NamedTuple

_MESSAGE = re.compile(r"\n([^\t\n][^\n]*\n(?:[^\t\n][^\n]*\n)?)(\tKernel: [^\n]*\n(?:\t[^\n]*\n)*)")
_ITEM = re.compile(r"Global\((\d+),(\d+),(\d+)\)")
_LINE = re.compile(r"At line (\d+) \(column (\d+)\)")
_ADDRESS = re.compile(r" at (\w+) memory address 0x([0-9a-f]+)")


class Access(NamedTuple):
    """A work-item at one instruction. `line` counts in the text that the compiler was given, and is 0 if unknown."""

    item: tuple[int, ...] | None
    line: int
    column: int
    verb: str  # such as "reads"


class Message(NamedTuple):
    heading: str
    space: str  # "global", "constant", "local", "private", or "" if it has no address
    address: int
    accesses: tuple[Access, ...]  # two for a race
    details: str


def parse(log: str, is_cut: bool) -> tuple[list[Message], str]:
    """The messages, and whatever else was written to the same stream. A log that is cut loses its last message."""
    found = list(_MESSAGE.finditer(log))
    if is_cut and found:
        log = log[: found.pop().start()]
    return [_message(" ".join(each[1].split()), each[2]) for each in found], _MESSAGE.sub("", log)


def _message(heading: str, details: str) -> Message:
    at = _ADDRESS.search(heading)
    accesses = tuple(map(_access, details.split("Second entity:")))
    if heading.startswith("Read-write") and all(each.verb == "writes" for each in accesses):
        accesses = tuple(each._replace(verb="accesses it") for each in accesses)  # a struct's copy may be either
    return Message(heading, at[1] if at else "", int(at[2], 16) if at else 0, accesses, details)


def _access(text: str) -> Access:
    item, line = _ITEM.search(text), _LINE.search(text)
    number, column = map(int, line.groups()) if line else (0, 0)
    verb = "reads" if re.search(r"= load |vload|read_image", text.partition("At line")[0]) else "writes"
    return Access(tuple(map(int, item.groups())) if item else None, number, column, verb)
