"""A particle system that follows a description from frame to frame."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import clarion
from clarion import particles
from clarion.particles.inspection import LISTS, use_linear_colors
from clarion.records import kinds

from ..points import Points
from ..properties.forms import Table
from ..reading.describe import Description
from . import trust


class Simulation:
    """`description` is the frame whose settings the system's records hold now."""

    def __init__(self, system: particles.System, description: Description) -> None:
        self.system, self.description = system, description
        self.warnings: tuple[str, ...] = ()  # about the latest points

    @classmethod
    def start(cls, ctx: clarion.Context, description: Description) -> Simulation:
        """Makes the system at time zero, one step before its first frame."""
        if "source" in description.model:
            trust.require(description.model["source"])
        lists = {
            family: [_record(LISTS[family], name, table) for name, table in tables.items()]
            for family, tables in description.lists.items()
        }
        model, look = (
            _record(particles.Model, "Model", description.model),
            particles.Appearance(**description.appearance),
        )
        system = particles.System(
            ctx, description.capacity, seed=description.seed, model=model, appearance=look, **lists
        )
        return cls(system, description)

    @classmethod
    def load(cls, ctx: clarion.Context, path: Path, description: Description) -> Simulation:
        return cls(particles.System.load(ctx, path), description)

    def step(self, description: Description) -> None:
        """Advances one frame, during which emitters and colliders move to where `description` has them."""
        system, before = self.system, self.description
        _update(system.model, "Model", before.model, description.model)
        _update(system.appearance, "Appearance", before.appearance, description.appearance)
        for family, tables in description.lists.items():
            earlier = before.lists[family]
            records = dict(zip(earlier, getattr(system, family), strict=True))
            for name, table in tables.items():
                if name in records and earlier[name].keys() == table.keys() and earlier[name]["type"] == table["type"]:
                    _update(records[name], name, earlier[name], table)
                else:
                    records[name] = _record(LISTS[family], name, table)
            setattr(system, family, [records[name] for name in tables])
        self.description = description
        system.advance(description.time_scale / description.fps)

    def points(self, appearance: Table) -> Points:
        """Reads the particles with this appearance, which may differ from that of the last step."""
        own, description = self.system.appearance, self.description
        if appearance != description.appearance:
            self.system.appearance = particles.Appearance(**appearance)
        try:
            points = Points.of(self.system, description.time_scale, description.fps)
        finally:
            self.system.appearance = own
        # Reading `dropped` waits for the device, so it is read only when the system is over half full.
        is_full = len(points) > description.capacity / 2 and self.system.dropped
        self.warnings = (f"Births found all {description.capacity:,} places taken. Raise Capacity.",) * bool(is_full)
        return points


def _record(family: Any, name: str, table: Table) -> Any:
    values = {key: value.mesh() if key == "mesh" else value for key, value in table.items() if key != "type"}
    try:
        record = kinds(family)[table["type"]](**values)
    except clarion.ArgumentError as error:
        raise clarion.ArgumentError(f"{name}: {error}") from None
    if isinstance(record, particles.MeshEmitter):
        use_linear_colors(record)  # Blender's colour attributes are linear.
    return record


def _update(record: Any, name: str, before: Table, table: Table) -> None:
    for key, value in table.items():
        if value != before[key]:
            try:
                setattr(record, key, value.mesh((before[key], record.mesh)) if key == "mesh" else value)
            except clarion.ArgumentError as error:
                raise clarion.ArgumentError(f"{name}: {error}") from None
