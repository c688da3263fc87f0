"""A world of particle systems that follows a description from frame to frame."""

from __future__ import annotations

import dataclasses
from collections.abc import Container
from pathlib import Path
from typing import Any

import clarion
from clarion import particles
from clarion.particles.inspection import LISTS, moves_bodies

from ..points import NO_POINTS, Points, Surface
from ..poses import Pose, Transform
from ..properties.system_lists import ATTRIBUTE_TYPES
from ..reading.describe import Description, Look, SystemDescription
from ..voxels import Voxels
from . import records


class Simulation:
    """`description` is the frame whose settings the systems' records hold now.

    `earlier_poses` has each rigid body's matrix at the frame before, by its key.
    """

    def __init__(self, world: particles.World, description: Description, earlier_poses: dict[str, Transform]) -> None:
        self.world, self.description, self.earlier_poses = world, description, earlier_poses
        self.warnings: list[list[str]] = [[] for _ in world]  # about each system's latest points

    @classmethod
    def start(cls, ctx: clarion.Context, description: Description) -> Simulation:
        """Makes the systems at time zero, one step before their first frame."""
        systems = []
        bodies: dict[str, particles.Collider] = {}
        for each in description.systems:
            with records.naming(_subject(description, each)):
                systems.append(_system(ctx, each, bodies))
        return cls(particles.World(systems), description, {})

    @classmethod
    def load(
        cls, ctx: clarion.Context, path: Path, description: Description, earlier_poses: dict[str, Transform]
    ) -> Simulation:
        world = particles.World.load(ctx, path)
        for system, each in zip(world, description.systems, strict=True):
            records.label(system.model, "Model", each.model)
            for family, tables in each.lists.items():
                for record, (name, table) in zip(getattr(system, family), tables.items(), strict=True):
                    records.label(record, name, table)
        return cls(world, description, earlier_poses)

    def step(self, description: Description) -> None:
        """Advances one frame, during which emitters and colliders move to where `description` has them."""
        for system, each in zip(self.world, self.description.systems, strict=True):
            moved = {key: system.pose(record) for key, record in _moved_bodies(system, each).items()}
            self.earlier_poses = self.earlier_poses | moved
        by_name = {each.name: system for each, system in zip(description.systems, self.world, strict=True)}
        for system, before, now in zip(self.world, self.description.systems, description.systems, strict=True):
            with records.naming(_subject(description, now)):
                _follow(system, before, now)
                records.connect(system, by_name)
        self.description = description
        self.world.advance(description.time_scale / description.fps)

    def points(self, looks: list[Look], *, in_full: Container[int] = ()) -> list[Points]:
        """Reads each system with its look, which may differ from that of the last step.

        The particles under a surface, and an unblurred gas's velocity, are read only for the indices `in_full`.
        """
        description = self.description
        found: list[Points] = []
        described = zip(self.world, description.systems, looks, strict=True)
        for index, (system, each, (appearance, meshing, is_blurred)) in enumerate(described):
            own = system.appearance
            try:
                if appearance != each.appearance:
                    system.appearance = records.make(particles.Appearance, "Appearance", appearance)
                if meshing and index not in in_full:
                    points = dataclasses.replace(NO_POINTS, time_scale=description.time_scale, fps=description.fps)
                else:
                    points = Points.of(system, description.time_scale, description.fps)
                surface = Surface.of(system, meshing) if meshing else None
            finally:
                system.appearance = own
            bodies = {
                key: Pose(system.pose(record), self.earlier_poses[key], record.transform)
                for key, record in _moved_bodies(system, each).items()
            }
            voxels = None
            if system.model.has_volume:
                voxels = Voxels(system.volume(velocity=is_blurred or index in in_full, crop=True))
            found.append(dataclasses.replace(points, surface=surface, bodies=bodies, voxels=voxels))
        self.warnings = [_losses(system, points) for system, points in zip(self.world, found, strict=True)]
        return found


def _subject(description: Description, system: SystemDescription) -> str:
    """What an error's message starts with. Every joined system shows it, so it must say whose it is."""
    return system.name if len(description.systems) > 1 else ""


def _moved_bodies(system: particles.System, description: SystemDescription) -> dict[str, particles.Collider]:
    if not (description.bodies and moves_bodies(system.model)):
        return {}
    colliders = dict(zip(description.lists["colliders"], system.colliders, strict=True))
    return {key: colliders[name] for name, key in description.bodies.items()}


def _system(
    ctx: clarion.Context, description: SystemDescription, bodies: dict[str, particles.Collider]
) -> particles.System:
    """`bodies` gains the system's rigid bodies by name, as all the systems that meet one must list the same record."""
    lists: dict[str, list[Any]] = {
        family: [records.make(LISTS[family], name, table) for name, table in tables.items()]
        for family, tables in description.lists.items()
    }
    for index, name in enumerate(description.lists["colliders"]):
        if name in description.bodies:
            lists["colliders"][index] = bodies.setdefault(name, lists["colliders"][index])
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
    # The part of a fill that lies outside the tank counts as dropped too, however much room there is.
    crowded = system.capacity * (0.9 if system.model.takes_fills else 0.5)
    if (len(points) or (system.count if points.surface else 0)) > crowded and system.dropped:
        found.append(f"Births found all {system.capacity:,} places taken. Raise Capacity.")
    if any(isinstance(each, particles.EventEmitter) for each in system.emitters) and system.dropped_events:
        found.append("Some events gave no births, as one step had too many. Raise Max Events.")
    return found
