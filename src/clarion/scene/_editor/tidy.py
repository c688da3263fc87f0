"""Turns a value from a slider or the mouse into one that a person would write in a scene file."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from clarion.records import Setting
from clarion.render.editable import is_color

_DECIMALS = 4  # for what the mouse gives; a smaller value keeps this many digits


def tidied(value: Any, before: Any, field: Setting) -> Any:
    """`value` and `before` are in their stored form. The parts that have not changed keep all their digits."""
    if isinstance(value, float):
        return _number(value, before, abs(value))
    if not isinstance(value, tuple):
        return value
    olds = before if isinstance(before, tuple) and len(before) == len(value) else [None] * len(value)
    if is_color(value, field):
        return _color(value, before if all(map(_is_unchanged, value, olds)) else None)
    if all(isinstance(item, float) for item in value):
        return tuple(_number(item, old, max(map(abs, value))) for item, old in zip(value, olds, strict=True))
    return tuple(tidied(item, old, field) for item, old in zip(value, olds, strict=True))


def unscaled(value: Any, factor: float) -> Any:
    """What a file must say for a player to run with `value`, given the factor for its count of particles."""
    if factor == 1:
        return value
    if isinstance(value, int):  # the player rounds down
        return math.ceil(value / factor - 1e-6) if factor < 1 else max(round(value / factor), min(value, 1))
    return float(f"{value / factor:.6g}")


def tidied_matrix(matrix: Any) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple(float(f"{round(each, 12):.9g}") + 0.0 for each in row) for row in matrix.tolist())


def _is_unchanged(value: float, before: Any) -> bool:
    """A slider holds float32, so it returns a number that nobody touched with other digits."""
    return isinstance(before, float) and bool(np.float32(value) == np.float32(before))


def _number(value: float, before: Any, magnitude: float) -> float:
    if _is_unchanged(value, before):
        return float(before)
    if float(np.float32(value)) == value:  # from a slider: the shortest text that gives that float32
        return float(str(np.float32(value)))
    return round(value, max(_DECIMALS, _DECIMALS - math.ceil(math.log10(magnitude)))) + 0.0


def _color(value: tuple[float, ...], unchanged: tuple[float, ...] | None) -> str | tuple[float, ...]:
    levels = bytes(round(255 * channel) for channel in value)
    if unchanged and unchanged != tuple(level / 255 for level in levels):
        return unchanged
    return "#" + levels.removesuffix(b"\xff").hex()
