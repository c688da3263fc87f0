"""The properties for a user's OpenCL C, and for the parameters that it reads."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

import bpy
from bpy import props

from clarion.records import Setting

from .declaring import COLOR, Table, choice_number, choices, list_button, pointer, prop, property_group, tag
from .references import may_have_mesh
from .values import Value

_PARAMETER_TYPES = {
    "number": "A float",
    "vector": "A float3",
    "color": "A float4, in linear light",
    "location": "A float3: where an object is",
    "image": "For sample(name, uv)",
    "mesh": "An object's mesh in the world, for closest_point(name, position)",
}


@dataclasses.dataclass(frozen=True)
class Code:
    """OpenCL C that a user wrote. `label` names it in build errors, and has no effect on the particles."""

    text: str
    label: str = dataclasses.field(repr=False)


class Source(Value):
    """OpenCL C, either typed as one line or taken from a text of the .blend."""

    def __init__(self, setting: Setting, default: Any) -> None:
        super().__init__(setting, default)
        self._text = "text" if self.name == "source" else f"{self.name}_text"

    def properties(self) -> Table:
        doc = self.setting.doc.replace(" A Path is a file.", "")
        return {
            self.name: prop(props.StringProperty, self.label, doc, live=False, default=self.default),
            self._text: pointer(bpy.types.Text, self.label, f"{doc} This text takes the place of the line"),
        }

    def read(self, group: Any) -> Code:
        if text := getattr(group, self._text):
            return Code(text.original.as_string(), text.name)
        return Code(getattr(group, self.name), "")

    def code(self, group: Any) -> Iterable[str]:
        if group.is_property_set(self.name):
            yield getattr(group, self.name)
        if text := getattr(group, self._text):
            yield text.as_string()

    def draw(self, layout: Any, group: Any) -> None:
        split = layout.split(factor=0.33)
        split.use_property_split = False
        split.alignment = "RIGHT"
        split.label(text=self.label)
        row = split.row(align=True)
        row.prop(group, self._text if getattr(group, self._text) else self.name, text="")
        button = row.operator("clarion.edit_code", text="", icon="WINDOW" if getattr(group, self._text) else "TEXT")
        button.path, button.line, button.text = group.path_from_id(), self.name, self._text


def _get_type(parameter: Any) -> int:
    """Files from Clarion 0.1 store only `is_vector`."""
    return choice_number(parameter.other_type or ("vector" if parameter.is_vector else "number"))


def _set_type(parameter: Any, number: int) -> None:
    name = next(name for name in _PARAMETER_TYPES if choice_number(name) == number)
    parameter.is_vector = name == "vector"
    parameter.other_type = "" if name in ("number", "vector") else name


def _is_vector_changed(parameter: Any, _context: Any) -> None:
    parameter.other_type = ""
    tag(parameter)


_PARAMETER = property_group(
    "Parameter",
    {
        "name": prop(props.StringProperty, "Name", "What the code calls it", live=False, default="amount"),
        "type": prop(
            props.EnumProperty, "Type", live=False, items=choices(_PARAMETER_TYPES), get=_get_type, set=_set_type
        ),
        "is_vector": prop(props.BoolProperty, "Vector", live=False, update=_is_vector_changed),
        "other_type": props.StringProperty(options={"HIDDEN"}),
        "number": prop(props.FloatProperty, "Value", default=1),
        "vector": prop(props.FloatVectorProperty, "Value"),
        "color": prop(props.FloatVectorProperty, "Value", **COLOR),
        "location": pointer(bpy.types.Object, "Object", _PARAMETER_TYPES["location"]),
        "image": pointer(bpy.types.Image, "Image", _PARAMETER_TYPES["image"]),
        "mesh": pointer(bpy.types.Object, "Object", _PARAMETER_TYPES["mesh"], poll=may_have_mesh),
    },
)


class Parameters(Value):
    """Named values. Each is read as its name, its type and its value, which may be one of Blender's data-blocks."""

    def properties(self) -> Table:
        return {self.name: props.CollectionProperty(type=_PARAMETER, name=self.label)}

    def read(self, group: Any) -> list[tuple[str, str, Any]]:
        return [(each.name, each.type, getattr(each, each.type)) for each in getattr(group, self.name)]

    def objects(self, group: Any) -> Iterable[Any]:
        return [value for _, _, value in self.read(group) if isinstance(value, bpy.types.Object)]

    def draw(self, layout: Any, group: Any) -> None:
        path = group.path_from_id(self.name)
        row = layout.row(align=True)
        row.label(text=self.label)
        list_button(row, path, "ADD", "ADD")
        for index, item in enumerate(getattr(group, self.name)):
            box = layout.box().column()
            row = box.row(align=True)
            row.use_property_split = False
            row.prop(item, "name", text="")
            row.prop(item, "type", text="")
            list_button(row, path, "REMOVE", "X", index)
            if item.type == "image":
                box.template_ID(item, "image", open="image.open")
            else:
                box.prop(item, item.type)
