"""Reads Oclgrind's messages. Each is an empty line, a heading, and lines that start with a tab."""

from __future__ import annotations

import mmap
import os
import re
from typing import IO, NamedTuple

_MOST_MESSAGES = 3000
_SWAP_LOOP_LINES = 10  # the most between a loop's first read and its compare-and-swap
_MESSAGE = re.compile(rb"\n([^\t\n][^\n]*\n(?:[^\t\n][^\n]*\n)?)(\tKernel: [^\n]*\n(?:\t[^\n]*\n)*)")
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


def parse(log: IO[bytes]) -> tuple[list[Message], bytes]:
    """The first messages that are of faults, and whatever else was written to the same file before the last."""
    found: list[Message] = []
    if not log.seek(0, os.SEEK_END):  # an empty file cannot be mapped
        return found, b""
    other, end = b"", 0
    with mmap.mmap(log.fileno(), 0, access=mmap.ACCESS_READ) as text:  # it may be gigabytes
        while len(found) < _MOST_MESSAGES and (match := _MESSAGE.search(text, end)):
            other, end = other + text[end : match.start()], match.end()
            heading, details = (each.decode(errors="replace") for each in match.groups())
            if not _is_swap_loop(message := _message(" ".join(heading.split()), details)):
                found.append(message)
        return found, other + (text[end:] if len(found) < _MOST_MESSAGES else b"")


def _is_swap_loop(message: Message) -> bool:
    """OpenCL 1.2 has no atomic load, so a loop that adds floats starts with a plain one. Its swap checks the value."""
    if not message.heading.startswith("Read-write") or "cmpxchg" not in message.details:
        return False
    first, second = message.accesses
    return first.verb != second.verb and abs(first.line - second.line) <= _SWAP_LOOP_LINES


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
