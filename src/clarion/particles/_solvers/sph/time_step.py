"""Chooses a fluid's speed of sound, and from that its CFL time step."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarion.particles._core.diagnosis import warn
from clarion.particles.checkpoint import Tree, take
from clarion.records import NonNegative, Positive, Vector

if TYPE_CHECKING:
    from clarion.particles._solvers.sph.model import Fluid

_MACH = 0.1  # the Mach number of the expected speed, which keeps density within 1%
_STRAY_MACH = 0.5  # the Mach number of the fastest particle, which may be one drop of spray
_COURANT = 0.9  # spacings that sound crosses in a substep
_BULK_VISCOSITY = 0.2  # in spacings times the speed of sound
_SLOWEST = 0.1  # m/s


class CflControl:
    """Tracks the speeds that set the stiffness. They only rise, as softening a loaded fluid makes it sag and bounce."""

    def __init__(self, fluid: Fluid) -> None:
        self._fluid = fluid
        self.expected = _SLOWEST
        self.stray = 0.0  # the greatest speed measured so far
        self.fastest = 0.0  # the greatest speed in the latest report
        self._ceiling = math.inf
        self._gravity = (0.0, 0.0, 0.0)
        self._occupied: NDArray[np.floating] | None = None  # a box around every place that fluid has set out from

    @property
    def sound_speed(self) -> float:
        fluid = self._fluid
        ripples = 2 * math.sqrt(fluid.surface_tension / (fluid.density * fluid.spacing))
        wanted = max(self.expected / _MACH, ripples / _MACH, self.stray / _STRAY_MACH)
        return min(fluid.sound_speed or wanted, self._ceiling)

    def state(self) -> Tree:
        speeds = {"expected": self.expected, "stray": self.stray, "fastest": self.fastest, "ceiling": self._ceiling}
        occupied = None if self._occupied is None else self._occupied.tolist()
        return speeds | {"gravity": self._gravity, "occupied": occupied}

    def restore(self, state: Tree) -> None:
        self.expected, self._ceiling = take(state, "expected", Positive), take(state, "ceiling", Positive)
        self.stray, self.fastest = take(state, "stray", NonNegative), take(state, "fastest", NonNegative)
        self._gravity = take(state, "gravity", Vector)
        occupied = take(state, "occupied", tuple[Vector, Vector] | None)
        self._occupied = None if occupied is None else np.array(occupied)

    def set_gravity(self, gravity: Vector) -> None:
        if gravity != self._gravity:
            self._gravity = gravity
            if self._occupied is not None:
                self.expect(self._occupied, 0.0)

    def expect(self, places: NDArray[np.floating], speed: float) -> None:
        """Notes that fluid sets out from these places at up to this speed, and may then fall to the tank's bottom."""
        fall = 0.0
        if len(places):
            tank, gravity = np.array(self._fluid.bounds), np.array(self._gravity)
            box = np.stack([places.min(axis=0), places.max(axis=0)]).clip(*tank)
            fall = (tank * gravity).max(axis=0).sum() - (box * gravity).min(axis=0).sum()
            both = box if self._occupied is None else np.concatenate([box, self._occupied])
            self._occupied = np.stack([both.min(axis=0), both.max(axis=0)])
        self.expected = max(self.expected, math.sqrt(speed**2 + 2 * fall))

    def bulk_viscosity(self, last_substep: float) -> float:
        """Returns the density that bulk viscosity adds per unit rise of density in the last substep."""
        return _BULK_VISCOSITY * self._fluid.spacing / (self.sound_speed * last_substep)

    def measure(self, fastest: float) -> None:
        self.fastest, self.stray = fastest, max(self.stray, fastest)

    def longest_substep(self) -> float:
        fluid, sound = self._fluid, self.sound_speed
        # Both kinds of viscosity add to the rate at which the stiffest mode must be sampled.
        friction = 4 * fluid.viscosity / fluid.density / fluid.spacing + fluid.damping * sound
        return _COURANT * fluid.spacing / (sound + self.fastest + 2 * friction)

    def substeps(self, dt: float) -> int:
        fluid, self._ceiling = self._fluid, math.inf
        needed = math.ceil(dt / self.longest_substep())
        most = max(math.ceil(fluid.max_substeps * dt / fluid.max_step - 1e-6), 1)
        if needed <= most:
            return max(needed, 1)
        self._ceiling = self.sound_speed * most / needed
        warn(
            f"the fluid needs more than max_substeps={fluid.max_substeps}, so it is made softer and will compress: "
            "raise max_substeps or spacing",
            RuntimeWarning,
        )
        return most
