"""A widget for each live setting of a record, derived from the record itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from imgui_bundle import imgui

from clarion.records import Record, Setting
from clarion.render.editable import WIDE_SPAN, editable_settings, is_color, part_labels

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.render._window.controls import Change

_LARGEST_INT = 2**30 - 1  # the most that ImGui's sliders allow


def edit(record: Record, change: Change, systems: Sequence[System]) -> None:
    for field, value, choices in editable_settings(record, systems):
        name = field.name
        if isinstance(value, Record):
            if imgui.tree_node_ex(name, imgui.TreeNodeFlags_.default_open):
                edit(value, change, systems)
                imgui.tree_pop()
        else:
            imgui.begin_group()
            changed, value = _combo(name, value, choices) if choices else _widget(name, value, field)
            imgui.end_group()
            imgui.set_item_tooltip(field.doc.replace("`", ""))
            if changed:
                change(record, name, value)


def _combo(label: str, value: Any, choices: Sequence[Any]) -> tuple[bool, Any]:
    changed, index = imgui.combo(label, choices.index(value), [str(choice) for choice in choices])
    return changed, choices[index]


def _widget(label: str, value: Any, field: Setting) -> tuple[bool, Any]:
    """Whether the user changed the value, and to what. Arrays, meshes, files and what is unset have no widget."""
    if isinstance(value, bool):
        return imgui.checkbox(label, value)
    if isinstance(value, int | float):
        return _number(label, value, field.span)
    if isinstance(value, dict):
        edits = {key: _widget(key, item, field) for key, item in value.items()}
        changes = {key: item for key, (changed, item) in edits.items() if changed}
        return bool(changes), value | changes
    if not isinstance(value, tuple):
        return False, value
    if all(isinstance(item, float) for item in value):
        if is_color(value, field):
            return imgui.color_edit4(label, list(value), imgui.ColorEditFlags_.alpha_bar)
        if len(value) == 3 and field.span:
            return imgui.slider_float3(label, list(value), *field.span, "%.3g")
        if len(value) == 3:
            return imgui.drag_float3(label, list(value), _drag_speed(max(map(abs, value))), format="%.3g")
    parts = [_widget(name, item, field) for name, item in zip(part_labels(label, value), value, strict=True)]
    return any(changed for changed, _ in parts), [item for _, item in parts]


def _number(label: str, value: float, span: tuple[float, float] | None) -> tuple[bool, float]:
    if isinstance(value, int) and abs(value) > _LARGEST_INT:
        return False, value
    if span is None:
        if isinstance(value, int):
            return imgui.drag_int(label, value)
        return imgui.drag_float(label, value, _drag_speed(value), format="%.4g")
    low, high = span
    flags = imgui.SliderFlags_.logarithmic if high - low > WIDE_SPAN else 0
    if flags and abs(value) < float("inf"):
        high = max(high, 1e8 if value > high else 0)  # birth rates scale with a large GPU's capacity
    if isinstance(value, int):
        return imgui.slider_int(label, value, int(low), int(high), flags=flags)
    return imgui.slider_float(label, value, low, high, "%.0f" if flags else "%.4g", flags)


def _drag_speed(value: float) -> float:
    """The change for a pixel of dragging."""
    return min(max(abs(value), 0.1), 1e6) / 100
