"""Which settings get a slider, in a window or a notebook. It is shared within Clarion, and is not public API."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args, get_origin

from clarion.particles import Collider, Emitter, Model, System
from clarion.particles.inspection import (
    GRADIENT_INPUTS,
    LISTS,
    ORIENTATIONS,
    automatic_values,
    is_body,
    unused_settings,
)
from clarion.records import Color, Record, Setting, settings
from clarion.render._look import GAS_SETTINGS, Look
from clarion.types import float3, float4

__all__ = ["WIDE_SPAN", "editable_settings", "is_color", "part_labels", "titled", "titled_solids", "uses_light"]

WIDE_SPAN = 1e4  # a slider with a wider span is logarithmic
_GAS_LEVELS = "smoke", "heat", "fuel"
_PARTICLES_ONLY = "rate", "lifetime", "lifetime_spread", "color", "colors"


def titled(systems: Sequence[System], names: Sequence[str | None]) -> dict[str, Record]:
    """The systems' records, each under a title of its own."""
    records: dict[str, Record] = {}
    for number, system in enumerate(systems, 1):
        name = names[number - 1] if names else None
        prefix = (f"{number} {name}, " if name else f"system {number}, ") * (len(systems) > 1)
        records[f"{prefix}model: {system.model.kind}"] = system.model
        for family in LISTS:
            for index, record in enumerate(getattr(system, family), 1):
                records[f"{prefix}{family.removesuffix('s')} {index}: {record.kind}"] = record
        records[f"{prefix}appearance"] = system.appearance
    return records


def titled_solids(solids: Sequence[Record]) -> dict[str, Record]:
    return {f"solid {number}: {solid.kind}": solid for number, solid in enumerate(solids, 1)}


def uses_light(models: Iterable[Model], solids: Sequence[object], mode: str) -> bool:
    """Whether a `Light` shines on anything."""
    return bool(solids) or mode == "grains" or any(each.has_volume or each.default_mode == "grains" for each in models)


def editable_settings(record: Record, systems: Sequence[System]) -> Iterator[tuple[Setting, Any, Sequence[Any]]]:
    """Each setting that is live or holds a record, with its value, and its choices if it is picked from a list.

    An unset setting has the value that its model uses in its place, if there is one.
    """
    named, automatic = _appearance_choices(record, systems), _automatic_values(record, systems)
    unused: Sequence[str] = ()
    if isinstance(record, Collider) and not is_body(record):
        unused = "velocity", "angular_velocity"
    if isinstance(record, Look) and not any(system.model.has_volume for system in systems):
        unused = GAS_SETTINGS
    if isinstance(record, Emitter):
        unused = _unused_by_emitter(record, systems)
    unused = *unused, *unused_settings(record, systems)
    for name, field in settings(type(record)).items():
        if (value := getattr(record, name)) is None:
            value = automatic.get(name)
        if isinstance(value, Record) or (field.live and name not in unused):
            choices = named.get(name, get_args(field.type) if get_origin(field.type) is Literal else ())
            yield field, value, [*choices, value] if choices and value not in choices else choices


def is_color(value: tuple[Any, ...], field: Setting) -> bool:
    is_four_floats = len(value) == 4 and all(isinstance(item, float) for item in value)
    return is_four_floats and (field.annotation == Color or "color" in field.name)


def part_labels(label: str, value: tuple[Any, ...]) -> list[str]:
    """A label for each item of a tuple."""
    return [f"{label} {name}" for name in (("low", "high") if label == "bounds" else range(1, len(value) + 1))]


def _automatic_values(record: Record, systems: Sequence[System]) -> dict[str, float]:
    if not isinstance(record, Look):
        return automatic_values(record, systems)
    granular = next((system.model for system in systems if system.model.default_mode == "grains"), None)
    return {} if granular is None else {"softness": granular.default_look().get("softness", 0.0)}


def _unused_by_emitter(emitter: Emitter, systems: Sequence[System]) -> Sequence[str]:
    owners = [system for system in systems if any(each is emitter for each in system.emitters)]
    if not any(system.model.has_volume for system in owners):
        return _GAS_LEVELS
    return () if any(system.capacity for system in owners) else _PARTICLES_ONLY


def _appearance_choices(record: Record, systems: Sequence[System]) -> dict[str, Sequence[str]]:
    """What the settings of an appearance that may name an attribute can be set to."""
    for system in systems:
        if system.appearance is record:
            inputs = [*GRADIENT_INPUTS, *(each.name for each in system.attributes if not each.shape)]
            turns = [*ORIENTATIONS, *(each.name for each in system.attributes if each.type in (float3, float4))]
            return {"color_by": inputs, "size_by": inputs, "orientation": turns}
    return {}
