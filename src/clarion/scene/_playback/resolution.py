"""How much finer a system's resolution becomes when a scene is given more particles.

Lengths shrink by the cube root of the count's factor, or by the square root for a planar flock or `dimensions = 2`.
They are a model's spacing, the radius of a flock or a pair rule, and the appearance's size.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from clarion.particles.inspection import filled_count

if TYPE_CHECKING:
    from clarion.compute import Context
    from clarion.scene._file.system_plan import SystemPlan


def length_scale(ctx: Context, plan: SystemPlan, capacity: int) -> float:
    """The factor for the model's `resolution_setting`, such as a fluid's spacing, pair rules' radii and sizes."""
    model, scale = plan.model, capacity / plan.population.record.capacity
    dimensions = plan.population.record.dimensions
    if dimensions is None and (model.resolution_setting or any(entry.record.radius for entry in plan.pair_rules)):
        dimensions = model.dimensions
    if scale == 1 or dimensions is None:
        return 1.0
    factor = float(scale ** (-1 / dimensions))  # Each particle keeps its number of neighbours.
    if not (model.takes_fills and model.resolution_setting):
        return factor

    emitters = [entry.record for entry in plan.lists["emitters"]]
    poured = sum(each.burst + each.pool + getattr(each, "budget", 0) for each in emitters) * scale
    own_capacity = plan.population.record.capacity
    if (filled := _filled(ctx, plan, 1.0, own_capacity + 1)) > own_capacity:  # The fills overflow at any count.
        return factor
    room = max(filled * scale, capacity - poured, 1) + 1e-6
    # Fills make whole rows of particles, so the factor may give a row too many. It is then raised until they fit.
    while (count := _filled(ctx, plan, factor, 2 * capacity + 2)) > room:
        factor *= max((count / room) ** (1 / 3), 1 + 0.1 * room ** (-1 / 3))
    return factor


def _filled(ctx: Context, plan: SystemPlan, factor: float, most: int) -> int:
    """How many particles the fills make at `factor` times the spacing, counting up to `most` for each fill."""
    model, name = copy.copy(plan.model), plan.model.resolution_setting
    assert name is not None
    setattr(model, name, getattr(model, name) * factor)
    emitters, colliders = ([entry.record for entry in plan.lists[key]] for key in ("emitters", "colliders"))
    return filled_count(ctx, model, emitters, colliders, most)
