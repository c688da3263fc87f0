"""A widget for each live setting of a record, kept in step with it both ways."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from clarion.notebook._parts import Part, parts_by_title, write
from clarion.notebook._subjects import Subject

_SLIDER_STEPS = 1e5  # A slider shows only whole steps, so they are fine enough for its four digits.
_MOST_ECHOES = 16


class Panel:
    """A list of the subject's records, over the widgets of the chosen one. `defer` runs a change that the user made."""

    def __init__(self, defer: Callable[[Callable[[Subject], None]], None]) -> None:
        self._defer = defer
        self._title = widgets.Dropdown(layout={"width": "auto"})
        self._title.observe(lambda _: defer(self.follow), "value")
        self._rows = widgets.VBox(layout={"overflow": "hidden auto", "max_height": "360px"})
        self.widget = widgets.VBox([self._title, self._rows], layout={"flex": "1 1 300px", "max_width": "420px"})
        self._controls: dict[Part, widgets.ValueWidget] = {}
        self._shown: dict[Part, deque[Any]] = {}  # the values that each widget was last given

    def follow(self, subject: Subject) -> None:
        """Shows the settings as they are now."""
        groups = parts_by_title(subject)
        titles = tuple(groups)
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

    def _rebuild(self, parts: list[Part]) -> None:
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

    def _show(self, part: Part, control: widgets.ValueWidget) -> None:
        if part.kind in ("slider", "log slider"):  # a value beyond the ends moves them
            position = math.log10(part.value) if part.kind == "log slider" else part.value
            control.min, control.max = min(control.min, position), max(control.max, position)
        control.value = part.shown

    def _on_edit(self, part: Part, change: Any) -> None:
        if part in self._shown and not _is_echo(part, change.owner, change.new, list(self._shown[part])):
            self._shown[part] = deque([change.new], _MOST_ECHOES)
            self._defer(partial(write, part, change.new))


def close_all(widget: widgets.Widget) -> None:
    """ipywidgets keeps every widget until it is closed, and does not close what it contains."""
    for each in (*getattr(widget, "children", ()), getattr(widget, "layout", None), getattr(widget, "style", None)):
        if each is not None:
            close_all(each)
    widget.close()


def _widget(part: Part) -> widgets.ValueWidget:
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


def _is_echo(part: Part, control: widgets.ValueWidget, value: Any, given: list[Any]) -> bool:
    """Whether `follow` caused a change. A browser sends a float slider's value back, late and rounded to a step."""
    if part.kind == "log slider":
        return any(abs(math.log10(value / each)) <= control.step for each in given)
    if isinstance(control, widgets.FloatSlider):
        return any(abs(value - each) <= control.step for each in given)
    return bool(value == given[-1])
