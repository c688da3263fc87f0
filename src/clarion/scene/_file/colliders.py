"""Checks a scene's rigid bodies, and finds the systems that share their colliders."""

from collections.abc import Sequence
from typing import Any

from clarion.particles import Model
from clarion.particles.inspection import is_body, moves_bodies
from clarion.records import kinds
from clarion.scene._file.entry import PLACE_KEYS, Entry
from clarion.scene._file.sources import find_system
from clarion.scene._file.system_plan import SystemPlan


def find_lenders(plans: Sequence[SystemPlan]) -> dict[int, int]:
    """For each system that has `colliders_from`, the index of the system that it names."""
    lenders = {}
    for index, plan in enumerate(plans):
        for entry in plan.lists["colliders"]:
            _check_body(entry, plan.model)
        if (name := plan.population.record.colliders_from) is not None:
            place = plan.population.place / "colliders_from"
            lenders[index] = find_system(name, plans, place)
            if plans[lenders[index]].population.record.colliders_from is not None:
                raise place.error(f"{name!r} has a `colliders_from` itself; name the system that lists the colliders")
    return lenders


def _check_body(entry: Entry[Any], model: Model) -> None:
    if not is_body(entry.record):
        return
    if not moves_bodies(model):
        types = " or ".join(f'"{kind}"' for kind, cls in kinds(Model).items() if moves_bodies(cls))
        raise (entry.place / "density").error(
            f"needs a [model] of type = {types}; another system can meet the body with `colliders_from`"
        )
    for key, _ in entry.tracks:
        if key in (*PLACE_KEYS, "transform"):
            raise (entry.place / key).error("cannot have keyframes beside a `density`, as the particles move the body")
