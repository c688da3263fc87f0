"""Finds where a line of a program is written, even if that is in a string of the user's Python."""

from __future__ import annotations

import ast
import difflib
import linecache
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from clarion.compute._debug.callers import LIBRARIES, place, users_frames
from clarion.compute._programs.source import Line

_NEIGHBOURS = 12  # the lines on each side that tell a line from another like it
_ALIKE = 0.7  # a line of a template differs a little from the text that is made of it


def as_written(origins: Sequence[Line], index: int) -> tuple[str, str]:
    """The place and text of a line of a program. One that came from a string is looked for in the user's files."""
    line = origins[index]
    if not _is_file(line.file) and not re.search(r"In\s?\[\d+\]", line.file):
        neighbours = origins[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1]
        line = max(_matches(line, neighbours), key=lambda match: match[0], default=(0, line))[1]
    return place(line.file, line.number), line.text.strip()


def _matches(line: Line, neighbours: Sequence[Line]) -> Iterator[tuple[float, Line]]:
    """The written lines that a built one may have come from, with their scores. Of equals, the likelier is first."""
    near = {
        other.number - line.number: _squeezed(other.text)
        for other in neighbours
        if other.file == line.file and re.search(r"\w", other.text)
    }
    running = {frame.f_code.co_filename: frame.f_lineno for frame in reversed(list(users_frames()))}
    for file, lines, numbers in _texts():
        squeezed, launch = dict(enumerate(map(_squeezed, lines), 1)), running.get(file, 0)
        for number in sorted(numbers, key=lambda number: (number > launch, abs(number - launch))):
            if own := _likeness(_squeezed(line.text), squeezed.get(number, "")):
                score = own + sum(_likeness(text, squeezed.get(number + at, "")) for at, text in near.items())
                if own == 1 or score > 2 * own or len(near) == 1:  # a line that differs needs a neighbour's support
                    yield score, Line(file, number, lines[number - 1])


def _texts() -> Iterator[tuple[str, list[str], list[int]]]:
    """Each file that may hold a kernel's source, the likeliest first, with its lines and those that are in strings."""
    running = [frame.f_code.co_filename for frame in users_frames()]
    cells = [file for file, entry in list(linecache.cache.items()) if len(entry) == 4 and entry[1] is None]
    modules = [
        file
        for name, module in list(sys.modules.items())
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        and file.endswith(".py")
        and not file.startswith(LIBRARIES)
        and name.partition(".")[0] != "clarion"
    ]
    for file in dict.fromkeys([*running, *reversed(cells), *modules]):
        lines = linecache.getlines(file)
        try:
            nodes = list(ast.walk(ast.parse("".join(lines))))
        except (SyntaxError, ValueError):
            continue
        strings = [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        yield file, lines, sorted({n for each in strings for n in range(each.lineno, (each.end_lineno or 0) + 1)})
        # The program may have read a kernel's file itself.
        for name in [str(each.value) for each in strings if str(each.value).endswith(".cl")]:
            for path in filter(_is_file, (name, str(Path(file).parent / name))):
                read = Path(path).read_text("utf-8", errors="replace").split("\n")
                yield path, read, list(range(1, len(read) + 1))


def _is_file(name: str) -> bool:
    with suppress(OSError):  # it may be too long for a path
        return Path(name).is_file()
    return False


def _squeezed(text: str) -> str:
    """Without spaces, the doubled braces of templates, or the `f` that is added to a rule's numbers."""
    return re.sub(r"[\s{}]|(?<=[\d.])f\b", "", text)


def _likeness(built: str, written: str) -> float:
    """The share of a built line that is in a written one, or 0 if that is small."""
    if built and built in written:
        return 1
    if not built or len(set(built) - set(written)) > len(set(built)) / 3:
        return 0
    blocks = difflib.SequenceMatcher(None, built, written, autojunk=False).get_matching_blocks()
    share = sum(each.size for each in blocks if each.size > 2) / (len(built) + 1)
    return share * (share >= _ALIKE)
