"""Chooses the capacities of a scene's systems, and builds them."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from clarion.compute import Context, Device
from clarion.errors import ArgumentError, DeviceError
from clarion.particles import System
from clarion.particles.inspection import check_events
from clarion.records import checked
from clarion.scene._file.entry import Entry, Place
from clarion.scene._file.scene import Scene
from clarion.scene._file.schema import Capacity
from clarion.scene._file.system_plan import SystemPlan
from clarion.scene._playback.default_count import default_capacities
from clarion.scene._playback.resolution import length_scale
from clarion.scene._playback.scaling import factors

_POSITION_BYTES = 12


def capacities(scene: Scene, device: Device, total: int | None) -> list[int]:
    """The capacity of each system: its share of `total`, or with no total what suits the device."""
    if total is None:
        return default_capacities(scene._systems, device)
    total, own = checked("particles", Capacity, total), [plan.population.record.capacity for plan in scene._systems]
    has_gas = any(plan.model.has_volume for plan in scene._systems)  # whose cells the total is meant for
    kept = range(len(own)) if has_gas else scene._sources.values()
    fixed = {index: own[index] for index in kept if _keeps_its_count(scene, index)}
    others = [count for index, count in enumerate(own) if index not in fixed]
    if total < 2 * sum(fixed.values()) + len(others):  # Too few would be left for the others.
        return _shares(total, own)
    shares = iter(_shares(total - sum(fixed.values()), others))
    return [fixed.get(index) or next(shares) for index in range(len(own))]


def _keeps_its_count(scene: Scene, source: int) -> bool:
    """Whether it stays as it is while `gpu_capacity` scales others, as rockets do while their sparks grow in number."""
    scalable = [plan.population.record.gpu_capacity is not None for plan in scene._systems]
    return any(scalable) and not scalable[source]


def require_room(scene: Scene, device: Device, capacities: list[int], shards: int = 1) -> None:
    """Raises a DeviceError if the particles clearly cannot fit, before any one system fills the memory."""
    total = sum(count for count, plan in zip(capacities, scene._systems, strict=True) if plan.has_particles)
    if total // shards * _POSITION_BYTES > device.memory:
        room = f"{device.name}, which has {device.memory / 2**30:.1f} GiB"
        each = f" for each of {shards} shards" * (shards > 1)
        raise DeviceError(f"{scene.path}: capacity: {total // shards:,} particles{each} do not fit on {room}")


def build(
    ctx: Context, scene: Scene, capacities: list[int], make: Callable[..., System]
) -> tuple[list[System], list[Entry[Any]]]:
    """Makes the systems from copies of the scene's records. Also returns the entries of those copies."""
    pairs = list(zip(scene._systems, capacities, strict=True))
    scales = [capacity / plan.population.record.capacity for plan, capacity in pairs]
    source_scales = {place: scales[index] for place, index in scene._sources.items()}
    plans = [_scaled(ctx, plan, capacity, source_scales) for plan, capacity in pairs]
    events = [
        (index, each) for index, plan in enumerate(plans) for each in plan.entries() if each.place in source_scales
    ]
    for _, entry in events:
        entry.record.source = "a system that is not yet made"
    whole = [
        _borrowing(plan, plans[scene._lenders[k]]) if k in scene._lenders else plan for k, plan in enumerate(plans)
    ]
    systems = [_system(ctx, plan, capacity, make) for plan, capacity in zip(whole, capacities, strict=True)]
    for index, entry in events:
        with entry.place.locating_errors():
            entry.record.source = systems[scene._sources[entry.place]]
            check_events(entry.record, systems[index])
    return systems, [entry for plan in plans for entry in plan.entries()]


def _scaled(ctx: Context, plan: SystemPlan, capacity: int, source_scales: dict[Place, float]) -> SystemPlan:
    """A plan with copies of the records, adapted to this capacity."""
    scale, place = capacity / plan.population.record.capacity, plan.population.place
    with place.locating_run_errors():
        lengths = length_scale(ctx, plan, capacity)

    def adapted(entry: Entry[Any]) -> Entry[Any]:
        return entry.instance(factors(entry.record, scale, lengths, source_scales.get(entry.place, 1.0), plan.model))

    tables = {key: adapted(entry) for key, entry in plan.tables.items()}
    lists = {key: [adapted(entry) for entry in entries] for key, entries in plan.lists.items()}
    plan = dataclasses.replace(plan, tables=tables, lists=lists)
    if lengths > 1 and (name := plan.model.resolution_setting):
        try:
            plan.model.check()
        except ArgumentError:
            reason = f"{capacity:,} are too few for this tank, as the {name} would be {getattr(plan.model, name):.3g} m"
            raise (place / "particles").error(reason) from None
    return plan


def _borrowing(plan: SystemPlan, lender: SystemPlan) -> SystemPlan:
    """A plan that lists the lender's very colliders after its own."""
    colliders = plan.lists["colliders"] + lender.lists["colliders"]
    return dataclasses.replace(plan, lists=plan.lists | {"colliders": colliders})


def _system(ctx: Context, plan: SystemPlan, capacity: int, make: Callable[..., System]) -> System:
    parts = {key: entry.record for key, entry in plan.tables.items()}
    parts |= {key: [entry.record for entry in entries] for key, entries in plan.lists.items()}
    attributes = {each.name: each.type for each in plan.attributes}
    with plan.population.place.locating_run_errors(plan.entries()):
        return make(
            ctx, capacity * plan.has_particles, seed=plan.population.record.seed, attributes=attributes, **parts
        )


def add_points(plan: SystemPlan, system: System) -> None:
    """Adds the plan's point cloud. A system with a reduced capacity takes an evenly spread share of the points."""
    if (cloud := plan.points) is not None:
        count = min(max(len(cloud) * system.capacity // plan.population.record.capacity, 1), len(cloud))
        rows = np.arange(count, dtype=np.int64) * len(cloud) // count
        velocity = None if cloud.velocity is None else cloud.velocity[rows]
        color = None if cloud.color is None else cloud.color[rows]
        attributes = {name: values[rows] for name, values in cloud.attributes.items()}
        system.add(cloud.position[rows], velocity, color=color, attributes=attributes)


def _shares(total: int, weights: list[int]) -> list[int]:
    """Splits a total in proportion, exactly, with at least one for each."""
    if total < len(weights):
        raise ArgumentError(f"particles: expected at least one for each of {len(weights)} systems, got {total}")
    marks = [0, *((total - len(weights)) * upto // sum(weights) for upto in itertools.accumulate(weights))]
    return [1 + end - start for start, end in itertools.pairwise(marks)]
