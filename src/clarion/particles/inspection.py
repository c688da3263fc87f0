"""What scene files and the Blender extension need to know of records before there is a system."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from clarion.particles._codegen.user_code import UserCode
from clarion.particles._core.setup import LISTS
from clarion.particles._emitters.emitters import Emitter, Fillable
from clarion.particles._emitters.filling import Lattice, Room

if TYPE_CHECKING:
    from clarion import Context
    from clarion.geometry import Mesh
    from clarion.particles import Collider, MeshEmitter, Model

__all__ = ["LISTS", "UserCode", "check_mesh", "filled_count", "has_own_colors", "use_linear_colors"]


def filled_count(
    ctx: Context, model: Model, emitters: Iterable[Emitter], colliders: Sequence[Collider], most: int
) -> int:
    """Returns how many particles the emitters' fills make, up to `most` for each."""
    room = Room(ctx, model, colliders)
    return sum(len(Lattice(each, room).take(most)[0]) for each in emitters if isinstance(each, Fillable) and each.fill)


def has_own_colors(emitter: Emitter) -> bool:
    """Returns whether the emitter's births take their colours from a mesh or a picture."""
    return emitter._has_own_colors()


def check_mesh(emitter: MeshEmitter, mesh: Mesh) -> None:
    """Raises an ArgumentError if the emitter could not emit from this mesh, as when it has no area."""
    emitter._pose(mesh, emitter.transform)


def use_linear_colors(emitter: MeshEmitter) -> None:
    """Makes the emitter's births store the colours of its mesh as linear light instead of sRGB."""
    emitter._linear_colors = True
