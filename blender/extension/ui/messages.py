"""Draws sentences in a panel. They are wrapped here, as Blender cuts the middle out of a label that is too long."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import blf  # type: ignore[import-not-found]
import bpy

_MOST_LINES = 24
_MARGINS = 76  # of the panel, the box and the icon, in pixels at a UI scale of 1
_USUAL_WIDTH = 300  # of the Properties editor, for when nothing is being drawn


def draw(layout: Any, text: str, icon: str = "INFO", *, margins: int = _MARGINS) -> Any:
    """A box that holds the text, wrapped to the width of the region that is being drawn."""
    region, preferences = bpy.context.region, bpy.context.preferences
    scale = preferences.system.ui_scale or 1
    room = (region.width if region else _USUAL_WIDTH * scale) - margins * scale
    blf.size(0, preferences.ui_styles[0].widget.points * scale)
    lines = [line for part in text.splitlines() for line in wrap(part, lambda it: blf.dimensions(0, it)[0] <= room)]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = ["… (more in the console)"]
    box = layout.box()
    column = box.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)
    return box


def wrap(text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Splits text into lines that fit. A word that is too long, such as a path, is split too.

    `textwrap` would not do, as it counts characters, and those differ in width.
    """
    line = ""
    for word in text.split():
        if fits(longer := f"{line} {word}".lstrip()):
            line = longer
            continue
        if line:
            yield line
        line = ""
        for character in word:
            if line and not fits(line + character):
                yield line
                line = ""
            line += character
    if line:
        yield line
