"""What a scene's viewer needs of a Window. It is shared within Clarion, and is not public API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from clarion.render._window.editing import Answer, Question
from clarion.render._window.no_window import NoWindowError

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.records import Record
    from clarion.render import RayTracer, Solid, Window
    from clarion.render._renderer import Renderer
    from clarion.render._window.editing import Editor

__all__ = ["Answer", "NoWindowError", "Question", "connect_editor", "connect_panel", "notify", "present"]


def present(window: Window, renderer: Renderer | RayTracer, systems: Sequence[System], solids: Sequence[Solid]) -> None:
    """Shows a renderer's last picture, and lets the user edit its systems and solids."""
    window._present(renderer, systems, solids)


def connect_panel(window: Window, records: dict[str, Record], names: Sequence[str | None]) -> None:
    """Adds records to the panel, by title, and gives the systems' names."""
    window._interface.panel.system_names, window._interface.more_records = names, records


def connect_editor(window: Window, editor: Editor) -> None:
    """Sends the user's changes to an editor, and shows its timeline, its buttons and its questions."""
    window._interface.connect(editor)


def notify(window: Window, text: str) -> None:
    """Shows the text for a few seconds."""
    window._interface.hud.notify(text)
