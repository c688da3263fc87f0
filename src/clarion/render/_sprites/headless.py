"""An OpenGL context that needs no window."""

from __future__ import annotations

import contextlib
import functools
import sys
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from clarion.errors import DeviceError

if TYPE_CHECKING:
    import moderngl

_REMEDIES = {
    "linux": "Install the graphics driver's EGL library (on Debian and Ubuntu, "
    "`apt install libegl1 libgl1 libgl1-mesa-dri` draws on any machine). ",
    "win32": "Install the GPU's driver. ",
}
_pending_release: list[Any] = []


@functools.cache
def headless_context() -> moderngl.Context:
    """The one context that all headless renderers share. It is current only inside `with`."""
    import moderngl

    from clarion.gl.current import current_context_restored

    settings: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
    try:
        with current_context_restored():
            context = moderngl.create_context(require=330, standalone=True, **settings)
    except Exception as error:  # glcontext raises nothing more specific
        raise DeviceError(
            f"cannot open OpenGL 3.3 without a window: {error}. {_REMEDIES.get(sys.platform, '')}If a window is open,"
            ' pass its ModernGL context as gl_context. The modes "additive" and "opaque" need no OpenGL.'
        ) from None
    with context:  # with EGL a new context is current, and leaving the block ends that
        return context


@contextlib.contextmanager
def headless_current() -> Iterator[None]:
    with headless_context():
        while _pending_release:
            _pending_release.pop().release()
        yield


def release_after(owner: object, *parts: Any) -> None:
    """Releases the parts after `owner` is collected, when this context is next current."""
    weakref.finalize(owner, _pending_release.extend, parts)
