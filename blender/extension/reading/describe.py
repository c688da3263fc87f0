"""Describes systems at one frame, as plain tables like those of a scene file."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from clarion import ArgumentError, particles
from clarion.particles.inspection import LISTS, moves_bodies
from clarion.records import kinds, settings

from ..display import bodies
from ..properties.catalog import (
    APPEARANCE,
    DRAGS,
    EVENTS,
    FEEDS,
    MESHING,
    MODELS,
    RULES,
    has_bounds,
    is_gas,
    is_liquid,
    is_meshed,
    is_whitewater,
    model_of,
    surface_spacing,
)
from ..properties.declaring import Table
from . import fields, shapes
from .member_tables import MemberReader
from .members import members
from .shapes import EvaluatedMeshes, Use
from .worlds import Joined


class Look(NamedTuple):
    """What a system's frames are read with. `meshing` is None unless it is shown as the engine's mesh."""

    appearance: Table
    meshing: Table | None
    is_blurred: bool


@dataclasses.dataclass(frozen=True)
class SystemDescription:
    """All that is one system's own. Colours are linear.

    `attributes` maps names to the names of their types. `lists` maps "emitters", "forces", "colliders" and "rules" to
    their tables, each under the name that messages give it. `bodies` maps the names of the colliders that are rigid
    bodies to their keys, and `lender` names the system that moves them, if that is another.
    """

    name: str
    capacity: int
    seed: int
    attributes: dict[str, str]
    model: Table
    appearance: Table
    lists: dict[str, dict[str, Table]]
    meshing: Table | None
    bodies: dict[str, str]
    lender: str | None
    warnings: tuple[str, ...] = ()  # about what the Blender scene has that the tables leave out

    @property
    def simulated(self) -> tuple[Any, ...]:
        """Everything that affects the particles' state. A trail records the colours and sizes that it was laid with."""
        tables = [list(each.values()) for each in self.lists.values()]
        look = self.appearance if self.appearance["trail"] else None
        return self.capacity, self.seed, self.attributes, self.model, tables, look, self.bodies

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings that cannot change without a restart of the simulation, each by the error for animating it."""
        known = settings(kinds(particles.Model)[self.model["type"]])
        model = [value for name, value in self.model.items() if name == "type" or not known[name].live]
        pools = [
            (name, each["type"], each["pool"]) for name, each in self.lists["emitters"].items() if each.get("pool")
        ]
        return {
            "A fixed setting changes at frame {}": (self.capacity, self.seed, list(self.attributes.items())),
            "A gas's domain or a tank moves or changes at frame {}; keep it still, and move a collider in it": model,
            "An emitter with a Pool comes or goes at frame {}; use its Rate or Burst": pools,
            "A rigid body comes or goes at frame {}": self.bodies,
        }

    def with_emitters_of(self, earlier: SystemDescription) -> SystemDescription:
        emitters = dict(self.lists["emitters"])
        for name, table in emitters.items():
            if _inherits(table) and (before := earlier.lists["emitters"].get(name)):
                emitters[name] = table | {"transform": before["transform"]}
                if "mesh" in table and "mesh" in before:
                    emitters[name]["mesh"] = table["mesh"].posed_as(before["mesh"])
        return dataclasses.replace(self, lists=self.lists | {"emitters": emitters})


@dataclasses.dataclass(frozen=True)
class Description:
    """All that a frame depends on, for one system or for several that are joined."""

    fps: float
    time_scale: float
    systems: tuple[SystemDescription, ...]
    has_motion_blur: bool

    @functools.cached_property
    def digest(self) -> int:
        """A hash of everything that affects the particles' state."""
        return hash(repr((self.fps, self.time_scale, [each.simulated for each in self.systems])))

    @functools.cached_property
    def fixed(self) -> list[dict[str, Any]]:
        return [each.fixed for each in self.systems]

    def fixed_change(self, earlier: Description) -> str | None:
        """The error, as a format for the frame, if a setting that needs a restart differs from an earlier frame's."""
        pairs = zip(self.fixed, earlier.fixed, strict=True)
        return next((text for now, before in pairs for text in now if now[text] != before[text]), None)

    @property
    def looks(self) -> list[Look]:
        return [Look(each.appearance, each.meshing, self.has_motion_blur) for each in self.systems]

    @property
    def inherits(self) -> bool:
        """Whether any births inherit their emitter's velocity. The start frame then needs the frame before it."""
        return any(_inherits(table) for each in self.systems for table in each.lists["emitters"].values())

    def with_emitters_of(self, earlier: Description) -> Description:
        """A copy in which the emitters that pass on their velocity have their `earlier` transforms and meshes."""
        pairs = zip(self.systems, earlier.systems, strict=True)
        return dataclasses.replace(self, systems=tuple(now.with_emitters_of(before) for now, before in pairs))


def _inherits(emitter: Table) -> bool:
    return bool(emitter.get("inherit")) and "transform" in emitter


def describe(systems: Joined, depsgraph: Any) -> Description:
    render, first = depsgraph.scene_eval.render, systems[0].evaluated_get(depsgraph).clarion
    time_scale = first.time_scale * (render.frame_map_old / render.frame_map_new)
    fps, meshes = render.fps / render.fps_base, EvaluatedMeshes(depsgraph)
    readers = {system: MemberReader(members(depsgraph.scene, system), depsgraph, meshes) for system in systems}
    colliders = _colliders(readers)
    for system in systems[1:]:
        own = system.evaluated_get(depsgraph).clarion
        for key, label in ("frame_start", "Start Frame"), ("time_scale", "Speed"):
            if system.clarion.is_property_set(key) and getattr(own, key) != getattr(first, key):
                readers[system].warn(system, f"it is joined to {systems[0].name}, so it takes that one's {label}")
    described = (_describe(system, depsgraph, readers[system], colliders, time_scale / fps) for system in systems)
    return Description(fps, time_scale, tuple(described), render.use_motion_blur)


class _Colliders(NamedTuple):
    """One system's. See `SystemDescription`."""

    tables: dict[str, Table]
    bodies: dict[str, str]
    lender: str | None


def _colliders(readers: dict[Any, MemberReader]) -> dict[Any, _Colliders]:
    """Whitewater has none of its own. Those that a system shares with its lender come last, as in a scene file."""
    met = {system: reader.bodies() for system, reader in readers.items() if not is_whitewater(system.clarion)}
    movers = [system for system in met if moves_bodies(model_of(system.clarion))]
    moved = {obj for system in movers for obj in met[system]}
    tables = {system: readers[system].colliders(moved) for system in met}
    found = {system: _Colliders({}, {}, None) for system in readers}
    for system, own in tables.items():
        for obj in (obj for obj in met[system] if obj not in moved):
            readers[system].warn(
                obj, "only Liquid, Sand, Snow and Jelly move a rigid body, so its Density has no effect"
            )
        keys = {obj.name_full: bodies.key(obj) for obj in met[system] if obj in moved and obj.name_full in own}
        lender = next((each for each in movers if keys.keys() & tables[each].keys()), system)
        ordered = dict(sorted(own.items(), key=lambda item: item[0] in tables[lender]))
        found[system] = _Colliders(ordered, keys, None if lender == system else lender.name_full)
    return found


def _describe(
    system: Any, depsgraph: Any, reader: MemberReader, colliders: dict[Any, _Colliders], frame_seconds: float
) -> SystemDescription:
    scene, evaluated = depsgraph.scene_eval, system.evaluated_get(depsgraph)
    own, references = evaluated.clarion, reader.references
    model = {"type": own.model} | references.resolved(system.name, MODELS[own.model].read(getattr(own, own.model)))
    if not (own.capacity or is_gas(own)):
        raise ArgumentError(f"{system.name}: only a Gas may have a Capacity of 0")
    if is_whitewater(own):
        if (source := model["source"]) not in colliders or not is_liquid(source.clarion):
            raise ArgumentError(f"{system.name}: under Motion, set its Source to a Liquid in this scene")
        model["source"] = source.name_full
    appearance = APPEARANCE.read(own.appearance)
    if surface_spacing(own):
        appearance |= {"mesh": None, "streak": 0.0, "trail": 0.0}
    elif appearance["mesh"]:
        use = Use(colored=True, use_material=True)
        appearance["mesh"] = references.mesh(f"{system.name}, Mesh", appearance["mesh"], use, in_world=False)
    if not appearance["mesh"]:  # The panel then hides these, so a warning about them could not be mended.
        appearance |= {"orientation": "random", "spin": 0.0}

    lists: dict[str, dict[str, Table]] = {family: {} for family in LISTS}
    if has_bounds(own):
        model["bounds"] = _bounds(system, references.matrix(system))
        if _is_tilted(evaluated):
            reader.warn(system, "it is tilted, but its box stays square to the world. Use a collider as the container")
    if model_of(own).takes_forces:
        if not is_whitewater(own):
            gravity = scene.gravity * (own.gravity if scene.use_gravity else 0)
            lists["forces"][""] = {"type": "gravity", "acceleration": tuple(gravity)}
        step = min(frame_seconds, model.get("max_step") or model_of(own).max_step)
        lists["forces"] |= reader.forces(fields.Subject(own.fields, appearance["size"] / 2, step), model_of(own))
    if own.use_emitters and not is_whitewater(own):
        lists["emitters"] = reader.emitters(model_of(own))
    for name, table in EVENTS.read(own):
        if table := _event_table(system, name, references.resolved(name, table), colliders, reader):
            lists["emitters"][_unused_name(name, lists["emitters"])] = table
    for family, links in ("emitters", FEEDS), ("forces", DRAGS):
        for name, table in links.read(own):
            if table := _gas_link(system, name, references.resolved(name, table), colliders, reader):
                lists[family][_unused_name(name, lists[family])] = table
    for name, table in (each for rules in RULES for each in rules.read(own)):
        lists["rules"][_unused_name(name, lists["rules"])] = references.resolved(name, table)
    lists["colliders"], keys, lender = colliders[system]
    return SystemDescription(
        name=system.name_full,
        capacity=own.capacity,
        seed=own.seed,
        attributes=_attributes(own),
        model=model,
        appearance=appearance,
        lists=lists,
        meshing=MESHING.read(own.meshing) if is_meshed(own) else None,
        bodies=keys,
        lender=lender,
        warnings=tuple(reader.warnings),
    )


def _event_table(system: Any, name: str, table: Table, colliders: dict[Any, _Colliders], reader: MemberReader) -> Table:
    """An event emitter's table, with the name of its source and the index of its collider. It is empty if unusable."""
    source, collider = table["source"], table["collider"]
    if source not in colliders:
        reader.warn(system, f"{name} has no effect until its Source is a particle system in this scene")
        return {}
    if collider and collider.name_full not in colliders[source].tables:
        reader.warn(system, f"{name} has no effect, as {collider.name} is not a collider of {source.name}")
        return {}
    index = list(colliders[source].tables).index(collider.name_full) if collider else None
    return table | {"source": None if source == system else source.name_full, "collider": index}


def _gas_link(system: Any, name: str, table: Table, joined: Container[Any], reader: MemberReader) -> Table:
    """The table of a trail or of a gas's drag, with the name of its source. It is empty if unusable."""
    source, own, is_drag = table["source"], system.clarion, table["type"] == particles.GasDrag.kind
    if source not in joined or (is_drag and (source == system or not is_gas(source.clarion))):
        wanted = "another system that is a Gas" if is_drag else "a particle system"
        reader.warn(system, f"{name} has no effect until its Source is {wanted} in this scene")
    elif is_drag and not model_of(own).takes_forces:
        reader.warn(system, f"{name} has no effect, as forces do not act on this model")
    else:
        return table | {"source": None if source == system else source.name_full}
    return {}


def _attributes(own: Any) -> dict[str, str]:
    found: dict[str, str] = {}
    for each in own.attributes:
        if each.name in found:
            raise ArgumentError(f"{own.id_data.name}: two attributes are called {each.name}")
        found[each.name] = each.type
    return found


def _unused_name(name: str, tables: dict[str, Table]) -> str:
    while name in tables:
        name += "'"
    return name


def _bounds(system: Any, placement: Any) -> tuple[tuple[float, ...], ...]:
    """The world-space box round the system's own mesh."""
    matrix = np.array(placement)
    corners = shapes.positions(system.data) @ matrix[:3, :3].T + matrix[:3, 3]
    if not len(corners) or not np.ptp(corners, axis=0).all():
        raise ArgumentError(f"{system.name}: the box round its mesh holds the particles, so it must not be flat")
    return tuple(corners.min(axis=0).tolist()), tuple(corners.max(axis=0).tolist())


def _is_tilted(obj: Any) -> bool:
    return any(max(map(abs, axis.normalized())) < 0.9999 for axis in obj.matrix_world.to_3x3().col)
