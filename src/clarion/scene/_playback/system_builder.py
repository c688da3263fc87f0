"""Chooses the capacities of a scene's systems, and builds them."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from clarion.compute import Context, Device
from clarion.errors import ArgumentError, DeviceError
from clarion.particles import System
from clarion.records import checked
from clarion.scene._file.entry import Entry
from clarion.scene._file.scene import Scene, SystemPlan
from clarion.scene._file.schema import Capacity
from clarion.scene._playback.default_count import default_capacities
from clarion.scene._playback.resolution import length_scale

_POSITION_BYTES = 12


def capacities(scene: Scene, device: Device, total: int | None) -> list[int]:
    """The capacity of each system: its share of `total`, or with no total what suits the device."""
    if total is None:
        return default_capacities(scene._systems, device)
    return _shares(total, [plan.population.record.capacity for plan in scene._systems])


def require_room(scene: Scene, device: Device, total: int, shards: int = 1) -> None:
    """Raises a DeviceError if the particles clearly cannot fit, before any one system fills the memory."""
    if total // shards * _POSITION_BYTES > device.memory:
        room = f"{device.name}, which has {device.memory / 2**30:.1f} GiB"
        each = f" for each of {shards} shards" * (shards > 1)
        raise DeviceError(f"{scene.path}: capacity: {total // shards:,} particles{each} do not fit on {room}")


def build(
    ctx: Context, plan: SystemPlan, capacity: int, make: Callable[..., System]
) -> tuple[System, list[Entry[Any]]]:
    """Makes a system from copies of the plan's records. Also returns the entries that animate those copies."""
    population, place = plan.population.record, plan.population.place
    with place.locating_run_errors():
        lengths = length_scale(ctx, plan, capacity)
    tables = {key: entry.instance(length_scale=lengths) for key, entry in plan.tables.items()}
    parts = {key: entry.record for key, entry in tables.items()}
    if lengths > 1 and (name := plan.model.resolution_setting):
        try:
            parts["model"].check()
        except ArgumentError:
            length = getattr(parts["model"], name)
            reason = f"{capacity:,} are too few for this tank, as the {name} would be {length:.3g} m"
            raise (place / "particles").error(reason) from None
    lists = {
        key: [entry.instance(capacity / population.capacity) for entry in each] for key, each in plan.lists.items()
    }
    parts |= {key: [entry.record for entry in entries] for key, entries in lists.items()}
    with place.locating_run_errors():
        system = make(ctx, capacity, seed=population.seed, **parts)
    return system, list(itertools.chain(tables.values(), *lists.values()))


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
    total = checked("particles", Capacity, total)
    if total < len(weights):
        raise ArgumentError(f"particles: expected at least one for each of {len(weights)} systems, got {total}")
    marks = [0, *((total - len(weights)) * upto // sum(weights) for upto in itertools.accumulate(weights))]
    return [1 + end - start for start, end in itertools.pairwise(marks)]
