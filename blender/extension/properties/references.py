"""The properties for settings that name an object or an image. `reading` turns those into the engine's values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy
from bpy import props

from clarion import particles
from clarion.records import Setting, settings

from .declaring import Table, pointer, prop, property_group, tag
from .values import Value

HAS_GEOMETRY = ("MESH", "CURVE", "SURFACE", "FONT", "META")


def may_have_mesh(_group: Any, obj: Any) -> bool:
    return obj.type in HAS_GEOMETRY and obj.clarion.role != "system"


class ObjectValue(Value):
    """An object. The menu offers those whose role is `role`, or else those that have a mesh."""

    def __init__(self, setting: Setting, default: Any, *, doc: str, role: str = "") -> None:
        super().__init__(setting, default)
        self._doc, self._role = doc, role

    def properties(self) -> Table:
        poll = (lambda _group, obj: obj.clarion.role == self._role) if self._role else may_have_mesh
        return {self.name: pointer(bpy.types.Object, self.label, self._doc, poll=poll)}

    def read(self, group: Any) -> Any:
        obj = getattr(group, self.name)
        return obj and obj.original

    def objects(self, group: Any) -> Iterable[Any]:
        return [obj] if not self._role and (obj := self.read(group)) else []

    def draw(self, layout: Any, group: Any) -> None:
        layout.prop(group, self.name)


def _guess_shape(region: Any, _context: Any) -> None:
    """Gives a region the shape that its object shows."""
    if (obj := region.object) and obj.type == "EMPTY":
        by_display = {"SPHERE": "sphere", "SINGLE_ARROW": "plane", "CIRCLE": "plane", "IMAGE": "plane"}
        region.shape = by_display.get(obj.empty_display_type, "box")
    elif obj and obj.type in HAS_GEOMETRY and len({corner[2] for corner in obj.bound_box}) == 1:
        region.shape = "plane"
    tag(region)


_OF_REGION = [
    Value(each, each.default) for each in map(settings(particles.Region).__getitem__, ("shape", "falloff", "invert"))
]
_REGION = property_group(
    "Region",
    {"object": pointer(bpy.types.Object, "Region", "Gives the region its place and size", update=_guess_shape)}
    | {key: each for value in _OF_REGION for key, each in value.properties().items()},
)


class Region(Value):
    """A region, which an object places. It is read as a table that has the `object`, or as None."""

    def properties(self) -> Table:
        return {self.name: props.PointerProperty(type=_REGION)}

    def read(self, group: Any) -> Table | None:
        region = getattr(group, self.name)
        if not region.object:
            return None
        return {"object": region.object.original} | {value.name: value.read(region) for value in _OF_REGION}

    def objects(self, group: Any) -> Iterable[Any]:
        return filter(None, [getattr(group, self.name).object])

    def draw(self, layout: Any, group: Any) -> None:
        region = getattr(group, self.name)
        layout.prop(region, "object")
        for value in _OF_REGION if region.object else ():
            value.draw(layout, region)


def _weight_names(group: Any, _context: Any, _typed: str) -> list[str]:
    obj = group.id_data
    attributes = getattr(obj.data, "attributes", ())
    floats = [each.name for each in attributes if (each.domain, each.data_type) == ("POINT", "FLOAT")]
    return [*obj.vertex_groups.keys(), *floats]


class Mask(Value):
    """It is read as an image, as the name of a vertex group, or as None."""

    def properties(self) -> Table:
        doc = "Births go where this vertex group, or a float attribute of this name, has weight"
        return {
            "mask_group": prop(props.StringProperty, "Vertex Group", doc, live=False, search=_weight_names),
            "mask_image": pointer(bpy.types.Image, "Image", "Births go where it is bright, in place of the group"),
        }

    def read(self, group: Any) -> Any:
        return group.mask_image.original if group.mask_image else group.mask_group or None

    def draw(self, layout: Any, group: Any) -> None:
        if not group.mask_image:
            layout.prop(group, "mask_group", icon="GROUP_VERTEX")
        layout.template_ID(group, "mask_image", open="image.open", text="Image")


class Target(Value):
    """A goal's image, which is read as None if the object's own mesh or image is the target."""

    def properties(self) -> Table:
        doc = "Particles form this image in the object's XY plane, in place of its mesh"
        return {"image": pointer(bpy.types.Image, "Image", doc)}

    def read(self, group: Any) -> Any:
        return group.image and group.image.original

    def draw(self, layout: Any, group: Any) -> None:
        layout.template_ID(group, "image", open="image.open", text="Image")
