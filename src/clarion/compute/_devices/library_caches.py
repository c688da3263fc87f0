"""The cache folders of PoCL and PyOpenCL, neither of which survives one that is read-only or full.

PoCL compiles through files in its folder. Without one it offers no device, and in a full one it aborts the process.
"""

import os
import shutil
import stat
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import pyopencl as cl

from clarion.errors import ClarionWarning

_VARIABLE = "POCL_CACHE_DIR"
_ROOM_FOR_A_RUN = 64 << 20
_ROOM_FOR_A_BUILD = 8 << 20

_lock = threading.RLock()
_is_checked = False
_pocl_folder: Path | None = None  # the one that PoCL was started with


@contextmanager
def usable_folders() -> Iterator[None]:
    """Gives PoCL a usable cache folder while devices are listed inside the block.

    PoCL reads POCL_CACHE_DIR at the first listing. The variable is then put back, so that child processes choose for
    themselves.
    """
    global _is_checked
    with _lock:
        spare = None
        if not _is_checked:
            _is_checked = True
            _turn_off_pyopencl_cache_if_faulty()
            spare = _replacement_for_pocl()
        if spare is None:
            yield
            return
        given, os.environ[_VARIABLE] = os.environ.get(_VARIABLE), str(spare)
        try:
            yield
        finally:
            del os.environ[_VARIABLE]
            os.environ.update({} if given is None else {_VARIABLE: given})


def why_pocl_cannot_build() -> str | None:
    if _pocl_folder is None or not (fault := _pocl_fault(_pocl_folder, _ROOM_FOR_A_BUILD)):
        return None
    return f"PoCL cannot use its cache folder {_pocl_folder} ({fault}): mend that, or set {_VARIABLE} to another folder"


def _turn_off_pyopencl_cache_if_faulty() -> None:
    """PyOpenCL opens a database in its cache whenever a kernel is made. It is too late to set PYOPENCL_NO_CACHE."""
    if _fault(platformdirs.user_cache_path("pytools", "pytools"), _ROOM_FOR_A_BUILD):
        cl._PYOPENCL_NO_CACHE = True


def _replacement_for_pocl() -> Path | None:
    global _pocl_folder
    if sys.platform == "win32":
        return None
    given = os.environ.get(_VARIABLE)
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111  Path's may raise.
    _pocl_folder = Path(given or Path(caches, "pocl")).absolute()
    if not (fault := _pocl_fault(_pocl_folder, _ROOM_FOR_A_RUN)) or not (spare := _private_folder()):
        return None
    _pocl_folder = spare
    if given:
        warnings.warn(f"{_VARIABLE}={given}: {fault}, so {spare} is used", ClarionWarning, stacklevel=1)
    return spare


def _private_folder() -> Path | None:
    """A cache in the temporary folder. PoCL runs the code that it finds there, so no other user may write to it."""
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"clarion-pocl-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        is_private = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077
        if is_private and not _pocl_fault(folder, _ROOM_FOR_A_RUN):
            return folder
    return None


def _pocl_fault(folder: Path, room: int) -> str | None:
    if fault := _fault(folder, room):
        return fault
    is_noexec = os.statvfs(_nearest(folder)).f_flag & getattr(os, "ST_NOEXEC", 0)
    return "its file system is mounted noexec" if is_noexec else None


def _fault(folder: Path, room: int) -> str | None:
    try:
        nearest = _nearest(folder)
        if not os.access(nearest, os.W_OK):
            return "it cannot be written"
        if sys.platform != "win32":  # where TemporaryFile tries for ever in a folder that refuses it
            with tempfile.TemporaryFile(dir=nearest) as trial:  # only a write shows a spent quota
                trial.write(bytes(4096))
        disk = shutil.disk_usage(nearest)
    except OSError as error:
        return error.strerror
    return "its disk is nearly full" if disk.total and disk.free < room else None


def _nearest(folder: Path) -> Path:
    """The folder, or if it is yet to be made, the one that it will be made in."""
    return next((each for each in (folder, *folder.parents) if each.exists()), folder)
