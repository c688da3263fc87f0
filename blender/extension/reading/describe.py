"""Describes a system at one frame, as plain tables like those of a scene file."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import numpy as np

from clarion import ArgumentError, particles
from clarion.particles.inspection import LISTS
from clarion.records import kinds, settings

from ..properties.catalog import APPEARANCE, MODELS, has_bounds, model_of
from ..properties.forms import Table
from . import fields, shapes
from .member_tables import MemberReader
from .members import members


@dataclasses.dataclass(frozen=True)
class Description:
    """All that a system's frame depends on. Colours are linear.

    `lists` maps "emitters", "forces" and "colliders" to their tables, each under the name of its object.
    """

    capacity: int
    seed: int
    fps: float
    time_scale: float
    model: Table
    appearance: Table
    lists: dict[str, dict[str, Table]]
    warnings: tuple[str, ...] = ()  # about what the Blender scene has that the tables leave out

    @functools.cached_property
    def digest(self) -> int:
        """A hash of everything that affects the particles' motion."""
        tables = [list(each.values()) for each in self.lists.values()]
        return hash(repr((self.capacity, self.seed, self.fps, self.time_scale, self.model, tables)))

    @functools.cached_property
    def fixed(self) -> tuple[Any, ...]:
        """The settings that cannot change without a restart of the simulation."""
        known = settings(kinds(particles.Model)[self.model["type"]])
        model = [value for name, value in self.model.items() if name == "type" or not known[name].live]
        pools = [
            (name, each["type"], each["pool"]) for name, each in self.lists["emitters"].items() if each.get("pool")
        ]
        return self.capacity, self.seed, model, pools

    @property
    def inherits(self) -> bool:
        """Whether any births inherit their emitter's velocity. The start frame then needs the frame before it."""
        return any(table.get("inherit") for table in self.lists["emitters"].values())

    def with_emitters_of(self, earlier: Description) -> Description:
        """A copy in which the emitters that pass on their velocity have their `earlier` transforms and meshes."""
        emitters = dict(self.lists["emitters"])
        for name, table in emitters.items():
            if table.get("inherit") and (before := earlier.lists["emitters"].get(name)):
                emitters[name] = table | {"transform": before["transform"]}
                if "mesh" in table and "mesh" in before:
                    emitters[name]["mesh"] = table["mesh"].posed_as(before["mesh"])
        return dataclasses.replace(self, lists=self.lists | {"emitters": emitters})


def is_system(obj: Any) -> bool:
    return obj is not None and obj.type == "MESH" and obj.clarion.role == "system"


def systems(owner: Any) -> list[Any]:
    """The particle systems of a scene, or of `bpy.data`."""
    return [obj for obj in owner.objects if is_system(obj)]


def describe(system: Any, depsgraph: Any) -> Description:
    scene, evaluated = depsgraph.scene_eval, system.evaluated_get(depsgraph)
    own = evaluated.clarion
    kind = own.model
    model = {"type": kind} | MODELS[kind].read(getattr(own, kind))
    render = scene.render
    time_scale = own.time_scale * (render.frame_map_old / render.frame_map_new)
    fps, appearance = render.fps / render.fps_base, APPEARANCE.read(own.appearance)

    reader = MemberReader(members(depsgraph.scene, system), depsgraph)
    lists: dict[str, dict[str, Table]] = {family: {} for family in LISTS}
    if has_bounds(own):
        model["bounds"] = _bounds(system, evaluated)
        if _is_tilted(evaluated):
            reader.warn(system, "it is tilted, but its box stays square to the world. Use a collider as the container")
    if model_of(own).takes_forces:
        gravity = scene.gravity * (own.gravity if scene.use_gravity else 0)
        lists["forces"][""] = {"type": "gravity", "acceleration": tuple(gravity)}
        step = min(time_scale / fps, model["max_step"])
        lists["forces"] |= reader.forces(fields.Subject(own.fields, appearance["size"] / 2, step))
    lists["emitters"], lists["colliders"] = reader.emitters(takes_fills=model_of(own).takes_fills), reader.colliders()
    return Description(own.capacity, own.seed, fps, time_scale, model, appearance, lists, tuple(reader.warnings))


def _bounds(system: Any, evaluated: Any) -> tuple[tuple[float, ...], ...]:
    """The world-space box round the system's own mesh."""
    matrix = np.array(evaluated.matrix_world)
    corners = shapes.positions(system.data) @ matrix[:3, :3].T + matrix[:3, 3]
    if not len(corners) or not np.ptp(corners, axis=0).all():
        raise ArgumentError(f"{system.name}: the box round its mesh holds the particles, so it must not be flat")
    return tuple(corners.min(axis=0).tolist()), tuple(corners.max(axis=0).tolist())


def _is_tilted(obj: Any) -> bool:
    return any(max(map(abs, axis.normalized())) < 0.9999 for axis in obj.matrix_world.to_3x3().col)
