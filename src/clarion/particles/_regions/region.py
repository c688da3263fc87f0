"""A box, a sphere or one side of a plane, with a soft edge."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from clarion.particles._colliders.colliders import Sides
from clarion.particles.placement import Placed
from clarion.records import Convert, NonNegative, setting


class Region(Placed):
    """A part of the world, to which `within` limits a force or an emitter."""

    shape: Literal["box", "sphere", "plane"] = setting(
        default="box", doc="A plane's inside is all that lies below its own Z axis.", kw_only=False
    )
    size: Sides = setting(
        default=1.0, doc="A box's sides, or a sphere's diameter, in metres. A plane is endless.", span=(0.05, 10)
    )
    falloff: NonNegative = setting(
        default=0.0, doc="The effect fades to nothing over this distance outside the shape, in metres.", span=(0, 5)
    )
    invert: bool = setting(default=False, doc="Swaps the inside and the outside.")


def _as_region(value: Any) -> Region | None:
    if isinstance(value, Mapping):
        return Region(**value)
    if not isinstance(value, Region | None):
        raise TypeError("expected a particles.Region or None")
    return value


Within = Annotated[Region | None, Convert(_as_region)]
