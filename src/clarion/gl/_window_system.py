"""Finds the current GL context, whichever window system made it."""

from __future__ import annotations

import ctypes
import dataclasses
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from clarion.errors import SharingError

_GL_CONTEXT, _EGL_DISPLAY, _GLX_DISPLAY, _WGL_DC, _APPLE_SHARE_GROUP = 0x2008, 0x2009, 0x200A, 0x200B, 0x10000000
_EGL_OPENGL_ES = 0x30A0


@dataclasses.dataclass(frozen=True)
class NativeContext:
    system: str  # GLX, EGL, WGL or CGL
    handle: int
    properties: tuple[int, ...]  # for clCreateContext
    current_handle: Callable[[], int | None] = dataclasses.field(compare=False)
    address_of: Callable[[str], int | None] = dataclasses.field(compare=False)

    @property
    def is_current(self) -> bool:
        return self.current_handle() == self.handle


def _load(name: str) -> Any:
    # Mesa's, AMD's and Intel's OpenCL look GL's functions up in the global scope.
    return ctypes.CDLL(name, ctypes.RTLD_GLOBAL)


def _returning_pointer(library: Any, name: str) -> Any:
    function = getattr(library, name)
    function.restype = ctypes.c_void_p
    return function


def _exported(library: Any, name: str) -> int | None:
    return ctypes.cast(getattr(library, name, 0), ctypes.c_void_p).value


def _through(library: Any, system: str, display_key: int, display: str, lookup: str) -> NativeContext | None:
    prefix = {"GLX": "glX"}.get(system, system.lower())
    current = _returning_pointer(library, prefix + "GetCurrentContext")
    if not (handle := current()):
        return None
    find = _returning_pointer(library, prefix + lookup)

    def address_of(name: str) -> int | None:
        address: int | None = find(name.encode())
        # WGL answers with one of these for the functions of OpenGL 1.1, which its library exports instead.
        return _exported(library, name) if address in (None, 1, 2, 3, 2**64 - 1) else address

    properties = _GL_CONTEXT, handle, display_key, _returning_pointer(library, prefix + display)() or 0
    return NativeContext(system, handle, properties, current, address_of)


def _apple() -> NativeContext | None:
    library = _load("/System/Library/Frameworks/OpenGL.framework/OpenGL")
    current = _returning_pointer(library, "CGLGetCurrentContext")
    if not (handle := current()):
        return None
    group = _returning_pointer(library, "CGLGetShareGroup")(ctypes.c_void_p(handle))
    return NativeContext("CGL", handle, (_APPLE_SHARE_GROUP, group), current, lambda name: _exported(library, name))


def _first_of(*names: str) -> Any:
    """The first of these libraries that the system has, or None."""
    for name in names:
        with suppress(OSError):
            return _load(name)
    return None


def _egl(library: Any) -> NativeContext | None:
    native = _through(library, "EGL", _EGL_DISPLAY, "GetCurrentDisplay", "GetProcAddress")
    if native is None:
        return None

    def address_of(name: str) -> int | None:
        # Before EGL 1.5, eglGetProcAddress need find only extensions. ES 3 is in the library of ES 2.
        return native.address_of(name) or _exported(_first_of("libGLESv2.so.2", "libGLESv2.so"), name)

    return dataclasses.replace(native, address_of=address_of)


def _candidates(platform: str) -> Iterator[NativeContext | None]:
    if platform == "darwin":
        yield _apple()
    elif platform == "win32":
        yield _through(_load("opengl32"), "WGL", _WGL_DC, "GetCurrentDC", "GetProcAddress")
    else:
        library = _first_of("libEGL.so.1", "libEGL.so")  # Android's libraries have no version.
        egl = None if library is None else _egl(library)
        # Beside a vendor's OpenGL ES, libGL is missing or is another driver, whose functions would hide the vendor's.
        if egl is None or library.eglQueryAPI() != _EGL_OPENGL_ES:
            with suppress(OSError):
                yield _through(_load("libGL.so.1"), "GLX", _GLX_DISPLAY, "GetCurrentDisplay", "GetProcAddressARB")
        yield egl


def current_context() -> NativeContext:
    found = next(filter(None, _candidates(sys.platform)), None)
    if found is None:
        raise SharingError(
            "no OpenGL context is current on this thread: open a window, or call "
            'moderngl.create_context(standalone=True), first (on Linux without a display, add backend="egl")'
        )
    return found
