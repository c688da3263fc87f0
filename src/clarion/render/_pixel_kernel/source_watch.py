"""Notices when a kernel's file, or a header that it includes, has been saved."""

from pathlib import Path
from time import monotonic
from typing import NamedTuple

from clarion.compute.sources import source_files

# Editors empty or move a file in the course of saving it. That counts as a save only after this many seconds.
_GRACE = 0.5


class _Stamp(NamedTuple):
    size: int = 0
    modified: int = 0
    changed: int = 0
    inode: int = 0


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return _Stamp()
    return _Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


class SourceWatch:
    """Files are stamped before a build reads them, so a save during the build is seen afterwards."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._blank_since: float | None = None
        self._stamps = self._with_headers({path: _stamp(path)})

    def was_saved(self) -> bool:
        """True once for each save. Otherwise it costs one `stat` for each file."""
        stamps = {path: _stamp(path) for path in self._stamps}
        if stamps == self._stamps:
            self._blank_since = None
            return False
        if any(old.size and not stamps[path].size for path, old in self._stamps.items()):
            if self._blank_since is None:
                self._blank_since = monotonic()
            if monotonic() - self._blank_since < _GRACE:
                return False
        self._stamps, self._blank_since = self._with_headers(stamps), None
        return True

    def _with_headers(self, known: dict[Path, _Stamp]) -> dict[Path, _Stamp]:
        return {path: known.get(path) or _stamp(path) for path in source_files(self._path)}
