"""Models whose particles act on their neighbours."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.geometry._grid import Bounds
from clarion.particles._codegen.component import Values
from clarion.particles._core.model import Mode, Model
from clarion.records import Fraction, NonNegative, Positive, Vector, setting


class Interacting(Model):
    """A model that keeps its particles in a box, sorted on a neighbour grid."""

    bounds: Bounds = setting(doc="The low and the high corner of its box, in metres.", span=(-10, 10))

    bytes_per_particle: ClassVar[int] = 160
    _has_inertia: ClassVar[bool] = True
    _arrays: ClassVar[tuple[str, ...]] = ("entry_positions", "entry_velocities")

    def _grid(self) -> tuple[float, Bounds, tuple[bool, bool, bool]]:
        """The radius, bounds and periodic axes of its grid."""
        raise NotImplementedError

    def check(self) -> None:
        self._grid()

    def _values(self) -> Values:
        return {"low": self.bounds[0], "high": self.bounds[1]}


class Fluid(Interacting, kind="fluid"):
    """A liquid in a tank with free-slip walls, by weakly compressible SPH. Its defaults are those of water."""

    spacing: Annotated[float, Meta(ge=1e-6, le=1e6)] = setting(doc="Between particles at rest, in metres.", live=False)
    density: Positive = setting(default=1000.0, doc="At rest, in kg/m³.", span=(100, 5000))
    viscosity: NonNegative = setting(default=1e-3, doc="In Pa s; honey's is about 10.", span=(0, 100))
    surface_tension: NonNegative = setting(default=0.072, doc="In N/m.", span=(0, 20))
    damping: Fraction = setting(default=0.01, doc="Monaghan's artificial viscosity, which calms noise.", span=(0, 0.3))
    sound_speed: Positive | None = setting(
        default=None, doc="In m/s. Without it, ten times the greatest speed that the scene suggests.", span=(1, 200)
    )
    max_substeps: Annotated[int, Meta(ge=1, le=10**6)] = setting(
        default=1000, doc="In `max_step`. If more are needed, it warns and becomes softer.", span=(1, 2000)
    )

    _arrays: ClassVar[tuple[str, ...]] = (*Interacting._arrays, "excess")
    takes_fills: ClassVar[bool] = True
    default_mode: ClassVar[Mode] = "surface"
    resolution_setting: ClassVar[str | None] = "spacing"
    cost_exponent: ClassVar[float] = 4 / 3  # a finer fluid takes more substeps

    @property
    def tank(self) -> Bounds:
        return self.bounds

    @property
    def particle_spacing(self) -> float:
        return self.spacing

    @property
    def rest_density(self) -> float:
        return self.density

    def default_appearance(self) -> dict[str, Any]:
        return {"colors": ("#1858c8", "#38a8f0", "#e8f8ff"), "color_by": "speed", "speed_range": (0, 4)}

    def _grid(self) -> tuple[float, Bounds, tuple[bool, bool, bool]]:
        if (side := np.subtract(self.bounds[1], self.bounds[0]).min()) < 1.999 * self.spacing:
            raise ArgumentError(
                f"Fluid.bounds: a side of {side:g} m is less than twice the spacing of {self.spacing:g}"
            )
        return 2 * self.spacing, self.bounds, (False, False, False)

    def _values(self) -> Values:
        scale = {"spacing": self.spacing, "per_support": 0.5 / self.spacing, "density": self.density}
        matter = {"viscosity": self.viscosity / self.density, "tension": self.surface_tension / self.density}
        return super()._values() | scale | matter | {"damping": self.damping}


class Flock(Interacting, kind="flock"):
    """Boids. Each rule's weight is how many times a second the change of velocity that it asks for is granted."""

    bounds: Bounds = setting(
        default=((-10.0, -10.0, -10.0), (10.0, 10.0, 10.0)), doc="The corners of its box, in metres.", span=(-50, 50)
    )
    radius: Positive = setting(default=1.0, doc="How far a boid sees, in metres.", span=(0.05, 5))
    personal_space: Fraction = setting(default=0.5, doc="The share of `radius` that it keeps clear.", span=(0, 1))
    separation: NonNegative = setting(default=2.0, doc="Away from those in its personal space.", span=(0, 10))
    alignment: NonNegative = setting(default=3.0, doc="Towards its neighbours' mean velocity.", span=(0, 10))
    cohesion: NonNegative = setting(default=2.0, doc="Towards their centre.", span=(0, 10))
    goal: Vector | None = setting(default=None, doc="A point that all head for.", span=(-50, 50))
    seeking: float = setting(default=0.5, doc="Towards `goal`, or away if negative.", span=(-5, 5))
    avoidance: NonNegative = setting(default=8.0, doc="Away from colliders and walls.", span=(0, 30))
    avoid_distance: Positive = setting(default=2.0, doc="From which it sees them, in metres.", span=(0.05, 10))
    min_speed: NonNegative = setting(default=2.0, doc="In m/s; `max_speed` overrules it.", span=(0, 20))
    max_speed: Positive = setting(default=4.0, doc="In m/s.", span=(0.1, 20))
    wrap: bool = setting(default=False, doc="Joins opposite sides of `bounds`, in place of walls.")
    planar: bool = setting(default=False, doc="Keeps each boid at its own height, for a flock in 2D.")

    default_mode: ClassVar[Mode] = "darts"
    resolution_setting: ClassVar[str | None] = "radius"

    @property
    def dimensions(self) -> int:
        return 2 if self.planar else 3

    def default_appearance(self) -> dict[str, Any]:
        speeds = min(self.min_speed, self.max_speed), self.max_speed
        return {"colors": ("#3878f0", "#40d8d0", "#fff0b0"), "color_by": "speed", "speed_range": speeds}

    def _grid(self) -> tuple[float, Bounds, tuple[bool, bool, bool]]:
        return self.radius, self.bounds, (self.wrap, self.wrap, self.wrap and not self.planar)

    def _values(self) -> Values:
        names = "radius", "separation", "alignment", "cohesion", "avoidance", "avoid_distance", "min_speed", "max_speed"
        return (
            super()._values()
            | {name: getattr(self, name) for name in names}
            | {"personal_space": max(self.personal_space, 1e-9) * self.radius, "goal": self.goal or (0.0, 0.0, 0.0)}
            | {"seeking": self.seeking if self.goal else 0.0, "wrap": int(self.wrap), "planar": int(self.planar)}
        )
