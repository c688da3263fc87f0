"""What scene files and the Blender extension need to know of records before there is a system."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarion.particles._colliders.colliders import Collider, is_body
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.particles._core.setup import LISTS
from clarion.particles._core.unused_settings import unused_settings
from clarion.particles._emitters.emitters import Emitter, Fillable
from clarion.particles._emitters.filling import Lattice, Room
from clarion.particles._events.linked import Linked
from clarion.particles._output.appearance import GRADIENT_INPUTS, ORIENTATIONS, Appearance
from clarion.particles._output.orientation import orientation_defines, orientations
from clarion.particles._rules.rule import AnyRule
from clarion.particles._storage.storage import WHITE
from clarion.particles._user_code.record import UserCode, code_settings, label_code
from clarion.particles.volumes.grid import cells_within
from clarion.records import Color, Record, as_color

if TYPE_CHECKING:
    from clarion import Context, ReadEvent
    from clarion.geometry import Mesh
    from clarion.particles import Goal, MeshEmitter, Model, System
    from clarion.particles.placement import Matrix

__all__ = [
    "GRADIENT_INPUTS",
    "LISTS",
    "ORIENTATIONS",
    "AnyRule",
    "Linked",
    "UserCode",
    "automatic_values",
    "body_colors",
    "body_poses",
    "cell_count",
    "check_events",
    "check_mesh",
    "chooses_for_any_look",
    "code_settings",
    "dyes_liquid",
    "filled_count",
    "gives_whitewater",
    "has_mapped_colors",
    "has_own_colors",
    "has_sizes",
    "has_varied_sizes",
    "is_body",
    "is_gridded",
    "is_whitewater",
    "label_code",
    "moves_bodies",
    "orientation_defines",
    "orientations",
    "sample_balls",
    "smoke_color",
    "stand_in_color",
    "stepped_poses",
    "unused_settings",
    "use_linear_colors",
    "uses_colors",
]


def filled_count(
    ctx: Context, model: Model, emitters: Iterable[Emitter], colliders: Sequence[Collider], most: int
) -> int:
    """Returns how many particles the emitters' fills make, up to `most` for each."""
    room = Room(ctx, model, colliders)
    return sum(len(Lattice(each, room).take(most)[0]) for each in emitters if isinstance(each, Fillable) and each.fill)


def cell_count(model: Model) -> int:
    """Returns how many cells lie in the bounds of a model that `has_volume`."""
    assert model.tank and model.resolution_setting
    return math.prod(cells_within(model.tank, getattr(model, model.resolution_setting)))


def automatic_values(record: Record, systems: Iterable[System]) -> dict[str, float]:
    """Returns the values that stand in for the unset settings of one of the systems' models or emitters."""
    owner = next((each for each in systems if record is each.model or record in each.emitters), None)
    return {} if owner is None else owner.model._automatic_values(record)


def chooses_for_any_look(model: Model) -> bool:
    """Returns whether its `default_mode` also counts for a user's own Look that gives no mode."""
    return model._chooses_for_any_look


def moves_bodies(model: Model | type[Model]) -> bool:
    """Returns whether its particles push rigid bodies."""
    return model._moves_bodies


def body_colors(body: Collider) -> NDArray[np.floating]:
    """Returns a body's `color` in one row, or its mesh's colours, which any `color` but the default tints."""
    colors = body.mesh.colors if isinstance(body, MeshCollider) else None
    if colors is None:
        return np.array([body.color])
    return colors if body.color == MeshCollider.color else colors * np.array(body.color)


def body_poses(systems: Iterable[System]) -> dict[Collider, Matrix]:
    """Returns where each of the systems' rigid bodies is, according to the first system that can move it."""
    poses: dict[Collider, Matrix] = {}
    for system in sorted(systems, key=lambda system: not system.model._moves_bodies):
        if any(map(is_body, system.colliders)):
            system._update()
            poses = system._run.bodies.poses() | poses
    return poses


def stepped_poses(systems: Sequence[System]) -> dict[Collider, Matrix]:
    """Returns where each collider's next step starts. It sweeps from there to its `transform`, unless it is a body."""
    poses: dict[Collider, Matrix] = {}
    for system in systems:
        for collider in system.colliders:
            if isinstance(collider, Collider):  # the step refuses anything else
                sweep = system._run.kinematics.sweeps.get(collider)
                poses.setdefault(collider, collider.transform if sweep is None or sweep.jumps else sweep.end)
    return poses | body_poses(systems)


def has_own_colors(emitter: Emitter) -> bool:
    """Returns whether the emitter's births take their colours from a mesh, a picture or its `colors`."""
    return emitter._has_own_colors() or emitter.colors != Emitter.colors


def uses_colors(rule: AnyRule) -> bool:
    """Returns whether the rule's code uses its particles' colours."""
    return "color" in rule._needs()


def check_events(record: Linked, system: System) -> None:
    """Raises an ArgumentError if the source of this system's record cannot give what it asks for."""
    record._check_link(system)


def is_gridded(model: Model | type[Model]) -> bool:
    """Returns whether its particles read their `density` from a grid. They then lie irregularly, even at rest."""
    return model._is_gridded


def gives_whitewater(model: Model | type[Model]) -> bool:
    """Returns whether it may be the source of a Whitewater."""
    return model._gives_whitewater


def is_whitewater(model: Model | type[Model]) -> bool:
    """Returns whether its particles are spray, foam and bubbles. It then sizes them, and needs no emitter."""
    return model._is_whitewater


def check_mesh(emitter: MeshEmitter, mesh: Mesh) -> None:
    """Raises an ArgumentError if the emitter could not emit from this mesh, as when it has no area."""
    emitter._pose(mesh, emitter.transform)


def use_linear_colors(record: MeshEmitter | Goal) -> None:
    """Makes particles take the colours of an emitter's mesh, or of a goal's target, as linear light instead of sRGB."""
    record._linear_colors = True


def has_sizes(system: System) -> bool:
    """Returns whether the appearance, its mesh, the model or a rule gives the particles a size."""
    return bool(system.appearance._base_size) or is_whitewater(system.model) or _has_own_sizes(system)


def has_varied_sizes(system: System) -> bool:
    """Returns whether sizes follow a rule, an attribute or chance, and not only life or speed."""
    appearance = system.appearance
    return bool(appearance.size_spread) or "size" in appearance._gradient_inputs() or _has_own_sizes(system)


def has_mapped_colors(system: System) -> bool:
    """Returns whether colours follow an attribute or chance, or have a `color_range`."""
    return "color" in system.appearance._gradient_inputs()


def dyes_liquid(system: System) -> bool:
    """Returns whether a surface takes the particles' colours. Mapped ones always count, and plain ones on a grid."""
    if has_mapped_colors(system) or not is_gridded(system.model):
        return has_mapped_colors(system)
    stops = system.appearance.colors
    return _has_own_colors(system) or (len(stops) == 1 and stops != Appearance.colors)


def stand_in_color(system: System) -> tuple[float, ...] | None:
    """Returns the colour of a granular model's default appearance, if nothing gives the particles another."""
    model = system.model
    if model.default_mode != "grains" or system.appearance.colors != Appearance.colors or _has_own_colors(system):
        return None
    stops = [as_color(each) for each in (model.default_appearance() or {}).get("colors", ())]
    return tuple(sum(channel) / len(stops) for channel in zip(*stops, strict=True)) or None


def smoke_color(model: Model) -> Color:
    """Returns the colour in which the smoke of a model with a volume is drawn."""
    return model._smoke_color


def _has_own_colors(system: System) -> bool:
    system.start()
    storage = system._run.storage
    return storage.arrays["color"] is not None or storage.shared["color"] not in (None, WHITE)


def sample_balls(system: System, count: int) -> ReadEvent:
    """As `System.sample`, but w is 1 plus the particle's radius if it has a mesh, or if sizes vary."""
    system.start()
    return system._sample(count, with_radii=system.appearance.mesh is not None or has_varied_sizes(system))


def _has_own_sizes(system: System) -> bool:
    system._update()
    return "own_size" in system._run.storage.internal
