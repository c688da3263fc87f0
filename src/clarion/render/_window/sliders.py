"""A widget for each live setting of a record, derived from the record itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from imgui_bundle import imgui

from clarion.particles import Collider
from clarion.particles.inspection import GRADIENT_INPUTS, LISTS, ORIENTATIONS, is_body
from clarion.records import Color, Record, Setting, settings
from clarion.types import float3, float4

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.render._window.controls import Change

_WIDE_SPAN = 1e4  # a slider with a wider span is logarithmic
_LARGEST_INT = 2**30 - 1  # the most that ImGui's sliders allow


def titled(systems: Sequence[System], names: Sequence[str | None]) -> dict[str, Record]:
    """The systems' records, each under a title of its own."""
    records: dict[str, Record] = {}
    for number, system in enumerate(systems, 1):
        name = names[number - 1] if names else None
        # ImGui hides what follows "##".
        prefix = (f"{number} {name.replace('##', '# #')}, " if name else f"system {number}, ") * (len(systems) > 1)
        records[f"{prefix}model: {system.model.kind}"] = system.model
        for family in LISTS:
            for index, record in enumerate(getattr(system, family), 1):
                records[f"{prefix}{family.removesuffix('s')} {index}: {record.kind}"] = record
        records[f"{prefix}appearance"] = system.appearance
    return records


def edit(record: Record, change: Change, systems: Sequence[System]) -> None:
    choices = _appearance_choices(record, systems)
    unused = ("velocity", "angular_velocity") if isinstance(record, Collider) and not is_body(record) else ()
    for name, field in settings(type(record)).items():
        value = getattr(record, name)
        if isinstance(value, Record):
            if imgui.tree_node_ex(name, imgui.TreeNodeFlags_.default_open):
                edit(value, change, systems)
                imgui.tree_pop()
        elif field.live and name not in unused:
            imgui.begin_group()
            changed, value = _combo(name, value, choices[name]) if name in choices else _widget(name, value, field)
            imgui.end_group()
            imgui.set_item_tooltip(field.doc.replace("`", ""))
            if changed:
                change(record, name, value)


def _appearance_choices(record: Record, systems: Sequence[System]) -> dict[str, Sequence[str]]:
    """What the settings of an appearance that may name an attribute can be set to."""
    for system in systems:
        if system.appearance is record:
            inputs = [*GRADIENT_INPUTS, *(each.name for each in system.attributes if not each.shape)]
            turns = [*ORIENTATIONS, *(each.name for each in system.attributes if each.type in (float3, float4))]
            return {"color_by": inputs, "size_by": inputs, "orientation": turns}
    return {}


def _combo(label: str, value: Any, choices: Sequence[Any]) -> tuple[bool, Any]:
    choices = choices if value in choices else [*choices, value]
    changed, index = imgui.combo(label, choices.index(value), [str(choice) for choice in choices])
    return changed, choices[index]


def _widget(label: str, value: Any, field: Setting) -> tuple[bool, Any]:
    """Whether the user changed the value, and to what. Arrays, meshes, files and what is unset have no widget."""
    if get_origin(field.type) is Literal:
        return _combo(label, value, get_args(field.type))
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
        if len(value) == 4 and (field.annotation == Color or "color" in field.name):
            return imgui.color_edit4(label, list(value), imgui.ColorEditFlags_.alpha_bar)
        if len(value) == 3 and field.span:
            return imgui.slider_float3(label, list(value), *field.span, "%.3g")
        if len(value) == 3:
            return imgui.drag_float3(label, list(value), _drag_speed(max(map(abs, value))), format="%.3g")
    names = ("low", "high") if label == "bounds" else range(1, len(value) + 1)
    parts = [_widget(f"{label} {name}", item, field) for name, item in zip(names, value, strict=True)]
    return any(changed for changed, _ in parts), [item for _, item in parts]


def _number(label: str, value: float, span: tuple[float, float] | None) -> tuple[bool, float]:
    if isinstance(value, int) and abs(value) > _LARGEST_INT:
        return False, value
    if span is None:
        if isinstance(value, int):
            return imgui.drag_int(label, value)
        return imgui.drag_float(label, value, _drag_speed(value), format="%.4g")
    low, high = span
    flags = imgui.SliderFlags_.logarithmic if high - low > _WIDE_SPAN else 0
    if flags and abs(value) < float("inf"):
        high = max(high, 1e8 if value > high else 0)  # birth rates scale with a large GPU's capacity
    if isinstance(value, int):
        return imgui.slider_int(label, value, int(low), int(high), flags=flags)
    return imgui.slider_float(label, value, low, high, "%.0f" if flags else "%.4g", flags)


def _drag_speed(value: float) -> float:
    """The change for a pixel of dragging."""
    return min(max(abs(value), 0.1), 1e6) / 100
