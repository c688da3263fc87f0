"""Notices when any of a scene's files is saved."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path


class FileWatch:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._stamps = {path: _stamp(path) for path in paths}

    def changed(self) -> bool:
        """Whether one has changed since the last call. Read the files after it, so that no save is missed."""
        before, self._stamps = self._stamps, {path: _stamp(path) for path in self._stamps}
        return before != self._stamps

    def follow(self, paths: Iterable[Path]) -> None:
        """Watches these from now on. A change to one that it already watches is still reported."""
        self._stamps = {path: self._stamps.get(path) or _stamp(path) for path in paths}

    def accept(self, path: Path) -> None:
        """Call it after writing a file yourself."""
        self._stamps[path] = _stamp(path)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:  # some editors remove a file while they save it
        return None
    return status.st_mtime_ns, status.st_size
