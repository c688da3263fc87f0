"""The editor's part of the panel. Each function returns the command that the user gave, for after the frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from imgui_bundle import imgui

if TYPE_CHECKING:
    from clarion.render._window.editing import Editor

Command = Callable[[], object] | None
_BUTTON = 53, 0  # its size; 0 fits the text


def toolbar(editor: Editor, systems: int, names: Sequence[str | None]) -> Command:
    buttons: list[tuple[str, bool, Command]] = [
        ("Save", True, editor.saving.save),
        ("Undo", editor.can_move(-1), partial(editor.move, -1)),
        ("Redo", editor.can_move(1), partial(editor.move, 1)),
        ("Stop" if editor.is_recording else "Record", True, editor.toggle_recording),
    ]
    command = None
    for label, is_enabled, action in buttons:
        imgui.begin_disabled(not is_enabled)
        if imgui.button(label, _BUTTON):
            command = action
        imgui.end_disabled()
        imgui.same_line()
    imgui.begin_disabled(not systems)
    if imgui.button("Add", _BUTTON):
        imgui.open_popup("add")
    imgui.end_disabled()
    if imgui.begin_popup("add"):
        for system in range(systems):
            if systems == 1:
                command = _kinds_menu(editor, system) or command
            elif imgui.begin_menu(f"To {system + 1} {(names[system] or '').replace('##', '# #')}"):
                command = _kinds_menu(editor, system) or command
                imgui.end_menu()
        imgui.end_popup()
    return command


def _kinds_menu(editor: Editor, system: int) -> Command:
    command = None
    for family, kinds in editor.addable(system).items():
        if imgui.begin_menu(family.removesuffix("s"), bool(kinds)):
            for kind in kinds:
                if imgui.menu_item_simple(kind):
                    command = partial(editor.add, system, family, kind)
            imgui.end_menu()
    return command
