"""The lists that a system holds itself: its attributes, its rules and its links to other systems."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bpy import props

import clarion
from clarion import particles
from clarion.records import Record, kinds, settings

from .declaring import Table, list_button, menu, prop, property_group
from .forms import Form

ATTRIBUTE_TYPES = {
    "float": clarion.float32,
    "int": clarion.int32,
    "float2": clarion.float2,
    "float3": clarion.float3,
    "float4": clarion.float4,
}
GAS_LEVELS = "smoke", "heat", "fuel"  # an emitter's settings that only a gas takes
_ATTRIBUTE_LABELS = {"int": "Integer", "float2": "2D Vector", "float3": "Vector", "float4": "Color"}
_LONGEST_NAME = 54  # Blender's attributes have names of up to 63 bytes, and these get a prefix

ATTRIBUTE = property_group(
    "Attribute",
    {
        "name": prop(
            props.StringProperty,
            "Name",
            "Rules call it p.NAME, and materials particle_NAME",
            live=False,
            default="value",
            maxlen=_LONGEST_NAME,
        ),
        "type": menu("Type", {key: f"A {key} in code" for key in ATTRIBUTE_TYPES}, "float", _ATTRIBUTE_LABELS),
    },
)


def draw_attributes(layout: Any, own: Any) -> None:
    path = own.path_from_id("attributes")
    for index, item in enumerate(own.attributes):
        row = layout.row(align=True)
        row.use_property_split = False
        row.prop(item, "name", text="")
        row.prop(item, "type", text="")
        list_button(row, path, "REMOVE", "X", index)
    list_button(layout, path, "ADD", "ADD", text="Add Attribute")


def _draw_arrow(layout: Any, item: Any, name: str, text: str) -> None:
    layout.prop(item, name, text=text, icon="DOWNARROW_HLT" if getattr(item, name) else "RIGHTARROW", emboss=False)


class RecordList:
    """Records of one kind, shown as a stack like Blender's modifiers. `key` is the list's name in `Object.clarion`.

    The settings in `usual` are shown in that order. The others follow once the user asks for more.
    """

    def __init__(self, key: str, label: str, record: type[Record], usual: Sequence[str], **defaults: Any) -> None:
        self.key, self.label, self._record, self._usual = key, label, record, usual
        self._others = [name for name in settings(record) if name not in usual]
        more = {
            "name": prop(props.StringProperty, "Name", live=False, default=label),
            "mute": prop(props.BoolProperty, "Mute", "Leaves it out", live=False),
            "show_expanded": props.BoolProperty(name="Expanded", default=True, options=set()),
            "show_more": props.BoolProperty(name="More", options=set()),
        }
        self.form = Form(record.__name__, record, settings(record), more, **defaults)

    def items(self, own: Any) -> list[Any]:
        """Those that are not muted."""
        return [item for item in getattr(own, self.key) if not item.mute]

    def read(self, own: Any) -> list[tuple[str, Table]]:
        """The name and table of each item that is not muted."""
        found = []
        for item in self.items(own):
            unused = {name: settings(self._record)[name].default for name in self._unused(item)}
            found.append((item.name, {"type": self._record.kind} | self.form.read(item) | unused))
        return found

    def draw(self, layout: Any, own: Any) -> None:
        path = own.path_from_id(self.key)
        for index, item in enumerate(getattr(own, self.key)):
            box = layout.box()
            row = box.row(align=True)
            row.use_property_split = False
            _draw_arrow(row, item, "show_expanded", "")
            row.prop(item, "name", text="")
            row.prop(item, "mute", text="", icon="HIDE_ON" if item.mute else "HIDE_OFF")
            for action, icon in ("UP", "TRIA_UP"), ("DOWN", "TRIA_DOWN"), ("REMOVE", "X"):
                list_button(row, path, action, icon, index)
            if item.show_expanded:
                self._draw_settings(box.column(), item)
        list_button(layout, path, "ADD", "ADD", text=f"Add {self.label}")

    def _draw_settings(self, layout: Any, item: Any) -> None:
        layout.active = not item.mute
        self.form.draw(layout, item, only=self._usual, without=self._unused(item))
        if self._others:
            row = layout.row()
            row.use_property_split, row.alignment = False, "LEFT"
            _draw_arrow(row, item, "show_more", "More")
            self.form.draw(layout, item, only=self._others if item.show_more else (), without=self._unused(item))

    def _unused(self, _item: Any) -> list[str]:
        """The settings that have no effect with the item's other settings. They are hidden, and read as defaults."""
        return []


class EventList(RecordList):
    def _unused(self, item: Any) -> list[str]:
        only_for = {"spacing": "path", "collider": "collision"}
        of_gas = () if _is_gas(item.id_data.clarion) else GAS_LEVELS
        return [*(name for name, event in only_for.items() if item.on != event), *of_gas]


class FeedList(RecordList):
    def items(self, own: Any) -> list[Any]:
        """Only a gas shows them and uses them."""
        return super().items(own) if getattr(own, self.key) and _is_gas(own) else []


def _is_gas(own: Any) -> bool:
    return kinds(particles.Model)[own.model].has_volume
