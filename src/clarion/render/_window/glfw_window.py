"""A GLFW window, its OpenGL context, and its input events."""

from __future__ import annotations

import dataclasses
import os
import sys
import threading
import warnings
from typing import Any, Literal

import glfw
import moderngl

from clarion.errors import DeviceError
from clarion.render._window.no_window import NoWindowError


@dataclasses.dataclass(frozen=True)
class InputEvent:
    """A mouse or keyboard event, with the pointer's position in the picture's pixels."""

    kind: Literal["move", "press", "release", "scroll", "key down", "key repeat", "key up", "character"]
    x: float
    y: float
    code: int = 0  # GLFW's number of the button or key, or the character's
    amount: float = 0.0
    shift: bool = False
    control: bool = False  # Ctrl, or a Mac's Command


class GlfwWindow:
    """A window and its OpenGL context, which is current once the window is made."""

    def __init__(self, title: str, size: tuple[int, int], vsync: bool) -> None:
        self._handle = handle = _open(title, size)
        glfw.make_context_current(handle)
        glfw.swap_interval(int(vsync))
        moderngl.init_context(_Loader())
        self.gl = moderngl.get_context()
        self.size = size
        self._measure()
        self._inputs: list[InputEvent] = []
        self._cursor: tuple[float, float] = glfw.get_cursor_pos(handle)
        glfw.set_cursor_pos_callback(handle, self._on_move)
        glfw.set_mouse_button_callback(handle, self._on_button)
        glfw.set_scroll_callback(handle, lambda _, across, up: self._record("scroll", amount=up))
        glfw.set_key_callback(handle, self._on_key)
        glfw.set_char_callback(handle, lambda _, code: self._record("character", code))

    @property
    def closing(self) -> bool:
        return bool(glfw.window_should_close(self._handle))

    @property
    def hidden(self) -> bool:
        return bool(glfw.get_window_attrib(self._handle, glfw.ICONIFIED))

    def stay_open(self) -> None:
        """Turns down the user's request to close it."""
        glfw.set_window_should_close(self._handle, False)

    def set_title(self, title: str) -> None:
        glfw.set_window_title(self._handle, title)

    def use(self) -> None:
        glfw.make_context_current(self._handle)

    def poll(self, timeout: float) -> list[InputEvent]:
        """The events since the last call. It waits up to `timeout` seconds for one."""
        if timeout:
            glfw.wait_events_timeout(timeout)
        else:
            glfw.poll_events()
        self._measure()
        inputs, self._inputs = self._inputs, []
        return inputs

    def swap(self) -> None:
        glfw.swap_buffers(self._handle)

    def destroy(self) -> None:
        self.gl.release()
        glfw.destroy_window(self._handle)
        glfw.poll_events()  # Cocoa removes a window only when it next handles events.

    def _measure(self) -> None:
        pixels, points = glfw.get_framebuffer_size(self._handle), glfw.get_window_size(self._handle)
        if all(pixels):  # a minimised window may have no size
            self.size = pixels
        # macOS and Wayland give the pointer in points; X11 and Windows, in pixels.
        self._pixels_per_point: float = self.size[0] / (points[0] or self.size[0])
        self.scale: float = glfw.get_window_content_scale(self._handle)[0] or 1.0

    def _record(self, kind: Any, code: int = 0, modifiers: int = 0, amount: float = 0.0) -> None:
        x, y = (value * self._pixels_per_point for value in self._cursor)
        shift, control = bool(modifiers & glfw.MOD_SHIFT), bool(modifiers & (glfw.MOD_CONTROL | glfw.MOD_SUPER))
        self._inputs.append(InputEvent(kind, x, y, code, amount, shift, control))

    def _on_move(self, handle: object, x: float, y: float) -> None:
        self._cursor = x, y
        self._record("move")

    def _on_button(self, handle: object, button: int, action: int, modifiers: int) -> None:
        self._record("press" if action == glfw.PRESS else "release", button, modifiers)

    def _on_key(self, handle: object, key: int, scancode: int, action: int, modifiers: int) -> None:
        # GLFW numbers keys by their place on a US keyboard, but the help names them by their letter.
        letter = glfw.get_key_name(key, scancode) if glfw.KEY_APOSTROPHE <= key <= glfw.KEY_GRAVE_ACCENT else None
        if letter and letter.isascii() and letter.isalpha():
            key = ord(letter[0].upper())
        self._record({glfw.PRESS: "key down", glfw.REPEAT: "key repeat"}.get(action, "key up"), key, modifiers)


class _Loader:
    """Gives ModernGL the functions of GLFW's context. Its own loader assumes GLX, which Wayland lacks."""

    def load_opengl_function(self, name: str) -> Any:
        return glfw.get_proc_address(name) or 0

    def __enter__(self) -> None: ...

    def __exit__(self, *details: object) -> None: ...

    def release(self) -> None: ...


def _open(title: str, size: tuple[int, int]) -> Any:
    if threading.current_thread() is not threading.main_thread():
        raise DeviceError("a window can be opened only from the main thread")
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise NoWindowError("there is no display")
    with warnings.catch_warnings(record=True) as errors:  # how pyGLFW reports errors
        warnings.simplefilter("always")
        if not glfw.init():
            raise NoWindowError(f"the display cannot be opened ({_last(errors)})")
        glfw.default_window_hints()
        glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
        glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
        glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
        glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, sys.platform == "darwin")
        glfw.window_hint(glfw.SCALE_TO_MONITOR, True)
        glfw.window_hint(glfw.ALPHA_BITS, 0)  # or a compositor may show the desktop through the picture
        if not (handle := glfw.create_window(*size, title, None, None)):
            raise NoWindowError(f"the display has no OpenGL 3.3 ({_last(errors)})")
    return handle


def _last(errors: list[warnings.WarningMessage]) -> str:
    return str(errors[-1].message).partition(") b")[2].strip("'\"") if errors else "GLFW gave no reason"
