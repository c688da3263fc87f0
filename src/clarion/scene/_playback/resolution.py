"""How much smaller the particles of a fluid or a flock become when a scene is given more of them."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from clarion.particles import Flock, Fluid
from clarion.particles._emitters import filling

if TYPE_CHECKING:
    from clarion.compute import Context
    from clarion.scene._file.scene import SystemPlan


def length_scale(ctx: Context, plan: SystemPlan, capacity: int) -> float:
    """The factor for a fluid's spacing or a flock's radius, and for the size that they are drawn at."""
    model = plan.tables["model"].record if "model" in plan.tables else None
    scale = capacity / plan.population.record.capacity
    if scale == 1 or not isinstance(model, Fluid | Flock):
        return 1.0
    if isinstance(model, Flock):  # each boid keeps its number of neighbours
        return float(scale ** (-1 / (2 if model.planar else 3)))

    emitters = [entry.record for entry in plan.lists["emitters"]]
    poured = sum(each.burst + each.pool + getattr(each, "budget", 0) for each in emitters) * scale
    factor, own_capacity = float(scale ** (-1 / 3)), plan.population.record.capacity
    if (filled := _filled(ctx, plan, 1.0, own_capacity + 1)) > own_capacity:  # they overflow at any count
        return factor
    room = max(filled * scale, capacity - poured, 1) + 1e-6
    # A lattice has whole rows, so the cube root alone may give a row too many.
    while (count := _filled(ctx, plan, factor, 2 * capacity + 2)) > room:
        factor *= max((count / room) ** (1 / 3), 1 + 0.1 * room ** (-1 / 3))
    return factor


def _filled(ctx: Context, plan: SystemPlan, factor: float, most: int) -> int:
    """How many particles the fills make when the spacing is multiplied by `factor`, up to `most` for each."""
    fluid = copy.copy(plan.tables["model"].record)
    fluid.spacing *= factor
    room = filling.Room(ctx, fluid, [entry.record for entry in plan.lists["colliders"]])
    fills = (entry.record for entry in plan.lists["emitters"] if getattr(entry.record, "fill", False))
    return sum(len(filling.Lattice(emitter, room).take(most)[0]) for emitter in fills)
