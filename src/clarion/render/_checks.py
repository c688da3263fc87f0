"""The checks of arguments that several renderers share."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clarion.compute import Context, Image
from clarion.errors import ArgumentError
from clarion.particles import System, World

if TYPE_CHECKING:
    import moderngl

Systems = System | Sequence[System] | World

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


def as_world(caller: str, systems: Systems, last: World | None = None) -> World:
    """The caller's own World, or one of its systems. `last` is returned if it has the same systems."""
    if isinstance(systems, World):
        return systems
    listed: tuple[Any, ...] = tuple(systems) if isinstance(systems, list | tuple) else (systems,)
    if not all(isinstance(system, System) for system in listed):
        raise ArgumentError(f"{caller}: expected a System or a list of them, or a World, got {type(systems).__name__}")
    if last is not None and listed == last.systems:
        return last
    if len(set(listed)) < len(listed):
        raise ArgumentError(f"{caller}: a system is listed twice")
    return World(listed)


def checked_world(caller: str, systems: Systems, ctx: Context, last: World | None = None) -> World:
    """As `as_world`, for a renderer on `ctx`. `last` must have passed this check."""
    if last is not None and (systems is last or (type(systems) is System and last.systems == (systems,))):
        return last  # the usual frame, which this keeps short
    world = as_world(caller, systems, last)
    if world is not last and any(system.context is not ctx for system in world):
        raise ArgumentError(f"{caller}: a system belongs to another Context than the renderer")
    return world


def checked_gl_context(caller: str, gl_context: object) -> moderngl.Context:
    import moderngl

    if not isinstance(gl_context, moderngl.Context):
        raise ArgumentError(f"{caller}: gl_context must be a ModernGL context, got {type(gl_context).__name__}")
    return gl_context


def is_paintable(image: object) -> bool:
    """Whether `write_imagef` can put a picture in it."""
    return isinstance(image, Image) and image.kind == "2d" and not image.format.endswith("i")
