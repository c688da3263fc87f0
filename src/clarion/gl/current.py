"""Puts back the OpenGL context that was current, on macOS and Windows."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from clarion.gl._window_system import _load, _returning_pointer

__all__ = ["current_context_restored"]

# The library, the functions that give what is current, and the one that takes their results.
_CALLS = {
    "darwin": ("/System/Library/Frameworks/OpenGL.framework/OpenGL", ["CGLGetCurrentContext"], "CGLSetCurrentContext"),
    "win32": ("opengl32", ["wglGetCurrentDC", "wglGetCurrentContext"], "wglMakeCurrent"),
}


@contextmanager
def current_context_restored() -> Iterator[None]:
    """Restores the current GL context after the block.

    ModernGL makes a new context current as it creates it. On these systems its `with` only returns to what was current
    on entry, which would be that new context.
    """
    if sys.platform not in _CALLS:
        yield
        return
    name, getters, setter = _CALLS[sys.platform]
    library = _load(name)
    handles = [ctypes.c_void_p(_returning_pointer(library, getter)()) for getter in getters]
    try:
        yield
    finally:
        getattr(library, setter)(*handles)
