"""Asks for consent before it runs OpenCL source that came with a file, as Blender does for Python.

On a CPU, that source runs as native code with the user's rights.
"""

import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path

import bpy

import clarion

from ..addon import PACKAGE

REFUSAL = "This file has code that could do anything on your computer. Allow it if you trust the file"

_unknown: set[str] = set()  # sources that came with the open file, and that this user has never run
_is_unlisted = False  # Until the file's sources have all been listed, any source may be one of them.


def expect_file() -> None:
    global _is_unlisted
    _is_unlisted = True


def note_loaded(sources: Iterable[str]) -> None:
    global _is_unlisted
    _is_unlisted = True
    _unknown.clear()
    _unknown.update(source for source in sources if source and not _mark(source).exists())
    _is_unlisted = False


def require(source: str) -> None:
    """Raises an ArgumentError if this source needs consent. Otherwise it remembers the source as trusted."""
    if not source:
        return
    if waiting() and (source in _unknown or (_is_unlisted and not _mark(source).exists())):
        raise clarion.ArgumentError(REFUSAL)
    with suppress(OSError):  # the user is then asked again next time
        _mark(source).parent.mkdir(parents=True, exist_ok=True)
        _mark(source).touch()


def waiting() -> bool:
    return bool(_unknown or _is_unlisted) and not _scripts_may_run()


def allow() -> None:
    note_loaded([])


def _mark(source: str) -> Path:
    digest = hashlib.sha256(source.encode(errors="surrogatepass")).hexdigest()
    return Path(bpy.utils.extension_path_user(PACKAGE), "trusted", digest)


def _scripts_may_run() -> bool:
    """Follows Blender's rule for Python: the last flag on the command line, or else Auto Run and its excluded paths."""
    flags = {"-y": True, "--enable-autoexec": True, "-Y": False, "--disable-autoexec": False}
    if given := [flags[word] for word in takewhile("--".__ne__, sys.argv) if word in flags]:
        return given[-1]
    preferences, file = bpy.context.preferences, bpy.data.filepath
    excluded = [each for each in preferences.autoexec_paths if each.path]
    return preferences.filepaths.use_scripts_auto_execute and not any(
        fnmatch(file, each.path + "*") if each.use_glob else Path(file).is_relative_to(each.path) for each in excluded
    )
