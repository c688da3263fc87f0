"""How particles move."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from clarion.geometry._grid import Bounds
from clarion.particles._codegen.component import Component, UserCode, Values
from clarion.records import Positive, setting

Mode = Literal["additive", "opaque", "darts", "surface"]


class Model(Component):
    """The law of motion of a system."""

    max_step: Positive = setting(
        default=1 / 60, doc="The longest step that `advance` takes, in seconds.", span=(0.001, 0.05)
    )

    takes_forces: ClassVar[bool] = True
    """False if it sets the velocity itself."""
    takes_fills: ClassVar[bool] = False
    """Whether an emitter's `fill` works. The model then needs a `tank` and a `particle_spacing`."""
    can_shard: ClassVar[bool] = False
    """True if its particles never act on each other, so that several devices can share them."""
    default_mode: ClassVar[Mode] = "additive"
    """How it is drawn, unless a `Look` says otherwise."""
    resolution_setting: ClassVar[str | None] = None
    """The length that a scene shrinks when it is given more particles, if they act on their neighbours."""
    cost_exponent: ClassVar[float] = 1.0
    """The time that a simulated second takes grows as the count to this power."""
    bytes_per_particle: ClassVar[int] = 64
    """About the most device memory that a particle takes."""

    @property
    def tank(self) -> Bounds | None:
        """The low and high corners of a box that holds its particles, and that cameras frame."""
        return None

    @property
    def particle_spacing(self) -> float | None:
        """The distance between particles at rest, in metres, if they stand for matter that fills space."""
        return None

    @property
    def rest_density(self) -> float | None:
        """In kg/m³, if its particles have a `density` attribute."""
        return None

    @property
    def dimensions(self) -> int:
        """2 if its particles keep to planes."""
        return 3

    def default_appearance(self) -> dict[str, Any] | None:
        """The settings of the `Appearance` that a scene with no colours of its own gets."""
        return None

    def check(self) -> None:
        """Raises an ArgumentError if its settings do not go together."""

    _has_inertia: ClassVar[bool] = False  # if not, velocity follows from position and is never stored
    _arrays: ClassVar[tuple[str, ...]] = ("x", "y", "z")  # as in storage.cl


class Ballistic(Model, kind="ballistic"):
    """Particles keep their velocity, and forces change it."""

    can_shard: ClassVar[bool] = True
    _has_inertia: ClassVar[bool] = True
    _arrays: ClassVar[tuple[str, ...]] = ("x", "y", "z", "vx", "vy", "vz")


class Lorenz(Model, kind="lorenz"):
    """The Lorenz attractor, integrated by fourth-order Runge-Kutta."""

    max_step: Positive = setting(
        default=0.01, doc="The longest step that `advance` takes, in seconds.", span=(0.001, 0.05)
    )
    sigma: float = setting(default=10.0, doc="The Prandtl number.", span=(0, 30))
    rho: float = setting(default=28.0, doc="The Rayleigh number.", span=(0, 100))
    beta: float = setting(default=8 / 3, doc="The geometric factor.", span=(0, 10))

    takes_forces: ClassVar[bool] = False
    can_shard: ClassVar[bool] = True

    def _values(self) -> Values:
        return {"sigma": self.sigma, "rho": self.rho, "beta": self.beta}


class Flow(UserCode, Model, kind="flow"):
    """Your own velocity field, of position `p` and time `t`, integrated by fourth-order Runge-Kutta."""

    takes_forces: ClassVar[bool] = False
    can_shard: ClassVar[bool] = True
