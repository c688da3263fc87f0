"""How much smaller the particles of a fluid or a flock become when a scene is given more of them."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from clarion.particles import Flock, Fluid, _filling

if TYPE_CHECKING:
    from clarion.compute import Context
    from clarion.scene._scene import SystemPlan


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
    room = max(_filled(ctx, plan, 1.0) * scale, capacity - poured, 1) + 1e-6
    factor = float(scale ** (-1 / 3))
    # A lattice has whole rows, so the cube root alone may give a row too many.
    while (count := _filled(ctx, plan, factor)) > room:
        factor *= max((count / room) ** (1 / 3), 1 + 0.1 * room ** (-1 / 3))
    return factor


def _filled(ctx: Context, plan: SystemPlan, factor: float) -> int:
    """How many particles the fills make when the spacing is multiplied by `factor`."""
    fluid = copy.copy(plan.tables["model"].record)
    fluid.spacing *= factor
    colliders = [entry.record for entry in plan.lists["colliders"]]
    fills = (entry.record for entry in plan.lists["emitters"] if getattr(entry.record, "fill", False))
    lattices = (_filling.lattice(ctx, emitter, fluid.spacing) for emitter in fills)
    return sum(int(_filling.has_room(ctx, sites, fluid, colliders).sum()) for sites in lattices)
