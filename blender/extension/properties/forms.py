"""Derives Blender's properties from the engine's records, reads their values and draws them.

A .blend stores only the properties that were changed, so a default given to Blender must never change.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, get_args, get_origin

import bpy
from bpy import props
from msgspec import Meta

from clarion.records import Color, Record, Setting, Vector, settings

Table = dict[str, Any]

_LEAST_POSITIVE = 1e-6
_LARGEST_INT = 2**31 - 1
_IN_SECONDS = "every", "start", "stop", "lifetime", "max_step"  # shown with a unit, as users expect frames
# A panel of the default width would cut off these settings' full names.
_SHORT_LABELS = {
    "lifetime_spread": "Lifetime ±",
    "speed_spread": "Speed ±",
    "surface_tension": "Tension",
    "max_substeps": "Substeps",
    "personal_space": "Space",
    "avoid_distance": "Avoid Within",
}


def tag(group: Any, _context: Any = None) -> None:
    """Marks the object as changed. Without this, a value set by a script does not reach the evaluated object."""
    group.id_data.update_tag(refresh={"OBJECT"})


def prop(kind: Callable[..., Any], name: str, description: str = "", *, live: bool = True, **options: Any) -> Any:
    """Declares a property that the simulation depends on. It can be keyframed only if it is `live`."""
    options = {"update": tag, "options": {"ANIMATABLE"} if live else set()} | options
    return kind(name=name, description=description.replace("`", "").rstrip("."), **options)


def choices(descriptions: dict[str, str], labels: dict[str, str] | None = None) -> list[tuple[str, str, str, int]]:
    """Makes an enum's items. A .blend stores an item's number, so that is a hash of its name, not its position."""
    return [
        (key, (labels or {}).get(key, key.title()), text.replace("`", "").rstrip("."), zlib.crc32(key.encode()) >> 12)
        for key, text in descriptions.items()
    ]


def property_group(name: str, properties: Table) -> Any:
    return type(f"Clarion{name}", (bpy.types.PropertyGroup,), {"__annotations__": properties})


_COLOR: Table = {"size": 4, "subtype": "COLOR", "min": 0, "max": 1, "default": (1, 1, 1, 1)}
_STOPS = {
    "colors": property_group("ColorStop", {"value": prop(props.FloatVectorProperty, "Color", **_COLOR)}),
    "sizes": property_group("SizeStop", {"value": prop(props.FloatProperty, "Factor", min=0, default=1)}),
}
_PARAMETER = property_group(
    "Parameter",
    {
        "name": prop(props.StringProperty, "Name", "What the source calls it", live=False, default="amount"),
        "is_vector": prop(props.BoolProperty, "Vector", "Three numbers in place of one", live=False),
        "number": prop(props.FloatProperty, "Value", default=1),
        "vector": prop(props.FloatVectorProperty, "Value"),
    },
)
CLASSES = [*_STOPS.values(), _PARAMETER]


class _Value:
    """A number, vector, checkbox or choice. One that may be None or infinite has a `use_` checkbox beside it."""

    def __init__(self, setting: Setting, default: Any) -> None:
        self.setting, self.name, self.default = setting, setting.name, default
        self.label = setting.name.replace("_", " ").title()
        self._switch = f"use_{self.name}" if setting.infinite or type(None) in get_args(setting.type) else None

    def properties(self) -> Table:
        setting, default = self.setting, self.default
        is_off = default is None or default == math.inf
        if is_off:
            default = (0.0, 0.0, 0.0) if Vector in get_args(setting.type) else 10.0
        kind, options = self._form(setting.check(default))
        live = setting.live and kind is not props.EnumProperty
        found = {self.name: prop(kind, self.label, setting.doc, live=live, **options)}
        if self._switch:
            found[self._switch] = prop(props.BoolProperty, self.label, setting.doc, live=False, default=not is_off)
        return found

    def _form(self, default: Any) -> tuple[Any, Table]:
        setting, options = self.setting, {"default": default}
        if setting.annotation is Color:
            return props.FloatVectorProperty, _COLOR | options
        if self.name in ("color_by", "size_by"):
            return props.EnumProperty, options | {"items": choices(dict.fromkeys(("life", "speed"), ""))}
        if get_origin(setting.type) is Literal:
            return props.EnumProperty, options | {"items": choices(dict.fromkeys(get_args(setting.type), ""))}
        if isinstance(default, bool):
            return props.BoolProperty, options
        options |= _limits(setting.annotation)
        if setting.span:
            options |= {"soft_min": setting.span[0], "soft_max": setting.span[1]}
        if isinstance(default, int):
            return props.IntProperty, {key: int(min(value, _LARGEST_INT)) for key, value in options.items()}
        if isinstance(default, tuple):
            subtype = "XYZ" if len(default) == 3 else "NONE"
            return props.FloatVectorProperty, options | {"size": len(default), "precision": 3, "subtype": subtype}
        subtype = "TIME_ABSOLUTE" if self.name in _IN_SECONDS else "NONE"
        return props.FloatProperty, options | {"precision": 1 if self.name == "rate" else 3, "subtype": subtype}

    def read(self, group: Any) -> Any:
        if self._switch and not getattr(group, self._switch):
            return math.inf if self.setting.infinite else None
        value = getattr(group, self.name)
        return value if isinstance(value, int | float | str) else tuple(value)

    def draw(self, layout: Any, group: Any) -> None:
        if not self._switch:
            layout.prop(group, self.name, text=_SHORT_LABELS.get(self.name, self.label))
            return
        row = layout.row(heading=self.label)
        row.prop(group, self._switch, text="")
        value = row.column()
        value.active = getattr(group, self._switch)
        value.prop(group, self.name, text="")


class _Stops(_Value):
    """A gradient: a list of evenly spaced colours or sizes."""

    def properties(self) -> Table:
        return {self.name: props.CollectionProperty(type=_STOPS[self.name], name=self.label)}

    def read(self, group: Any) -> Any:
        values = [stop.value for stop in getattr(group, self.name)]
        return tuple(each if isinstance(each, float) else tuple(each) for each in values) or self.default

    def draw(self, layout: Any, group: Any) -> None:
        row = layout.row(align=True)
        row.label(text=self.label)
        for action, icon in ("ADD", "ADD"), ("REMOVE", "REMOVE"):
            button = row.operator("clarion.resize_list", text="", icon=icon)
            button.path, button.action = group.path_from_id(self.name), action
        for item in getattr(group, self.name):
            self._draw_item(layout, item)

    def _draw_item(self, layout: Any, item: Any) -> None:
        layout.prop(item, "value")


class _Parameters(_Stops):
    """Named numbers and vectors."""

    def properties(self) -> Table:
        return {self.name: props.CollectionProperty(type=_PARAMETER, name=self.label)}

    def read(self, group: Any) -> Any:
        return {each.name: tuple(each.vector) if each.is_vector else each.number for each in getattr(group, self.name)}

    def _draw_item(self, layout: Any, item: Any) -> None:
        box = layout.box()
        for name in "name", "is_vector", "vector" if item.is_vector else "number":
            box.prop(item, name)


class _Source(_Value):
    """OpenCL C, either typed as one line or taken from a text block of the .blend."""

    def properties(self) -> Table:
        doc = "OpenCL C that gives a float3 from position p and time t"
        return {
            self.name: prop(props.StringProperty, self.label, doc, live=False, default=self.default),
            "text": prop(
                props.PointerProperty, "Text", f"{doc}, in place of the line", live=False, type=bpy.types.Text
            ),
        }

    def read(self, group: Any) -> Any:
        return group.text.original.as_string() if group.text else getattr(group, self.name)

    def draw(self, layout: Any, group: Any) -> None:
        if not group.text:
            layout.prop(group, self.name)
        layout.prop(group, "text")


_SPECIAL = {"colors": _Stops, "sizes": _Stops, "parameters": _Parameters, "source": _Source}


class Form:
    """A property group for some of a record's settings. `defaults` replace the record's own defaults."""

    def __init__(self, name: str, record: type[Record], names: Iterable[str], **defaults: Any) -> None:
        known = settings(record)
        self._values = [_SPECIAL.get(key, _Value)(known[key], defaults.get(key, known[key].default)) for key in names]
        self.group = property_group(name, {key: each for v in self._values for key, each in v.properties().items()})

    def read(self, group: Any) -> Table:
        return {value.name: value.read(group) for value in self._values}

    def draw(self, layout: Any, group: Any, *, without: Iterable[str] = ()) -> None:
        hidden = set(without)
        for value in self._values:
            if value.name not in hidden:
                value.draw(layout, group)


def _constraints(annotation: Any) -> Iterator[Meta]:
    for part in get_args(annotation):
        yield from [part] if isinstance(part, Meta) else _constraints(part)


def _limits(annotation: Any) -> Table:
    limits: Table = {}
    for meta in _constraints(annotation):
        least = meta.ge if meta.gt is None else meta.gt + _LEAST_POSITIVE
        limits |= {key: value for key, value in (("min", least), ("max", meta.le)) if value is not None}
    return limits
