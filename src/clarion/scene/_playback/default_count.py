"""How many particles a scene gets on a device when no count is given.

A `gpu_capacity` is meant to take an H100 about half of a 60 Hz frame, and a `capacity` to suit a laptop's CPU.
"""

import math

from clarion.compute import Device
from clarion.compute.speed import Speed, speed_of
from clarion.particles import Flock, Fluid
from clarion.scene._file.scene import SystemPlan

_H100 = Speed(splats=70e9, traffic=3e12, arithmetic=60e12)
_LAPTOP_CPU = Speed(splats=7e8)
# Fewer particles than this are drawn as discs, and no longer as single pixels, so they are no quicker.
_FEWEST = 500_000
_PARTICLE_BYTES, _NEIGHBOURED_PARTICLE_BYTES = 64, 160
_WIDEST_ATTRIBUTE_BYTES = 16


def default_capacities(plans: list[SystemPlan], device: Device) -> list[int]:
    """One for each system. The device is measured only if a count depends on it."""
    counts = [_for_speed(plan, device) for plan in plans]
    if _is_large_gpu(device):
        return counts
    # Half of the memory is left for pictures, meshes and other programs.
    fit = device.memory / 2 / max(sum(count * _bytes(plan) for count, plan in zip(counts, plans, strict=True)), 1)
    most = [_rounded(min(count * fit, device.max_allocation / _WIDEST_ATTRIBUTE_BYTES)) for count in counts]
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
    # Whole half-octaves, so that measurements that differ a little mostly give the same count.
    return min(max(_rounded(most * 2 ** (math.floor(2 * math.log2(share)) / 2)), least), most)


def _share(plan: SystemPlan, device: Device) -> float:
    """The part of the full count that takes this device as long as the whole takes the reference device."""
    speed = speed_of(device)
    if device.kind != "gpu":
        return speed.splats / _LAPTOP_CPU.splats
    # Fluids and flocks are small enough to stay in the cache, and spend their time on neighbours.
    arithmetic, model = speed.arithmetic / _H100.arithmetic, _model(plan)
    if isinstance(model, Fluid):  # a finer fluid takes more substeps, so its work grows as the count to the power 4/3
        return float(arithmetic ** (3 / 4))
    if isinstance(model, Flock):
        return arithmetic
    # Which rate bounds the frame depends on the forces and colliders, so the weakest decides.
    return min(speed.splats / _H100.splats, speed.traffic / _H100.traffic, arithmetic)


def _is_large_gpu(device: Device) -> bool:
    """Such a card is known to be fast enough. It is often shared, and a measurement would then rate it too low."""
    return device.is_discrete and device.compute_units >= 100 and device.memory >= 64 << 30


def _least(plan: SystemPlan) -> int:
    population = plan.population.record
    return population.capacity if population.gpu_capacity is None else min(population.capacity, _FEWEST)


def _model(plan: SystemPlan) -> object:
    return plan.tables["model"].record if "model" in plan.tables else None


def _bytes(plan: SystemPlan) -> int:
    return _NEIGHBOURED_PARTICLE_BYTES if isinstance(_model(plan), Fluid | Flock) else _PARTICLE_BYTES


def _rounded(count: float) -> int:
    return int(float(f"{count:.2g}"))
