"""A world of particle systems that follows a description from frame to frame."""

from __future__ import annotations

from pathlib import Path

import clarion
from clarion import particles
from clarion.particles.inspection import LISTS

from ..points import Points
from ..properties.declaring import Table
from ..properties.system_lists import ATTRIBUTE_TYPES
from ..reading.describe import Description, SystemDescription
from . import records


class Simulation:
    """`description` is the frame whose settings the systems' records hold now."""

    def __init__(self, world: particles.World, description: Description) -> None:
        self.world, self.description = world, description
        self.warnings: list[list[str]] = [[] for _ in world]  # about each system's latest points

    @classmethod
    def start(cls, ctx: clarion.Context, description: Description) -> Simulation:
        """Makes the systems at time zero, one step before their first frame."""
        systems = []
        for each in description.systems:
            with records.naming(_subject(description, each)):
                systems.append(_system(ctx, each))
        return cls(particles.World(systems), description)

    @classmethod
    def load(cls, ctx: clarion.Context, path: Path, description: Description) -> Simulation:
        world = particles.World.load(ctx, path)
        for system, each in zip(world, description.systems, strict=True):
            records.label(system.model, "Model", each.model)
            for family, tables in each.lists.items():
                for record, (name, table) in zip(getattr(system, family), tables.items(), strict=True):
                    records.label(record, name, table)
        return cls(world, description)

    def step(self, description: Description) -> None:
        """Advances one frame, during which emitters and colliders move to where `description` has them."""
        by_name = {each.name: system for each, system in zip(description.systems, self.world, strict=True)}
        for system, before, now in zip(self.world, self.description.systems, description.systems, strict=True):
            with records.naming(_subject(description, now)):
                _follow(system, before, now)
                records.connect(system, by_name)
        self.description = description
        self.world.advance(description.time_scale / description.fps)

    def points(self, appearances: list[Table]) -> list[Points]:
        """Reads each system's particles with its appearance, which may differ from that of the last step."""
        description, found = self.description, []
        for system, each, appearance in zip(self.world, description.systems, appearances, strict=True):
            own = system.appearance
            try:
                if appearance != each.appearance:
                    system.appearance = records.make(particles.Appearance, "Appearance", appearance)
                found.append(Points.of(system, description.time_scale, description.fps))
            finally:
                system.appearance = own
        self.warnings = [_losses(system, points) for system, points in zip(self.world, found, strict=True)]
        return found


def _subject(description: Description, system: SystemDescription) -> str:
    """What an error's message starts with. Every joined system shows it, so it must say whose it is."""
    return system.name if len(description.systems) > 1 else ""


def _system(ctx: clarion.Context, description: SystemDescription) -> particles.System:
    lists = {
        family: [records.make(LISTS[family], name, table) for name, table in tables.items()]
        for family, tables in description.lists.items()
    }
    return particles.System(
        ctx,
        description.capacity,
        seed=description.seed,
        attributes={name: ATTRIBUTE_TYPES[kind] for name, kind in description.attributes.items()},
        model=records.make(particles.Model, "Model", description.model),
        appearance=records.make(particles.Appearance, "Appearance", description.appearance),
        **lists,
    )


def _follow(system: particles.System, before: SystemDescription, now: SystemDescription) -> None:
    records.update(system.model, "Model", before.model, now.model)
    records.update(system.appearance, "Appearance", before.appearance, now.appearance)
    for family, tables in now.lists.items():
        earlier = before.lists[family]
        known = dict(zip(earlier, getattr(system, family), strict=True))
        for name, table in tables.items():
            if name in known and earlier[name].keys() == table.keys() and earlier[name]["type"] == table["type"]:
                records.update(known[name], name, earlier[name], table)
            else:
                known[name] = records.make(LISTS[family], name, table)
        setattr(system, family, [known[name] for name in tables])


def _losses(system: particles.System, points: Points) -> list[str]:
    """Each count waits for the device, so it is read only if it may be above zero."""
    found = []
    if len(points) > system.capacity / 2 and system.dropped:
        found.append(f"Births found all {system.capacity:,} places taken. Raise Capacity.")
    if any(isinstance(each, particles.EventEmitter) for each in system.emitters) and system.dropped_events:
        found.append("Some events gave no births, as one step had too many. Raise Max Events.")
    return found
