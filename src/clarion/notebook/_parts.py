"""Breaks live settings into the single values that widgets hold, and puts a changed one back."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, Literal

from clarion.errors import ArgumentError
from clarion.notebook._subjects import Subject
from clarion.records import Color, Record, Setting, as_color
from clarion.render.editable import WIDE_SPAN, editable_settings, is_color, part_labels
from clarion.render.renderers import OPENGL_MODES
from clarion.render.slider import Slider

Kind = Literal["choice", "switch", "color", "slider", "log slider", "number", "text"]
Path = tuple[int | str, ...]


@dataclasses.dataclass(frozen=True)
class Part:
    """One value that has a widget: a setting, or what `path` leads to inside its tuples and dicts."""

    owner: Record | Slider
    name: str
    path: Path
    label: str
    kind: Kind
    span: tuple[float, float] | None
    doc: str
    value: Any = dataclasses.field(compare=False)
    choices: tuple[Any, ...] = ()

    @property
    def shown(self) -> Any:
        """The value as its widget holds it."""
        if self.kind == "color":
            return "#" + bytes(round(255 * channel) for channel in self.value[:3]).hex()
        return str(self.value) if self.kind == "text" else self.value


def parts_by_title(subject: Subject) -> dict[str, list[Part]]:
    """The user's own sliders, and then each record that has a part."""
    groups = {"sliders": [part for slider in subject.sliders() for part in _slider_parts(slider)]}
    groups |= {title: list(_record_parts(record, subject)) for title, record in subject.records().items()}
    return {title: parts for title, parts in groups.items() if parts}


def _record_parts(record: Record, subject: Subject, prefix: str = "") -> Iterator[Part]:
    listed = editable_settings(record, subject.systems)
    # A placement takes nine rows, which would push the settings that matter most out of view.
    for field, value, choices in sorted(listed, key=lambda each: each[0].name in ("position", "rotation", "scale")):
        label = prefix + field.name
        if isinstance(value, Record):
            yield from _record_parts(value, subject, f"{label} ")
        elif choices:
            offered = tuple(each for each in choices if each == value or label != "mode" or each not in OPENGL_MODES)
            yield Part(record, field.name, (), label, "choice", None, field.doc, value, offered)
        else:
            for path, item_label, kind, item in _items((), label, value, field):
                yield Part(record, field.name, path, item_label, kind, field.span, field.doc, item)


def _slider_parts(slider: Slider) -> Iterator[Part]:
    span = None if slider.low is None or slider.high is None or slider.low == slider.high else (slider.low, slider.high)
    field = Setting("value", Color if slider.kind == "color" else None, slider.default, span=span)
    for path, label, kind, item in _items((), slider.name, slider.value, field):
        yield Part(slider, "value", path, label, kind, span, "", item)


def _items(path: Path, label: str, value: Any, field: Setting) -> Iterator[tuple[Path, str, Kind, Any]]:
    """Items with the same label share a row. Arrays, meshes, files and what is unset have no widget."""
    if isinstance(value, bool):
        yield path, label, "switch", value
    elif isinstance(value, int | float):
        yield path, label, _number_kind(value, field), value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _items((*path, key), key, item, field)
    elif isinstance(value, tuple) and (is_color(value, field) or field.annotation == Color):
        yield path, label, "color", value
        if len(value) == 4:
            yield (*path, 3), label, "number", value[3]
    elif isinstance(value, tuple):
        is_row = not field.span and len(value) <= 4 and all(isinstance(item, int | float) for item in value)
        is_vector = len(value) == 3 and all(isinstance(item, float) for item in value)
        labels = [f"{label} {axis}" for axis in "xyz"] if is_vector else part_labels(label, value)
        for index, item in enumerate(value):
            yield from _items((*path, index), label if is_row else labels[index], item, field)


def _number_kind(value: float, field: Setting) -> Kind:
    if not math.isfinite(value):  # JSON has no infinity
        return "text"
    if (span := field.span) is None:
        return "number"
    if span[1] - span[0] <= WIDE_SPAN or field.annotation is None:  # the user's own are never logarithmic
        return "slider"
    return "log slider" if value > 0 else "number"


def write(part: Part, shown: Any, subject: Subject) -> None:
    """Sets a part to what its widget shows."""

    def replaced(old: Any, path: Path) -> Any:
        if path:
            copy: Any = dict(old) if isinstance(old, dict) else list(old)
            copy[path[0]] = replaced(old[path[0]], path[1:])
            return copy
        if part.kind == "color":
            return (*as_color(shown)[:3], *old[3:])
        if part.kind == "text":
            return _number(part.label, shown)
        return round(shown) if part.kind == "log slider" and isinstance(old, int) else shown

    value = replaced(getattr(part.owner, part.name), part.path)
    if isinstance(part.owner, Slider):
        part.owner.value = value
    else:
        subject.change(part.owner, part.name, value)


def _number(label: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ArgumentError(f"{label}: expected a number, got {text!r}") from None
