"""Joins a source and its headers into one text, and records the origin of every line.

Drivers key their caches on the text that they are given, and split include paths at spaces, so they never see an
#include. Conditions stay with the compiler: a header is pasted in place, and a missing one becomes an #error.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clarion.errors import BuildError, FileError

BUNDLED = Path(__file__).parents[1] / "include"
_MAX_BYTES = 64 << 20
_MAX_LINES = 1_000_000
_MAX_DEPTH = 100
_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(//(?:\\\n|[^\n])*|/\*.*?\*/)""", re.DOTALL)
_BLANKED = re.compile(r"[^\n\\]")  # what becomes a space in a comment
_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*(.*?)\s*$")
_GUARD = re.compile(r"\s*#\s*ifndef\s+(\w+)\s+#\s*define\s+\1\b")
_HEADER = re.compile(r'"([^"]+)"|<([^>]+)>')
_LINE = re.compile(r'(\d+)(?:\s+"(.*)")?$')
_NO_DIRECTIVE = ("", "")


class Line(NamedTuple):
    file: str
    number: int
    text: str


def read_source(path: Path) -> str:
    """The text of an OpenCL C file. Raises FileError if it cannot be read, or is too large."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise FileError(f"cannot read {path}: larger than the limit of {_MAX_BYTES >> 20} MiB for a source file")
        # Bytes that are not UTF-8 can only be in comments or strings, so they need not stop a build.
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None


class Expansion:
    """Collects the lines of `text`, and in `origins` the line that the user wrote for each."""

    def __init__(self, folders: Sequence[Path], macros: Mapping[str, str]) -> None:
        self.origins: list[Line] = []
        self.consulted: list[Path] = []  # every place where a header was looked for
        self._lines: list[str] = []
        self._folders = folders
        self._macros = dict(macros)  # those set anywhere but by an include guard
        self._open_files: list[Path] = []
        self._branches: list[int] = []  # the enclosing conditional branches, each known by its first line
        self._pasted: dict[Path, list[list[int]]] = {}  # the branches under which each guarded header stands

    @property
    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def add(self, text: str, name: str, path: Path | None = None) -> None:
        if "\0" in text:
            raise BuildError(f"{name} is not UTF-8 text")
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        if text.count("\n") > _MAX_LINES:
            raise BuildError(f"{name}: the source and its headers exceed {_MAX_LINES:,} lines")
        code = _STRING_OR_COMMENT.sub(lambda found: _BLANKED.sub(" ", found[0]) if found[1] else found[0], text)
        code_lines = re.sub(r"\\(?=[^\S\n])", " ", code).split("\n")
        directives = [(found[1], found[2]) if (found := _DIRECTIVE.match(c)) else _NO_DIRECTIVE for c in code_lines]
        once = path is not None and ("pragma", "once") in directives
        guard = _guard(code, directives)
        if guard in self._macros:
            guard = None
        if path is not None:
            path = path.resolve()
            if not self._is_needed(path, guarded=once or guard is not None):
                return
            self._open_files.append(path)
        if once:
            macro = f"CLARION_ONCE_{list(self._pasted).index(path)}"  # type: ignore[arg-type]
            self._emit(f"#ifndef {macro}", Line(name, 1, ""))
            self._emit(f"#define {macro}", Line(name, 1, ""))
        self._add_lines(text.split("\n"), code_lines, directives, name, path, guard)
        if once:
            self._emit("#endif", Line(name, len(directives), ""))
        if path is not None:
            self._open_files.pop()

    def _is_needed(self, path: Path, guarded: bool) -> bool:
        """False for a guarded header that the compiler has surely seen. Pasting those again grows exponentially."""
        if not guarded:
            return self._open_files.count(path) < 2  # a cycle is left to guards of other shapes after one turn
        earlier = self._pasted.setdefault(path, [])
        if any(branches == self._branches[: len(branches)] for branches in earlier):
            return False
        earlier.append(self._branches.copy())
        return True

    def _add_lines(
        self,
        lines: list[str],
        code_lines: list[str],
        directives: list[tuple[str, str]],
        name: str,
        path: Path | None,
        guard: str | None,
    ) -> None:
        number, depth = 1, len(self._branches)
        for line, code, (word, rest) in zip(lines, code_lines, directives, strict=True):
            origin = Line(name, number, line)
            number += 1
            if not word:
                self._emit(line, origin)
                continue
            header = _HEADER.match(self._macros.get(rest, rest)) if word == "include" else None
            renumbering = _LINE.match(rest) if word == "line" else None
            if not (header or renumbering or (word, rest) == ("pragma", "once")):
                self._track(word, rest, guard, depth)
                self._emit(line, origin)
                continue
            # The directive goes, but a comment that ends before it or starts after it must stay.
            self._emit(line[: code.index("#")], origin)
            if header:
                self._include(header[1] or header[2], path, origin)
            elif renumbering:
                number = int(renumbering[1])
                name = name if renumbering[2] is None else re.sub(r'\\([\\"])', r"\1", renumbering[2])
            self._emit(line[len(code.rstrip()) :], origin)

    def _track(self, word: str, rest: str, guard: str | None, depth: int) -> None:
        macro, value = [*rest.split(None, 1), "", ""][:2]
        if word in ("define", "undef") and macro != guard:
            self._macros[macro] = value
        if word in ("elif", "else", "endif") and len(self._branches) > depth:
            self._branches.pop()
        is_guard = word == "ifndef" and macro == guard and len(self._branches) == depth
        if word in ("if", "ifdef", "ifndef", "elif", "else") and not is_guard:
            self._branches.append(len(self._lines))

    def _include(self, header: str, includer: Path | None, origin: Line) -> None:
        if len(self._open_files) > _MAX_DEPTH:
            raise BuildError(f"{origin.file}:{origin.number}: includes nest more than {_MAX_DEPTH} deep")
        folders = [includer.parent, *self._folders] if includer else self._folders
        spellings = dict.fromkeys([header, header.replace("\\", "/")])
        candidates = [folder / spelling for folder in folders for spelling in spellings]
        if header.startswith("clarion/"):
            candidates.append(BUNDLED / header.removeprefix("clarion/"))
        self.consulted += candidates
        if found := next(filter(Path.is_file, candidates), None):
            self.add(read_source(found), str(found), found)
        else:
            self._emit(f'#error cannot find the header "{header}": give its folder in include=[...]', origin)

    def _emit(self, line: str, origin: Line) -> None:
        if len(self._lines) >= _MAX_LINES:
            raise BuildError(f"{origin.file}: the source and its headers exceed {_MAX_LINES:,} lines")
        self._lines.append(line)
        self.origins.append(origin)


def with_line_directives(text: str, origins: Sequence[Line]) -> str:
    """An expansion's text, marked so that a tool that reports the compiler's own positions gives the user's."""
    # A directive cannot follow a line that ends in a backslash, or within a comment.
    code = _STRING_OR_COMMENT.sub(lambda found: found[0].replace("\n", "\\\n") if found[1] else found[0], text)
    marked, expected, is_continued = [], None, False
    for line, code_line, origin in zip(text.split("\n"), code.split("\n"), origins, strict=False):
        if expected != origin[:2] and not is_continued:
            quoted = re.sub(r'[\\"]', r"\\\g<0>", origin.file).replace("\n", " ")
            marked.append(f'#line {origin.number} "{quoted}"')
            expected = origin[:2]
        marked.append(line)
        # The compiler misses the marks in a branch that it skips.
        ends_branch = re.match(r"\s*#\s*(el|endif)", line)
        expected = None if ends_branch or expected is None else (expected[0], expected[1] + 1)
        is_continued = code_line.rstrip().endswith("\\")
    return "\n".join(marked) + "\n"


def source_files(path: Path) -> list[Path]:
    """The file, its headers, and every other path where a header was looked for, as one may appear there later."""
    expansion = Expansion([path.parent], {})
    with suppress(BuildError, FileError):  # the build reports these, and the files seen so far include their cause
        expansion.add(read_source(path), str(path), path)
    return list(dict.fromkeys([path, *expansion.consulted]))


def _guard(code: str, directives: list[tuple[str, str]]) -> str | None:
    """The macro of an #ifndef that encloses the whole file."""
    opening = _GUARD.match(code)
    if not opening or not re.search(r"#\s*endif$", code.rstrip()[-40:]):
        return None
    depth = 0
    for word in [word for word, _ in directives if word][:-1]:
        depth += (word in ("if", "ifdef", "ifndef")) - (word == "endif")
        if depth == 0 or (depth == 1 and word in ("elif", "else")):
            return None
    return opening[1]
