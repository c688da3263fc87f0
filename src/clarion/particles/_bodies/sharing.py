"""Which system of a World moves each rigid body. The others that list it meet it where it is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from clarion.errors import ArgumentError
from clarion.particles._colliders.colliders import Collider, is_body
from clarion.particles.checkpoint import Tree, take
from clarion.records import Count

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.particles._bodies.body import Body


def movers_first(systems: Sequence[System], *, must_move: bool) -> list[int]:
    """Gives each body to the first system that can move it. Returns the systems' indices, with the movers' first."""
    order = sorted(range(len(systems)), key=lambda index: not systems[index].model._moves_bodies)
    leaders: dict[Collider, Body] = {}
    for system in (systems[index] for index in order):
        if not (bodies := system._run.bodies).listed:
            continue
        if system.model._moves_bodies:
            bodies.share(leaders)
            leaders = bodies.listed | leaders
        elif bodies.listed.keys() <= leaders.keys():
            bodies.share(leaders)
        elif must_move:
            stray = next(record for record in bodies.listed if record not in leaders)
            raise ArgumentError(
                f"{type(stray).__name__}.density: {type(system.model).__name__} cannot move a rigid body. "
                "Use a Liquid, Sand, Snow or Jelly, or advance it in a World with one that has the same collider"
            )
    return order


def name_shared(system: System, saved_colliders: Sequence[Tree], saved_with: Sequence[System]) -> None:
    """Notes in a checkpoint which bodies an earlier system lists too, by their places."""
    earlier = saved_with[: saved_with.index(system)] if system in saved_with else ()
    for record, saved in zip(system.colliders, saved_colliders, strict=True):
        for index, other in enumerate(earlier):
            if is_body(record) and record in other.colliders:
                saved["same_as"] = index, list(other.colliders).index(record)


def link_shared(colliders: list[Collider], saved_colliders: Sequence[Tree], earlier: Sequence[System]) -> None:
    """Puts the earlier systems' records in the places that `name_shared` noted."""
    for place, saved in enumerate(saved_colliders):
        if earlier and "same_as" in saved:
            index, other_place = take(saved, "same_as", tuple[Count, Count])
            colliders[place] = earlier[index].colliders[other_place]
