"""Checks, before a run starts, that it can write a file and that no other run is writing it."""

import hashlib
import os
import stat
import sys
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from clarion.errors import ClarionWarning, FileError
from clarion.files.atomic import TEMPORARY_PREFIX, temporary_beside
from clarion.files.folders import nearest_folder

if TYPE_CHECKING:
    from filelock import BaseFileLock

__all__ = ["OutputLock", "check_writable", "writing"]


@contextmanager
def writing(subject: object, faults: tuple[type[Exception], ...] = (OSError,)) -> Iterator[None]:
    """Turns these exceptions into a FileError that says that the subject cannot be written."""
    try:
        yield
    except faults as error:
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise FileError(f"{subject}: cannot be written: {reason}") from error


def check_writable(path: Path) -> None:
    """Raises OSError unless a temporary file can be made beside `path` and renamed to it. It leaves nothing behind."""
    folder = nearest_folder(path.parent)
    temporary = temporary_beside(folder / path.name)
    temporary.touch()
    temporary.unlink()
    if not path.exists():
        return
    if not path.is_file():
        raise OSError("it is a folder" if path.is_dir() else "it is not a regular file")
    if os.path.ismount(path):
        raise OSError("it is mounted by itself, so it cannot be replaced; mount its folder")
    if sys.platform == "win32":
        path.open("r+b").close()  # Windows does not replace a read-only file, or one that a player has locked.
    elif folder.stat().st_mode & stat.S_ISVTX and os.geteuid() not in (0, folder.stat().st_uid, path.lstat().st_uid):
        raise OSError("it belongs to another user")


class OutputLock:
    """A lock on an output, across processes. The operating system releases it if its process dies."""

    def __init__(self, folder: Path, name: str) -> None:
        """Raises OSError if another writer has the output of this name in this folder."""
        from filelock import FileLock, Timeout

        digest = hashlib.sha256(os.fsencode(os.path.normcase(name))).hexdigest()[:16]
        path = folder.absolute() / f"{TEMPORARY_PREFIX}{digest}.lock"
        # The mode lets another user take over the file that a killed run leaves. A soft lock would outlive a kill.
        lock = FileLock(path, mode=0o666, thread_local=False, fallback_to_soft=False)
        self.release = weakref.finalize(self, _release, lock)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise OSError("another run is writing it; wait for that one, or choose another name") from None
        except OSError as error:  # Some network file systems have no locks.
            with suppress(OSError):
                path.unlink()
            reason = f"{folder} cannot be locked ({error.strerror or error})"
            warnings.warn(f"{reason}, so a second run on the same output would go unnoticed", ClarionWarning, 2)


def _release(lock: "BaseFileLock") -> None:
    if lock.is_locked:  # A forked child does not hold its parent's lock.
        # The file goes first, or another writer could lock it just before it is removed. Windows refuses this, and
        # filelock removes the file there.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
