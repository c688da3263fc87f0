"""The checks of arguments that several renderers share."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clarion.compute import Context, Image
from clarion.errors import ArgumentError
from clarion.particles import System

if TYPE_CHECKING:
    import moderngl

_LONGEST_SIDE = 16384


def checked_size(size: tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = map(operator.index, size)
    except (TypeError, ValueError):
        width = height = 0
    if not (0 < width <= _LONGEST_SIDE and 0 < height <= _LONGEST_SIDE):
        raise ArgumentError(f"a picture's size is two whole numbers from 1 to {_LONGEST_SIDE}, got {size!r}")
    return width, height


def check_class(owner: str, name: str, value: object, cls: type) -> None:
    if not isinstance(value, cls):
        raise ArgumentError(f"{owner}.{name}: expected a {cls.__name__}, got {type(value).__name__}")


def listed_systems(caller: str, systems: System | Sequence[System]) -> list[System]:
    listed = list(systems) if isinstance(systems, list | tuple) else [systems]
    found = [system for system in listed if isinstance(system, System)]
    if len(found) < len(listed):
        raise ArgumentError(f"{caller}: expected a System or a list of them, got {type(systems).__name__}")
    return found


def checked_systems(caller: str, systems: System | Sequence[System], ctx: Context) -> list[System]:
    if isinstance(systems, System) and systems.context is ctx:
        return [systems]
    listed = listed_systems(caller, systems)
    if len(set(listed)) < len(listed):
        raise ArgumentError(f"{caller}: a system is listed twice")
    if any(system.context is not ctx for system in listed):
        raise ArgumentError(f"{caller}: a system belongs to another Context than the renderer")
    return listed


def checked_gl_context(caller: str, gl_context: object) -> moderngl.Context:
    import moderngl

    if not isinstance(gl_context, moderngl.Context):
        raise ArgumentError(f"{caller}: gl_context must be a ModernGL context, got {type(gl_context).__name__}")
    return gl_context


def is_paintable(image: object) -> bool:
    """Whether `write_imagef` can put a picture in it."""
    return isinstance(image, Image) and image.kind == "2d" and not image.format.endswith("i")
