"""The slider panel. It needs the `ui` extra, and is simply absent without it."""

from __future__ import annotations

import importlib.util
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import glfw

from clarion.render._window import editor_overlay
from clarion.render.editable import titled

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.records import Record
    from clarion.render._window.controls import Change
    from clarion.render._window.editing import Editor
    from clarion.render._window.glfw_window import InputEvent
    from clarion.render.slider import Sliders

_WIDTH, _TOP = 330, 36  # in points; the status line is above it
_EDITING_KEYS = {
    glfw.KEY_ENTER: "enter",
    glfw.KEY_KP_ENTER: "keypad_enter",
    glfw.KEY_ESCAPE: "escape",
    glfw.KEY_BACKSPACE: "backspace",
    glfw.KEY_DELETE: "delete",
    glfw.KEY_LEFT: "left_arrow",
    glfw.KEY_RIGHT: "right_arrow",
    glfw.KEY_HOME: "home",
    glfw.KEY_END: "end",
    glfw.KEY_LEFT_CONTROL: "mod_ctrl",
    glfw.KEY_RIGHT_CONTROL: "mod_ctrl",
    glfw.KEY_LEFT_SUPER: "mod_super",
    glfw.KEY_RIGHT_SUPER: "mod_super",
}


class Panel:
    """Dear ImGui, imported when there is first something to show. Its OpenGL back end restores all that it changes."""

    def __init__(self, change: Change) -> None:
        self.available = importlib.util.find_spec("imgui_bundle") is not None
        self.system_names: Sequence[str | None] = ()
        self.sliders: Sliders | None = None
        self.editor: Editor | None = None
        self.is_active = self.is_typing = False  # whether a widget is being worked, and whether by the keyboard
        self.command: Callable[[], object] | None = None  # for the editor, from a button; the caller runs it
        self._after_typing: Callable[[], object] | None = None
        self._change = change
        self._context: Any = None
        self._box: tuple[float, float, float, float] | None = None  # its rectangle, while it is shown
        self._popup = False
        self._scale = 1.0
        self._last = time.perf_counter()

    def consumes(self, event: InputEvent) -> bool:
        """Passes the event to ImGui, and returns whether the panel consumed it."""
        if self._box is None:
            return False
        from imgui_bundle import imgui

        imgui.set_current_context(self._context)
        io = imgui.get_io()
        if self._popup and event.kind == "key down" and event.code == glfw.KEY_ESCAPE and not io.want_text_input:
            imgui.internal.close_popups_except_modals()  # and not the window
            self._popup = False
            return True
        if event.kind == "character":
            io.add_input_character(event.code)
        elif event.kind.startswith("key") and event.code in _EDITING_KEYS:
            io.add_key_event(imgui.Key[_EDITING_KEYS[event.code]], event.kind != "key up")
        if event.kind.startswith(("key", "character")):
            return bool(io.want_text_input)
        x, y = event.x / self._scale, event.y / self._scale
        io.add_mouse_pos_event(x, y)
        if event.kind == "scroll":
            io.add_mouse_wheel_event(0, event.amount)
        elif event.kind != "move" and event.code < 3:
            io.add_mouse_button_event(event.code, event.kind == "press")
        return self.covers(event)

    def enter_typed_value(self, then: Callable[[], object]) -> None:
        """Presses Enter for the user. `then` becomes the `command` once the value has been taken."""
        from imgui_bundle import imgui

        imgui.set_current_context(self._context)
        for is_down in True, False:
            imgui.get_io().add_key_event(imgui.Key.enter, is_down)
        self._after_typing = then

    def covers(self, event: InputEvent) -> bool:
        """Whether the pointer is the panel's. ImGui's own answer is a frame old, so it is wrong for a quick click."""
        if self._box is None:
            return False
        left, top, right, bottom = self._box
        return self._popup or (left <= event.x / self._scale < right and top <= event.y / self._scale < bottom)

    def draw(self, systems: Sequence[System], more: dict[str, Record], size: tuple[int, int], scale: float) -> None:
        self._box, self._scale, self.is_active, self.is_typing = None, scale, False, False
        width, height = size[0] / scale, size[1] / scale
        has_room = width >= _WIDTH and height >= 2 * _TOP
        if not (self.available and (self.sliders or ((systems or more) and has_room))):
            return
        from imgui_bundle import imgui

        from clarion.render._window.editor_panel import toolbar
        from clarion.render._window.user_sliders import edit_sliders

        self._begin_frame(width, height)
        imgui.set_next_window_pos((width - 6, _TOP), pivot=(1, 0))
        editor, command = self.editor, None
        across = min(_WIDTH, max(width - 12, 1))  # A program's own sliders are shown however small its window is.
        down = max(height - _TOP - 6 - (editor_overlay.HEIGHT if editor else 0), 1)
        imgui.set_next_window_size_constraints((across, 0), (across, down))
        imgui.set_next_window_collapsed(width < 2.5 * _WIDTH and not self.sliders, imgui.Cond_.once)
        flags = imgui.WindowFlags_
        heading = "Settings" + " (unsaved)" * bool(editor and editor.saving.is_unsaved)
        if imgui.begin(f"{heading}###Settings", flags=flags.always_auto_resize | flags.no_move | flags.no_nav)[0]:
            imgui.push_item_width(across * 0.58)
            if editor:
                command = toolbar(editor, len(systems), self.system_names)
            if self.sliders:
                edit_sliders(self.sliders)
            for title, record in (titled(systems, self.system_names) | more).items():
                command = self._section(title, record, systems) or command
            imgui.pop_item_width()
        corner, extent = imgui.get_window_pos(), imgui.get_window_size()
        self._box = corner.x, corner.y, corner.x + extent.x, corner.y + extent.y
        self._popup = imgui.is_popup_open("", imgui.PopupFlags_.any_popup)
        imgui.end()
        self.is_active, self.is_typing = imgui.is_any_item_active(), imgui.get_io().want_text_input
        imgui.render()
        imgui.backends.opengl3_render_draw_data(imgui.get_draw_data())
        if self._after_typing and not self.is_typing:
            command, self._after_typing = self._after_typing, None
        self.command = command

    def release(self) -> None:
        if self._context is not None:
            from imgui_bundle import imgui

            imgui.set_current_context(self._context)
            imgui.backends.opengl3_shutdown()
            imgui.destroy_context(self._context)
            self._context = self._box = None

    def _section(self, title: str, record: Record, systems: Sequence[System]) -> Callable[[], object] | None:
        """A record's header and widgets. Returns the command that removes it, if the user has asked for that."""
        from imgui_bundle import imgui

        from clarion.render._window.sliders import edit

        editor, title = self.editor, title.replace("##", "# #")  # ImGui hides what follows "##"
        label, stays = f"{title}{' *' * bool(editor and editor.is_changed(record))}###{title}", True
        if editor and editor.can_remove(record):
            is_open, stays = imgui.collapsing_header(label, p_visible=True)
        else:
            is_open = imgui.collapsing_header(label)
        if is_open:
            imgui.push_id(title)
            edit(record, self._change, systems)
            imgui.pop_id()
        return partial(editor.remove, record) if editor and not stays else None

    def _begin_frame(self, width: float, height: float) -> None:
        from imgui_bundle import imgui

        if self._context is None:
            self._context = imgui.create_context()
            imgui.set_current_context(self._context)
            imgui.get_io().set_ini_filename(None)
            imgui.backends.opengl3_init("#version 330")
        imgui.set_current_context(self._context)
        io, now = imgui.get_io(), time.perf_counter()
        io.display_size = imgui.ImVec2(width, height)
        io.display_framebuffer_scale = imgui.ImVec2(self._scale, self._scale)
        io.delta_time, self._last = max(now - self._last, 1e-4), now
        imgui.backends.opengl3_new_frame()
        imgui.new_frame()
