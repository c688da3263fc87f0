"""A widget for each live setting of a record, kept in step with it both ways."""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import ipywidgets as widgets

from clarion.errors import ArgumentError
from clarion.notebook._subjects import Subject
from clarion.records import Color, Record, Setting, as_color
from clarion.render.editable import WIDE_SPAN, editable_settings, is_color, part_labels
from clarion.render.renderers import OPENGL_MODES
from clarion.render.slider import Slider

Kind = Literal["choice", "switch", "color", "slider", "log slider", "number", "text"]
Path = tuple[int | str, ...]

_SLIDER_STEPS = 1e5  # A slider shows only whole steps, so they are fine enough for its four digits.
_MOST_ECHOES = 16


@dataclasses.dataclass(frozen=True)
class _Part:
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


class Panel:
    """A list of the subject's records, over the widgets of the chosen one. `defer` runs a change that the user made."""

    def __init__(self, defer: Callable[[Callable[[Subject], None]], None]) -> None:
        self._defer = defer
        self._title = widgets.Dropdown(layout={"width": "auto"})
        self._title.observe(lambda _: defer(self.follow), "value")
        self._rows = widgets.VBox(layout={"overflow": "hidden auto", "max_height": "360px"})
        self.widget = widgets.VBox([self._title, self._rows], layout={"flex": "1 1 300px", "max_width": "420px"})
        self._controls: dict[_Part, widgets.ValueWidget] = {}
        self._shown: dict[_Part, deque[Any]] = {}  # the values that each widget was last given

    def follow(self, subject: Subject) -> None:
        """Shows the settings as they are now."""
        groups = {"sliders": [part for slider in subject.sliders() for part in _slider_parts(slider)]}
        groups |= {title: list(_record_parts(record, subject)) for title, record in subject.records().items()}
        titles = tuple(title for title, parts in groups.items() if parts)
        self.widget.layout.display = None if titles else "none"
        if titles != self._title.options:
            chosen = self._title.value
            self._title.options = titles
            first = next((title for title in titles if "emitter" in title), titles[0] if titles else None)
            self._title.value = chosen if chosen in titles else first
        parts = groups.get(self._title.value, [])
        if parts != list(self._controls):
            self._rebuild(parts)
        for part in parts:
            if part.shown != self._shown[part][-1]:
                self._shown[part].append(part.shown)
                self._show(part, self._controls[part])

    def clear(self) -> None:
        """Lets go of the records, which may hold device memory."""
        self._rebuild([])

    def _rebuild(self, parts: list[_Part]) -> None:
        old = self._rows.children
        self._controls = {part: _widget(part) for part in parts}
        self._shown = {part: deque([part.shown], _MOST_ECHOES) for part in parts}
        rows: dict[str, list[widgets.Widget]] = {}
        for part, control in self._controls.items():
            self._show(part, control)
            control.observe(partial(self._on_edit, part), "value")
            label = {"value": part.label, "tooltip": part.doc.replace("`", ""), "layout": {"flex": "0 0 110px"}}
            if part.label not in rows:
                rows[part.label] = [widgets.Label(**label)]
            rows[part.label].append(control)
        self._rows.children = [widgets.HBox(row, layout={"flex": "none"}) for row in rows.values()]
        for row in old:
            close_all(row)

    def _show(self, part: _Part, control: widgets.ValueWidget) -> None:
        if part.kind in ("slider", "log slider"):  # a value beyond the ends moves them
            position = math.log10(part.value) if part.kind == "log slider" else part.value
            control.min, control.max = min(control.min, position), max(control.max, position)
        control.value = part.shown

    def _on_edit(self, part: _Part, change: Any) -> None:
        if part in self._shown and not _is_echo(part, change.owner, change.new, list(self._shown[part])):
            self._shown[part] = deque([change.new], _MOST_ECHOES)
            self._defer(partial(_write, part, change.new))


def close_all(widget: widgets.Widget) -> None:
    """ipywidgets keeps every widget until it is closed, and does not close what it contains."""
    for each in (*getattr(widget, "children", ()), getattr(widget, "layout", None), getattr(widget, "style", None)):
        if each is not None:
            close_all(each)
    widget.close()


def _record_parts(record: Record, subject: Subject, prefix: str = "") -> Iterator[_Part]:
    listed = editable_settings(record, subject.systems)
    # A placement takes nine rows, which would push the settings that matter most out of view.
    for field, value, choices in sorted(listed, key=lambda each: each[0].name in ("position", "rotation", "scale")):
        label = prefix + field.name
        if isinstance(value, Record):
            yield from _record_parts(value, subject, f"{label} ")
        elif choices:
            offered = tuple(each for each in choices if each == value or label != "mode" or each not in OPENGL_MODES)
            yield _Part(record, field.name, (), label, "choice", None, field.doc, value, offered)
        else:
            for path, item_label, kind, item in _items((), label, value, field):
                yield _Part(record, field.name, path, item_label, kind, field.span, field.doc, item)


def _slider_parts(slider: Slider) -> Iterator[_Part]:
    span = None if slider.low is None or slider.high is None or slider.low == slider.high else (slider.low, slider.high)
    field = Setting("value", Color if slider.kind == "color" else None, slider.default, span=span)
    for path, label, kind, item in _items((), slider.name, slider.value, field):
        yield _Part(slider, "value", path, label, kind, span, "", item)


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


def _widget(part: _Part) -> widgets.ValueWidget:
    low, high = part.span or (0, 1)
    common: dict[str, Any] = {"layout": {"flex": "1 1 0", "min_width": "0", "width": "auto"}}
    match part.kind:
        case "choice":
            return widgets.Dropdown(options=part.choices, **common)
        case "switch":
            return widgets.Checkbox(indent=False, **common)
        case "color":
            return widgets.ColorPicker(concise=True, **common)
        case "text":
            return widgets.Text(continuous_update=False, **common)
        case "number" if isinstance(part.value, int):
            return widgets.IntText(**common)
        case "number":
            return widgets.FloatText(step=10.0 ** (math.floor(math.log10(abs(part.value) or 1)) - 1), **common)
        case "slider" if isinstance(part.value, int):
            return widgets.IntSlider(min=low, max=high, **common)
        case "slider":
            step = 10.0 ** round(math.log10((high - low) / _SLIDER_STEPS))
            return widgets.FloatSlider(min=low, max=high, step=step, readout_format=".4g", **common)
        case "log slider":
            ends = {"min": math.log10(max(low, 1)), "max": math.log10(high)}
            return widgets.FloatLogSlider(**ends, step=1 / _SLIDER_STEPS, readout_format=".0f", **common)


def _is_echo(part: _Part, control: widgets.ValueWidget, value: Any, given: list[Any]) -> bool:
    """Whether `follow` caused a change. A browser sends a float slider's value back, late and rounded to a step."""
    if part.kind == "log slider":
        return any(abs(math.log10(value / each)) <= control.step for each in given)
    if isinstance(control, widgets.FloatSlider):
        return any(abs(value - each) <= control.step for each in given)
    return bool(value == given[-1])


def _write(part: _Part, shown: Any, subject: Subject) -> None:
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
