"""What the command line and sharded runs need to know about a scene. It is shared within Clarion, not public API."""

from clarion.particles import Model
from clarion.scene._file.scene import Scene
from clarion.scene._file.schema import LONGEST_SIDE, MOST_PARTICLES, Playback

__all__ = ["LONGEST_SIDE", "MOST_PARTICLES", "Playback", "is_mesh_preview", "is_ray_traced", "models_of", "playback_of"]


def is_ray_traced(scene: Scene) -> bool:
    """Whether it has solids, and so no particles."""
    return bool(scene._solids)


def is_mesh_preview(scene: Scene) -> bool:
    """Whether it was made from a mesh file, and not from a scene file."""
    return scene._is_mesh_preview


def playback_of(scene: Scene) -> Playback:
    return scene._playback.record


def models_of(scene: Scene) -> list[Model]:
    """The model of each system, with its settings at time zero."""
    return [plan.model for plan in scene._systems]
