"""Helpers that declare Blender's properties.

A .blend stores only the properties that were changed, so a default given to Blender must never change.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import Any

import bpy
from bpy import props

Table = dict[str, Any]

COLOR: Table = {"size": 4, "subtype": "COLOR", "min": 0, "max": 1, "default": (1, 1, 1, 1)}
CLASSES: list[Any] = []  # every property group, each after those that it holds


def tag(group: Any, _context: Any = None) -> None:
    """Marks the object as changed. Without this, a value set by a script does not reach the evaluated object."""
    group.id_data.update_tag(refresh={"OBJECT"})


def prop(kind: Callable[..., Any], name: str, description: str = "", *, live: bool = True, **options: Any) -> Any:
    """Declares a property that the simulation depends on. It can be keyframed only if it is `live`."""
    options = {"update": tag, "options": {"ANIMATABLE"} if live else set()} | options
    return kind(name=name, description=description.replace("`", "").rstrip("."), **options)


def pointer(to: Any, name: str, description: str, **options: Any) -> Any:
    """Declares a reference to an object, an image or another of the file's data-blocks."""
    return prop(props.PointerProperty, name, description, live=False, type=to, **options)


def menu(name: str, descriptions: dict[str, str], default: str, labels: Table | None = None, **options: Any) -> Any:
    return prop(props.EnumProperty, name, live=False, items=choices(descriptions, labels), default=default, **options)


def choices(descriptions: dict[str, str], labels: dict[str, str] | None = None) -> list[tuple[str, str, str, int]]:
    """Makes an enum's items."""
    return [
        (key, (labels or {}).get(key, key.title()), text.replace("`", "").rstrip("."), choice_number(key))
        for key, text in descriptions.items()
    ]


def choice_number(key: str) -> int:
    """A .blend stores an enum item's number, so that is a hash of its name, not its position."""
    return zlib.crc32(key.encode()) >> 12


def property_group(name: str, properties: Table) -> Any:
    CLASSES.append(type(f"Clarion{name}", (bpy.types.PropertyGroup,), {"__annotations__": properties}))
    return CLASSES[-1]


def list_button(layout: Any, path: str, action: str, icon: str, index: int = -1, **options: Any) -> None:
    """Draws a button that edits the active object's list at `path`."""
    button = layout.operator("clarion.resize_list", **{"text": "", "icon": icon} | options)
    button.path, button.action, button.index = path, action, index
