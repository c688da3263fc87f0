"""A box, a sphere or one side of a plane, with a soft edge."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from clarion.particles._codegen.component import Component
from clarion.particles._colliders.colliders import Sides
from clarion.particles.checkpoint import Tree
from clarion.particles.placement import Matrix, Placed
from clarion.records import Convert, NonNegative, setting

RegionShape = Literal["box", "sphere", "plane"]  # in the order of region.cl

REGION_WORDS = 18


class Region(Placed):
    """A part of the world, to which `within` limits a force or an emitter.

    It has its own place in the world, and does not follow its emitter. An emitter's region sweeps to a new place, and a
    force's jumps there.

    Births outside it are not counted in `System.dropped`. A hose still spends its budget on them, and a pool's
    particles try again in each step. A fill is cut half way through the falloff.
    """

    shape: RegionShape = setting(
        default="box", doc="A plane's inside is all that lies behind it, against its own Z axis.", kw_only=False
    )
    size: Sides = setting(
        default=1.0, doc="A box's sides, or a sphere's diameter, in metres. A plane is endless.", span=(0.05, 10)
    )
    falloff: NonNegative = setting(
        default=0.0, doc="The effect fades to nothing over this distance outside the shape, in metres.", span=(0, 5)
    )
    invert: bool = setting(default=False, doc="Swaps the inside and the outside.")

    def _pack(self) -> bytes:
        return self._words(self.transform).tobytes()

    def _words(self, transform: Matrix) -> NDArray[np.float32]:
        """Returns the struct `RegionShape` of region.cl, for the region at this place."""
        to_local, half_size = self._local_space(transform)
        kind = get_args(RegionShape).index(self.shape)
        return np.array([*to_local.ravel(), *half_size, kind, self._per_falloff(), self.invert], "f4")

    def _weights(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """Returns how much of an effect it lets through at each point, as `region_weight` does in region.cl."""
        to_local, half_size = self._local_space(self.transform)
        local = points @ to_local[:, :3].T + to_local[:, 3]
        if self.shape == "plane":
            outside = local[:, 2]
        elif self.shape == "box":
            outside = np.linalg.norm(np.maximum(np.abs(local) - half_size, 0), axis=1)
        else:
            radii, slope = (np.linalg.norm(local / half_size**power, axis=1) for power in (1, 2))
            outside = radii * (radii - 1) / np.where(radii > 1, slope, 1)
        nearness = np.clip(1 - outside * self._per_falloff(), 0, 1)
        weights: NDArray[np.float64] = nearness**2 * (3 - 2 * nearness)
        return 1 - weights if self.invert else weights

    def _local_space(self, transform: Matrix) -> tuple[Matrix, Matrix]:
        """Returns the rows that measure metres along its axes, and half its size in those metres."""
        rows = np.linalg.inv(transform)[:3]
        per_metre = np.linalg.norm(rows[:, :3], axis=1)
        return rows / per_metre[:, None], np.divide(self.size, 2 * per_metre)

    def _per_falloff(self) -> float:
        return 1 / max(self.falloff, 1e-20)


def _as_region(value: Any) -> Region | None:
    if isinstance(value, Mapping):
        return Region(**value)
    if not isinstance(value, Region | None):
        raise TypeError("expected a particles.Region or None")
    return value


Within = Annotated[Region | None, Convert(_as_region)]


class Limited(Component):
    """What forces and emitters share: a region, which is followed and saved with the record."""

    within = None  # type: Region | None  # a subclass declares the setting, with a description of its own

    def _nested(self) -> Iterable[Component]:
        return (*super()._nested(), self.within) if self.within else super()._nested()

    def _settings(self) -> Tree:
        return super()._settings() | {"within": self.within and self.within._settings()}

    def _state(self) -> Tree:
        return super()._state() | ({"within": self.within._state()} if self.within else {})

    def _restore(self, state: Tree) -> None:
        super()._restore(state)
        if self.within and "within" in state:
            self.within._restore(state["within"])
