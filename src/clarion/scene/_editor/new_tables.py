"""The emitters, forces and colliders that can be added, and the settings that they start with."""

from __future__ import annotations

import math
from typing import Any

from clarion.particles import Emitter, HoseEmitter, PlaneCollider
from clarion.particles.inspection import LISTS, Linked, UserCode
from clarion.records import kinds, settings
from clarion.render import View
from clarion.scene._file.document import Table
from clarion.scene._file.system_plan import SystemPlan

FAMILIES = "emitters", "forces", "colliders"
_STAND_INS = {"mesh": "torus", "target": "torus"}  # for required settings
_LIFETIME = 2


def addable_kinds(plan: SystemPlan, family: str) -> list[str]:
    """Those that need no file, code or other system."""
    if family == "forces" and not plan.model.takes_forces:
        return []
    return [
        kind
        for kind, cls in kinds(LISTS[family]).items()
        if not issubclass(cls, Linked | UserCode)
        and all(name in _STAND_INS for name, field in settings(cls).items() if field.required)
    ]


def new_table(plan: SystemPlan, family: str, kind: str, view: View) -> Table:
    """It lies in the middle of the view, and is large enough to be seen there."""
    cls = kinds(LISTS[family])[kind]
    fields = settings(cls)
    length = _rounded(math.dist(view.position, view.target) * view.size[1] / view.focal / 8)  # of the view's height
    decimals = 1 - math.floor(math.log10(length))
    x, y, z = (round(each, decimals) + 0.0 for each in view.target)
    table: dict[str, Any] = {"type": kind} | {name: _STAND_INS[name] for name in fields if fields[name].required}
    if "position" in fields:
        table["position"] = x, y, round(z - 2 * length, decimals) if cls is PlaneCollider else z
    if len(table.keys() & _STAND_INS.keys()) or "size" in fields:
        table["size"] = 2 * length if "size" not in fields else length
    elif "radius" in fields and fields["radius"].default:
        table["radius"] = length / (4 if cls is HoseEmitter else 2)
    if issubclass(cls, Emitter) and not plan.model.has_volume:
        table |= {"rate": _rounded(plan.population.record.capacity / 5 / _LIFETIME), "lifetime": _LIFETIME}
        table["speed"] = 2 * length
    return table


def _rounded(value: float) -> float:
    return float(f"{value:.1g}")
