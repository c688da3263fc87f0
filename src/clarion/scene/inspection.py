"""What the command line and sharded runs need to know about a scene. It is shared within Clarion, not public API."""

from clarion.particles import EventEmitter, PairRule
from clarion.scene._file.scene import Scene
from clarion.scene._file.schema import LONGEST_SIDE, MOST_PARTICLES, Playback

__all__ = [
    "LONGEST_SIDE",
    "MOST_PARTICLES",
    "Playback",
    "capacity_of",
    "has_gas",
    "has_liquid",
    "has_solids",
    "is_mesh_preview",
    "is_ray_traced",
    "playback_of",
    "why_not_sharded",
]


def capacity_of(scene: Scene) -> int:
    """The sum of its systems' `capacity`."""
    return sum(plan.population.record.capacity for plan in scene._systems)


def has_gas(scene: Scene) -> bool:
    return any(plan.model.has_volume for plan in scene._systems)


def has_liquid(scene: Scene) -> bool:
    """Whether some system has a surface to mesh."""
    return scene._has_liquid


def is_ray_traced(scene: Scene) -> bool:
    """Whether it has only solids, and no particles."""
    return not scene._systems


def has_solids(scene: Scene) -> bool:
    return bool(scene._solids)


def is_mesh_preview(scene: Scene) -> bool:
    """Whether it was made from a mesh file, and not from a scene file."""
    return scene._is_mesh_preview


def playback_of(scene: Scene) -> Playback:
    return scene._playback.record


def why_not_sharded(scene: Scene) -> str | None:
    """The start of a sentence that says what keeps its particles from being shared, or None if nothing does."""
    for plan in scene._systems:
        if plan.model.has_volume:
            return "a gas is solved on one grid, so it cannot be shared"
        if not plan.model.can_shard:
            return f"{plan.model.kind} particles act on each other, so they cannot be shared"
        for entry in plan.entries():
            if isinstance(entry.record, PairRule):
                return f"{entry.place.key}: a pair rule makes particles act on each other, so they cannot be shared"
            if isinstance(entry.record, EventEmitter):
                return f"{entry.place.key}: an event emitter needs all of its source's events, so they cannot be shared"
    return None
