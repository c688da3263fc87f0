"""The properties for plain settings: numbers, vectors, choices and gradients."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal, get_args, get_origin

from bpy import props
from msgspec import Meta

from clarion.particles.volumes.grid import SIDES
from clarion.records import Color, Setting, Vector

from .declaring import COLOR, Table, choices, list_button, menu, prop, property_group

_LEAST_POSITIVE = 1e-6
_LARGEST_INT = 2**31 - 1
# These are shown with a unit, as users expect frames.
_IN_SECONDS = (
    "every",
    "start",
    "stop",
    "lifetime",
    "max_step",
    "delay",
    "delay_spread",
    "delay_noise",
    "streak",
    "trail",
    "fade",
)
# A panel of the default width would cut off these settings' full names.
_SHORT_LABELS = {
    "lifetime_spread": "Lifetime ±",
    "speed_spread": "Speed ±",
    "size_spread": "Size ±",
    "strength_spread": "Strength ±",
    "surface_tension": "Tension",
    "angular_velocity": "Spin (°/s)",
    "max_substeps": "Substeps",
    "ignition_temperature": "Ignition (K)",
    "flame_temperature": "Flame (K)",
    "critical_compression": "Packs At",
    "critical_stretch": "Breaks At",
    "personal_space": "Space",
    "avoid_distance": "Avoid Within",
    "inherit_attributes": "Attributes",
    "delay_spread": "Random",
    "delay_gradient": "Per Metre",
    "delay_noise": "Noise",
    "delay_noise_size": "Noise Size",
}
# What a setting that is None by default shows until it is switched on.
_WHEN_OFF = {"color_range": (0.0, 1.0), "size_range": (0.0, 1.0), "max_events": 10_000, "density": 500.0}
_WHEN_OFF |= {"smoke": 1.0, "heat": 100.0, "fade": 1.0, "stiffness": 1e6}

_STOPS = {
    "colors": property_group("ColorStop", {"value": prop(props.FloatVectorProperty, "Color", **COLOR)}),
    "sizes": property_group("SizeStop", {"value": prop(props.FloatProperty, "Factor", min=0, default=1)}),
}


class Value:
    """A number, vector, checkbox or choice. One that may be None or infinite has a `use_` checkbox beside it."""

    def __init__(self, setting: Setting, default: Any) -> None:
        self.setting, self.name, self.default = setting, setting.name, default
        self.label = setting.name.replace("_", " ").title()
        self._switch = f"use_{self.name}" if setting.infinite or type(None) in get_args(setting.type) else None

    def properties(self) -> Table:
        setting, default = self.setting, self.default
        is_off = default is None or default == math.inf
        if is_off:
            usual = min(10.0, _limits(setting.annotation).get("max", math.inf))
            default = (0.0, 0.0, 0.0) if Vector in get_args(setting.type) else _WHEN_OFF.get(self.name, usual)
        kind, options = self._form(setting.check(default))
        live = setting.live and kind is not props.EnumProperty
        found = {self.name: prop(kind, self.label, setting.doc, live=live, **options)}
        if self._switch:
            found[self._switch] = prop(props.BoolProperty, self.label, setting.doc, live=False, default=not is_off)
        return found

    def _form(self, default: Any) -> tuple[Any, Table]:
        setting, options = self.setting, {"default": default}
        if setting.annotation is Color:
            return props.FloatVectorProperty, COLOR | options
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

    def objects(self, group: Any) -> Iterable[Any]:
        """The objects whose transforms or meshes it depends on."""
        return ()

    def code(self, group: Any) -> Iterable[str]:
        """The OpenCL C that the user gave it."""
        return ()

    def draw(self, layout: Any, group: Any) -> None:
        if not self._switch:
            layout.prop(group, self.name, text=_SHORT_LABELS.get(self.name, self.label))
            return
        row = layout.row(heading=self.label)
        row.prop(group, self._switch, text="")
        value = row.column()
        value.active = getattr(group, self._switch)
        value.prop(group, self.name, text="")


class Stops(Value):
    """A gradient: a list of evenly spaced colours or sizes."""

    def properties(self) -> Table:
        return {self.name: props.CollectionProperty(type=_STOPS[self.name], name=self.label)}

    def read(self, group: Any) -> Any:
        values = [stop.value for stop in getattr(group, self.name)]
        return tuple(each if isinstance(each, float) else tuple(each) for each in values) or self.default

    def draw(self, layout: Any, group: Any) -> None:
        row = layout.row(align=True)
        row.label(text=self.label)
        for action in "ADD", "REMOVE":
            list_button(row, group.path_from_id(self.name), action, action)
        for item in getattr(group, self.name):
            layout.prop(item, "value")


class ChoiceOrName(Value):
    """A menu whose last choice, `other`, takes a name that the user types in the property `name_key`."""

    def __init__(
        self, setting: Setting, default: Any, *, fixed: Iterable[str], other: str, name_key: str, **name_options: Any
    ) -> None:
        super().__init__(setting, default)
        self._choices, self._other = dict.fromkeys([*fixed, other], ""), other
        self._name_key, self._name_options = name_key, name_options

    def properties(self) -> Table:
        return {
            self.name: menu(self.label, self._choices, self.default, description=self.setting.doc),
            self._name_key: prop(props.StringProperty, "Name", live=False, **self._name_options),
        }

    def read(self, group: Any) -> Any:
        """Until a name is typed, the default applies."""
        choice = getattr(group, self.name)
        return choice if choice != self._other else getattr(group, self._name_key) or self.default

    def draw(self, layout: Any, group: Any) -> None:
        layout.prop(group, self.name)
        if getattr(group, self.name) == self._other:
            row = layout.row()
            row.alert = not getattr(group, self._name_key)
            row.prop(group, self._name_key)


class Names(Value):
    """Several names, typed with commas or spaces between them."""

    def properties(self) -> Table:
        doc = f"{self.setting.doc} Put commas between the names"
        return {self.name: prop(props.StringProperty, self.label, doc, live=False)}

    def read(self, group: Any) -> Any:
        return tuple(getattr(group, self.name).replace(",", " ").split())


class OptionalName(Value):
    """A name, which is read as None while it is empty."""

    def properties(self) -> Table:
        return {self.name: prop(props.StringProperty, self.label, self.setting.doc, live=False)}

    def read(self, group: Any) -> Any:
        return getattr(group, self.name) or None

    def draw(self, layout: Any, group: Any) -> None:
        layout.prop(group, self.name)


class Sides(Value):
    """Any of a box's six sides, as a set."""

    def properties(self) -> Table:
        items = [(side, side.upper(), "", 1 << bit) for bit, side in enumerate(SIDES)]
        options: Table = {"items": items, "default": set(self.default), "options": {"ENUM_FLAG"}}
        doc = "The sides of its box that are walls. Shift-click to choose several"
        return {self.name: prop(props.EnumProperty, self.label, doc, **options)}

    def read(self, group: Any) -> Any:
        return tuple(side for side in SIDES if side in getattr(group, self.name))


def _constraints(annotation: Any) -> Iterator[Meta]:
    for part in get_args(annotation):
        yield from [part] if isinstance(part, Meta) else _constraints(part)


def _limits(annotation: Any) -> Table:
    limits: Table = {}
    for meta in _constraints(annotation):
        least = meta.ge if meta.gt is None else meta.gt + _LEAST_POSITIVE
        limits |= {key: value for key, value in (("min", least), ("max", meta.le)) if value is not None}
    return limits
