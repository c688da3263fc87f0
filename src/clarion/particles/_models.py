"""How particles move."""

from __future__ import annotations

from typing import ClassVar

from clarion.particles._piece import Piece, UserCode, Values
from clarion.types._records import Positive, setting


class Model(Piece):
    """The law of motion of a system."""

    max_step: Positive = setting(
        default=1 / 60, doc="The longest step that `advance` takes, in seconds.", span=(0.001, 0.05)
    )

    _has_inertia: ClassVar[bool] = False  # if not, velocity follows from position and is never stored
    _arrays: ClassVar[tuple[str, ...]] = ("x", "y", "z")  # as in storage.cl


class Ballistic(Model, kind="ballistic"):
    """Particles keep their velocity, and forces change it."""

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

    def _values(self) -> Values:
        return {"sigma": self.sigma, "rho": self.rho, "beta": self.beta}


class Flow(UserCode, Model, kind="flow"):
    """Your own velocity field, of position `p` and time `t`, integrated by fourth-order Runge-Kutta."""
