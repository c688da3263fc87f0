"""Makes the engine's records from a description's tables, and keeps them up to date."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import clarion
from clarion import particles
from clarion.particles.inspection import Linked, label_code, use_linear_colors
from clarion.records import kinds

from ..properties.declaring import Table
from ..properties.user_code import Code
from ..reading.shapes import Shape
from ..reading.textures import Picture, Pixels
from ..reading.vertex_groups import Weights
from . import trust


def make(family: Any, name: str, table: Table) -> Any:
    """A record's source stays a name until `connect` is called."""
    values = {key: _engine_value(value) for key, value in table.items() if key != "type"}
    with naming(name):
        record = (kinds(family)[table["type"]] if "type" in table else family)(**values)
    if isinstance(record, particles.MeshEmitter | particles.Goal):
        use_linear_colors(record)  # Blender's colour attributes are linear.
    label(record, name, table)
    return record


def update(record: Any, name: str, before: Table, table: Table) -> None:
    """Sets only what has changed, as setting a mesh or a transform has a cost."""
    for key, value in table.items():
        if value == before[key]:
            continue
        if key == "within" and value and before[key]:
            update(record.within, name, before[key], value)  # A region sweeps only if it stays the same object.
            continue
        converted = _engine_value(value, before[key], getattr(record, key))
        with naming(name):
            setattr(record, key, converted)
        if isinstance(value, Code):
            label(record, name, {key: value})


def connect(system: particles.System, sources: Mapping[str, particles.System]) -> None:
    for record in system.model, *system.emitters, *system.forces:
        if isinstance(record, Linked) and isinstance(record.source, str):
            record.source = sources[record.source]


def label(record: Any, name: str, table: Table) -> None:
    """Makes build errors name the user's text, or else the panel's field that holds the line."""
    for key, value in table.items():
        if isinstance(value, Code):
            label_code(record, key, value.label or f"{name}, {key.replace('_', ' ').title()}")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts a name before the message of an ArgumentError, unless it is empty."""
    try:
        yield
    except clarion.ArgumentError as error:
        raise clarion.ArgumentError(f"{name}: {error}" if name else str(error)) from None


def _engine_value(value: Any, before: Any = None, present: Any = None) -> Any:
    """`before` is the table's earlier value, and `present` is what the engine was given for that."""
    if before is not None and value == before:
        return present
    match value:
        case Code():
            trust.require(value.text)
            return value.text
        case Shape():
            return value.mesh((before, present) if isinstance(before, Shape) else None)
        case Picture():
            return value.texture.pixels
        case Weights() | Pixels():
            return value.values
        case dict():
            earlier = before or {}
            return {
                key: _engine_value(each, earlier.get(key), earlier and present.get(key)) for key, each in value.items()
            }
    return value
