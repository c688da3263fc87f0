"""How many particles a scene gets on a device when no count is given.

A `gpu_capacity` is meant to take an H100 about half of a 60 Hz frame, and a `capacity` to suit a laptop's CPU.

A slower device takes a share, but never fewer than 500,000 or the `capacity`, whichever is smaller. Its speed is
measured once and remembered, so runs repeat.
"""

import math

from clarion.compute import Device
from clarion.compute.speed import Speed, speed_of
from clarion.particles.inspection import cell_count
from clarion.scene._file.system_plan import SystemPlan

_H100 = Speed(splats=70e9, traffic=3e12, arithmetic=60e12)
_LAPTOP_CPU = Speed(splats=7e8)
# Below this count, particles are drawn as discs instead of single pixels, so fewer would be no quicker.
_FEWEST = 500_000
_WIDEST_ATTRIBUTE_BYTES = 16
_PAIR_RULE_BYTES, _TRAIL_BYTES = 64, 650
_CELL_BYTES, _WIDEST_CELL_BYTES = 256, 64  # of a gas, with room for the margins of its grid


def default_capacities(plans: list[SystemPlan], device: Device) -> list[int]:
    """The capacity of each system. The device is measured only if a count depends on its speed."""
    counts = [_for_speed(plan, device) for plan in plans]
    if _is_large_gpu(device):
        return counts
    # Half of the memory is left for pictures, meshes and other programs.
    needs = [count * _bytes_per_particle(plan) for count, plan in zip(counts, plans, strict=True)]
    fit = device.memory / 2 / max(sum(needs), 1)
    widest = [max(_WIDEST_ATTRIBUTE_BYTES, _WIDEST_CELL_BYTES * _cells_per_particle(plan)) for plan in plans]
    most = [
        _rounded(min(count * fit, device.max_allocation / each)) for count, each in zip(counts, widest, strict=True)
    ]
    return [min(count, max(limit, _least(plan))) for count, limit, plan in zip(counts, most, plans, strict=True)]


def _for_speed(plan: SystemPlan, device: Device) -> int:
    population, least = plan.population.record, _least(plan)
    if population.gpu_capacity is None:
        return population.capacity
    most = population.gpu_capacity if device.kind == "gpu" else population.capacity
    if most <= least or _is_large_gpu(device):
        return most
    share = _share(plan, device)
    if share >= 1:
        return most
    # The share is rounded down to a power of sqrt(2), so that a slightly different measurement gives the same count.
    return min(max(_rounded(most * 2 ** (math.floor(2 * math.log2(share)) / 2)), least), most)


def _share(plan: SystemPlan, device: Device) -> float:
    """The fraction of the full count that this device simulates in the time that the reference device takes for all."""
    speed = speed_of(device)
    if device.kind != "gpu":
        return speed.splats / _LAPTOP_CPU.splats
    arithmetic = speed.arithmetic / _H100.arithmetic
    # Particles that act on each other are few enough for arithmetic to be the limit.
    if plan.pair_rules or not plan.model.can_shard:
        all_pairs = any(entry.record.radius is None for entry in plan.pair_rules)
        return float(arithmetic ** (1 / (2 if all_pairs else plan.model.cost_exponent)))
    # Which rate bounds the frame depends on the forces and colliders, so the weakest decides.
    return min(speed.splats / _H100.splats, speed.traffic / _H100.traffic, arithmetic)


def _bytes_per_particle(plan: SystemPlan) -> float:
    own = sum(each.type.itemsize for each in plan.attributes)
    has_trail = "appearance" in plan.tables and plan.tables["appearance"].record.trail > 0
    pairs = _PAIR_RULE_BYTES + own if plan.pair_rules else 0  # its grid, and a copy of what `other` shows
    each = plan.model.bytes_per_particle + own + pairs + _TRAIL_BYTES * has_trail
    return each * plan.has_particles + _CELL_BYTES * _cells_per_particle(plan)


def _cells_per_particle(plan: SystemPlan) -> float:
    return cell_count(plan.model) / plan.population.record.capacity if plan.model.has_volume else 0.0


def _is_large_gpu(device: Device) -> bool:
    """Whether the card is known to be fast enough. Such cards are often shared, so a measurement could be too low."""
    return device.is_discrete and device.compute_units >= 100 and device.memory >= 64 << 30


def _least(plan: SystemPlan) -> int:
    population = plan.population.record
    return population.capacity if population.gpu_capacity is None else min(population.capacity, _FEWEST)


def _rounded(count: float) -> int:
    return int(float(f"{count:.2g}"))
