"""A system at one frame, as plain tables in the form of a scene file's."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import numpy as np

from clarion import ArgumentError, particles
from clarion.particles._setup import LISTS
from clarion.types._records import kinds, settings

from . import fields, shapes
from .forms import Table
from .settings import APPEARANCE, MEMBERS, MODELS, SHAPES

_SPECK = 1e-6  # the scale that stands for none at all, which animators use to hide things


@dataclasses.dataclass(frozen=True)
class Description:
    """`lists` holds the tables of each family by the name of their object. Colours are linear."""

    capacity: int
    seed: int
    fps: float
    time_scale: float
    model: Table
    appearance: Table
    lists: dict[str, dict[str, Table]]

    @functools.cached_property
    def digest(self) -> int:
        """Of all that moves the particles."""
        tables = [list(each.values()) for each in self.lists.values()]
        return hash(repr((self.capacity, self.seed, self.fps, self.time_scale, self.model, tables)))

    @functools.cached_property
    def fixed(self) -> tuple[Any, ...]:
        """What a running system cannot change."""
        known = settings(kinds(particles.Model)[self.model["type"]])
        model = [value for name, value in self.model.items() if name == "type" or not known[name].live]
        pools = [
            (name, each["type"], each["pool"]) for name, each in self.lists["emitters"].items() if each.get("pool")
        ]
        return self.capacity, self.seed, model, pools


def is_system(obj: Any) -> bool:
    return obj is not None and obj.type == "MESH" and obj.clarion.role == "system"


def systems(owner: Any) -> list[Any]:
    """Those of a scene, or of `bpy.data`."""
    return [obj for obj in owner.objects if is_system(obj)]


def members(scene: Any, system: Any) -> list[Any]:
    """The objects that act on a system."""
    limit = system.clarion.collection
    objects = limit.all_objects if limit else scene.objects
    found = [obj for obj in objects if obj != system and (obj.clarion.role in MEMBERS or fields.is_field(obj))]
    return sorted(found, key=lambda obj: obj.name_full)


def describe(system: Any, depsgraph: Any) -> Description:
    scene, evaluated = depsgraph.scene_eval, system.evaluated_get(depsgraph)
    own = evaluated.clarion
    kind = own.model
    model = {"type": kind} | MODELS[kind].read(getattr(own, kind))
    if kind in ("fluid", "flock"):
        model["bounds"] = _bounds(system, evaluated)

    lists: dict[str, dict[str, Table]] = {family: {} for family in LISTS}
    takes_forces = kind not in ("lorenz", "flow")
    if takes_forces:
        gravity = scene.gravity * (own.gravity if scene.use_gravity else 0)
        lists["forces"][""] = {"type": "gravity", "acceleration": tuple(gravity)}
    for member in members(depsgraph.scene, system):
        obj, name = member.evaluated_get(depsgraph), member.name_full
        if takes_forces and fields.is_field(obj):
            lists["forces"][name] = fields.table(obj, own.fields)
        if table := _member(obj, in_fluid=kind == "fluid"):
            lists["colliders" if obj.clarion.role == "collider" else "emitters"][name] = table

    render = scene.render
    stretch = render.frame_map_old / render.frame_map_new
    fps, appearance = render.fps / render.fps_base, APPEARANCE.read(own.appearance)
    return Description(own.capacity, own.seed, fps, own.time_scale * stretch, model, appearance, lists)


def _member(obj: Any, *, in_fluid: bool) -> Table | None:
    own = obj.clarion
    role = own.role
    if role not in MEMBERS or (role == "volume" and not in_fluid):
        return None
    table = {"type": "mesh"} | MEMBERS[role].read(getattr(own, role))
    if role == "emitter":
        table |= {"type": own.shape} | SHAPES[own.shape].read(getattr(own, own.shape))
    elif role == "hose":
        table["type"] = "hose"
    elif role == "volume":
        table["fill"] = True
    if table["type"] == "mesh":
        if obj.type not in shapes.HAS_GEOMETRY:
            raise ArgumentError(f"{obj.name}: it has no mesh; choose another role or shape")
        table["mesh"] = shapes.read(obj, colored=role != "collider", needs_faces=table.get("sample") != "vertices")
        if table["mesh"] is None:
            return None
    return table | {"transform": _transform(obj)}


def _transform(obj: Any) -> tuple[tuple[float, ...], ...]:
    matrix = obj.matrix_world
    if min(map(abs, matrix.to_scale())) < _SPECK:
        position, rotation, scale = matrix.decompose()
        matrix = type(matrix).LocRotScale(position, rotation, [max(abs(each), _SPECK) for each in scale])
    return tuple(map(tuple, matrix))


def _bounds(system: Any, evaluated: Any) -> tuple[tuple[float, ...], ...]:
    """The box round the system's own mesh."""
    matrix = np.array(evaluated.matrix_world)
    corners = shapes.positions(system.data) @ matrix[:3, :3].T + matrix[:3, 3]
    if not len(corners) or not np.ptp(corners, axis=0).all():
        raise ArgumentError(f"{system.name}: the box round its mesh holds the particles, so it must not be flat")
    return tuple(corners.min(axis=0).tolist()), tuple(corners.max(axis=0).tolist())
