"""Files are written under a hidden name beside their own, and renamed once they are whole."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clarion.files.folders import make_folder

__all__ = ["TEMPORARY_PREFIX", "atomic_write", "temporary_beside"]

TEMPORARY_PREFIX = ".clarion-"


def temporary_beside(path: Path, suffix: str = ".part", prefix: str = TEMPORARY_PREFIX) -> Path:
    """A unique temporary path in the same folder. Give the file's own `suffix` if a library picks the format by it."""
    return path.parent / f"{prefix}{secrets.token_hex(6)}{suffix.lower()}"


@contextmanager
def atomic_write(path: Path, suffix: str = ".part", prefix: str = TEMPORARY_PREFIX) -> Iterator[Path]:
    """Gives a temporary path to write to. That file replaces `path` if the block succeeds, and is removed if not.

    Missing folders are made.
    """
    make_folder(path.parent)
    temporary = temporary_beside(path, suffix, prefix)
    try:
        yield temporary
        temporary.replace(path)
    finally:
        with suppress(OSError):  # the failure that led here is the one to report
            temporary.unlink()
