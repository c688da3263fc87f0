"""What a scene's viewer needs of a Window. It is shared within Clarion, and is not public API."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from clarion.render._window.no_window import NoWindowError

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.records import Record
    from clarion.render import RayTracer, Solid, Window
    from clarion.render._renderer import Renderer

__all__ = ["NoWindowError", "connect_panel", "present"]


def present(window: Window, renderer: Renderer | RayTracer, systems: Sequence[System], solids: Sequence[Solid]) -> None:
    """Shows a renderer's last picture, and lets the user edit its systems and solids."""
    window._present(renderer, systems, solids)


def connect_panel(
    window: Window, records: dict[str, Record], names: Sequence[str | None], on_change: Callable[[Record, str], None]
) -> None:
    """Adds records to the panel, by title, and gives the systems' names.

    `on_change(record, name)` is called when the user changes any setting.
    """
    window._interface.panel.system_names = names
    window._interface.more_records, window._interface.on_change = records, on_change
