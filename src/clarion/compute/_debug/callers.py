"""Finds the lines of the user's Python that launch a kernel."""

from __future__ import annotations

import linecache
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType

LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_MOST_CALLERS = 3


def launching_lines() -> list[tuple[str, str]]:
    """The place and text of the line that called Clarion, and of a few that led to it."""
    places = [(frame.f_code.co_filename, frame.f_lineno) for frame in users_frames()][:_MOST_CALLERS]
    return [(place(file, number), linecache.getline(file, number).strip()) for file, number in places]


def users_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    is_first = True
    while frame:
        module, file = frame.f_globals.get("__name__") or "", frame.f_code.co_filename
        if module.startswith("clarion.cli"):  # a scene or a pixel kernel, which no line of Python launches
            return
        if module.partition(".")[0] not in ("clarion", *sys.stdlib_module_names) and not file.startswith("<launch"):
            if is_first or not file.startswith(LIBRARIES):  # the user's own package may be installed
                yield frame
            is_first = False
        frame = frame.f_back


def place(file: str, number: int) -> str:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and (cell := shell.compile.format_code_name(file)):
        return f"{' '.join(cell)}:{number}"
    with suppress(ValueError, OSError):
        file = str(Path(file).relative_to(Path.cwd()))
    return f"{file}:{number}"
