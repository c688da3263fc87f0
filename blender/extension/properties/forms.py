"""Derives a group of Blender's properties from one of the engine's records, reads its values and draws them."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from typing import Any, cast

from clarion import particles
from clarion.particles.inspection import GRADIENT_INPUTS, ORIENTATIONS, UserCode, code_settings
from clarion.records import Record, Setting, kinds, settings

from . import references, user_code
from .declaring import Table, property_group
from .values import ChoiceOrName, Names, OptionalName, Sides, Stops, Value


def _attribute_names(group: Any, _context: Any, _typed: str) -> list[str]:
    own = group.id_data.clarion
    return [each.name for each in (*kinds(particles.Model)[own.model].attributes, *own.attributes)]


def _or_attribute(fixed: Iterable[str], name_key: str) -> Callable[[Setting, Any], Value]:
    return partial(ChoiceOrName, fixed=fixed, other="attribute", name_key=name_key, search=_attribute_names)


_SPECIAL: dict[str, Callable[[Setting, Any], Value]] = {
    "colors": Stops,
    "sizes": Stops,
    "color_by": _or_attribute(GRADIENT_INPUTS, "color_attribute"),
    "size_by": _or_attribute(GRADIENT_INPUTS, "size_attribute"),
    "orientation": _or_attribute(ORIENTATIONS, "orientation_attribute"),
    "mesh": partial(references.ObjectValue, doc="Shows each particle as this object, scaled to the particle's size"),
    "parameters": user_code.Parameters,
    "within": references.Region,
    "mask": references.Mask,
    "target": references.Target,
    "source": partial(
        references.ObjectValue, doc="The system that it takes its particles or its gas from", role="system"
    ),
    "collider": partial(references.ObjectValue, doc="Only collisions with this object count", role="collider"),
    "on": partial(
        ChoiceOrName,
        fixed=("birth", "death", "collision", "path"),
        other="custom",
        name_key="event",
        description="The name that a rule of the source gives to raise_event",
    ),
    "inherit_attributes": Names,
    "attribute": OptionalName,
    "closed": Sides,
}


class Form:
    """A property group for some of a record's settings.

    `more` are properties that are none of the record's. `defaults` replace the record's own defaults.
    """

    def __init__(
        self, name: str, record: type[Record], names: Iterable[str], more: Table | None = None, **defaults: Any
    ) -> None:
        known = settings(record)
        code = code_settings(cast(type, record)) if issubclass(record, UserCode) else ()
        self._values = [
            (user_code.Source if key in code else _SPECIAL.get(key, Value))(
                known[key], defaults.get(key, known[key].default)
            )
            for key in names
        ]
        self.names = [value.name for value in self._values]
        # These are asked on every frame, so the many settings that have neither are left out.
        self._with_objects = [value for value in self._values if type(value).objects is not Value.objects]
        self._with_code = [value for value in self._values if type(value).code is not Value.code]
        properties = {key: each for value in self._values for key, each in value.properties().items()}
        self.group = property_group(name, properties | (more or {}))

    def read(self, group: Any) -> Table:
        return {value.name: value.read(group) for value in self._values}

    def objects(self, group: Any) -> Iterator[Any]:
        """The objects whose transforms or meshes the settings depend on."""
        return (obj.original for value in self._with_objects for obj in value.objects(group))

    def code(self, group: Any) -> Iterator[str]:
        """All the OpenCL C that the user gave the group, even a line that a text has replaced."""
        return (line for value in self._with_code for line in value.code(group))

    def draw(self, layout: Any, group: Any, *, only: Iterable[str] | None = None, without: Container[str] = ()) -> None:
        """Draws the settings in the record's order, or those in `only` in that order."""
        for name in self.names if only is None else only:
            if name in self.names and name not in without:
                self._values[self.names.index(name)].draw(layout, group)
