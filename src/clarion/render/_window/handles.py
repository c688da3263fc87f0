"""The rings by which emitters, colliders and forces are dragged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clarion.errors import Error
from clarion.particles.inspection import Linked, is_body

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.records import Record, Vector
    from clarion.render._camera.camera import View

# Each family's radius in points, and its colour. The sizes differ, so that rings at one place can all be reached.
RINGS = {"emitters": (9, (0.6, 0.65, 0.75)), "colliders": (16, (0.4, 0.62, 0.42)), "forces": (23, (0.62, 0.42, 0.7))}
_SLACK = 4.5  # in points; this far outside a ring still counts


class Handle(NamedTuple):
    record: Record
    family: str
    position: Vector
    pixel: tuple[float, float]


def handles(view: View, systems: Sequence[System]) -> list[Handle]:
    """Those in front of the camera. A rigid body's is where it has floated to."""
    placed = {
        record: (family, _position(record, system))
        for system in reversed(systems)
        for family in RINGS
        for record in getattr(system, family)
        if hasattr(record, "position") and not isinstance(record, Linked)
    }
    if not placed:
        return []
    with np.errstate(divide="ignore", invalid="ignore"):
        pixels = view.project([position for _, position in placed.values()]).tolist()
    pairs = zip(placed.items(), pixels, strict=True)
    return [Handle(record, *where, (x, y)) for (record, where), (x, y, depth) in pairs if depth > 0]


def _position(record: Any, system: System) -> Vector:
    if is_body(record):
        with suppress(Error):  # The frame's own step has reported it.
            return tuple(system.pose(record)[:3, 3].tolist())
    return record.position


def under(pointer: tuple[float, float], shown: Sequence[Handle], scale: float) -> list[Handle]:
    """The smallest ring under the pointer, and any others of its family at the same position."""
    gaps = ((RINGS[each.family][0], math.dist(each.pixel, pointer) / scale, each) for each in shown)
    hits = [hit for hit in gaps if hit[1] <= hit[0] + _SLACK]
    if not hits:
        return []
    nearest = min(hits, key=lambda hit: hit[:2])[2]
    return [each for each in shown if (each.family, each.position) == (nearest.family, nearest.position)]
