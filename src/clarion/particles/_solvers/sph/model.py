"""The settings of a fluid."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.geometry import Bounds
from clarion.particles._codegen.module import Array, EngineModule, KernelModule
from clarion.particles._codegen.structs import Values
from clarion.particles._core.model import Mode
from clarion.particles._core.solver import Solver
from clarion.particles._solvers.neighbours.model import BOX_FIELDS, NeighbourModel
from clarion.particles._solvers.neighbours.pouring import LAYERS
from clarion.particles._solvers.sph.solver import SphSolver
from clarion.particles._storage.attributes import DENSITY, PRESSURE, Attribute
from clarion.records import Fraction, NonNegative, Positive, setting
from clarion.types import float32

_MODULE = EngineModule(
    Path(__file__).with_name("pressure.cl"),
    "Fluid",
    parameters=BOX_FIELDS
    | dict.fromkeys(("spacing", "per_support", "density", "viscosity", "tension", "damping"), float32),
    uniforms={"stiffness": float32},
    hooks={"describe": "describe_fluid"},
)
_EXCESS = EngineModule(None, arrays=(Array("excess", float32),))  # the excess density of fluid.cl, per entry
_KERNELS = EngineModule(Path(__file__).with_name("fluid.cl"), registers=None)


class Fluid(NeighbourModel, kind="fluid"):
    """A liquid in a tank with free-slip walls, by weakly compressible SPH. Its defaults are those of water.

    Births and deaths happen once in each step of up to `max_step`, and not in each substep. Crowding that comes from
    births exerts no pressure at first, and is let out over about a tenth of a second. So overlapping particles spread
    and do not explode. Each side of `bounds` must be at least two spacings.

    **Stiffness.** The default `sound_speed` comes from the emitters' speeds, the fall from them under `Gravity`, moving
    colliders and surface tension. It is also at least twice the speed of the fastest particle measured so far, and
    never falls until `System.reset`. In one substep, sound and the fastest particle together cross at most 0.9
    spacings, or less if the fluid is viscous. Measured speeds are used after a fixed number of steps, so that runs
    repeat. A step waits only if the device is further behind than that.

    **Colliders.** A wall pushes and never pulls, so the fluid does not stick. A particle feels up to 15 walls within a
    spacing. `friction` slows the particles that press on a collider, and `viscosity` passes that on to the rest.
    `bounce` acts only on drops and spray. A drain may lie flush with a wall. Gaps narrower than a spacing hold the
    fluid back.

    **Limits.**

    - `damping` also slows waves.
    - Surface tension shows only in drops of a few centimetres or less. A weightless drop rounds off in about Rayleigh's
      period, but stops short of a sphere. At spacings of about a millimetre, particles pair up.
    - A few particles in vast `bounds` are slow, as the neighbour grid is then coarse.
    - Fluid at over 64 times its rest density misses neighbours.
    - A `SimulationError` comes from a step shortly after the fault, or from the next read, and repeats until a reset.
    """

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

    module: ClassVar[KernelModule | None] = _MODULE
    solver: ClassVar[type[Solver]] = SphSolver
    attributes: ClassVar[tuple[Attribute, ...]] = DENSITY, PRESSURE
    takes_fills: ClassVar[bool] = True
    default_mode: ClassVar[Mode] = "surface"
    resolution_setting: ClassVar[str | None] = "spacing"
    cost_exponent: ClassVar[float] = 4 / 3  # a finer fluid takes more substeps
    _chooses_for_any_look: ClassVar[bool] = False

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

    def _motion_modules(self) -> tuple[EngineModule, ...]:
        return *super()._motion_modules(), _EXCESS

    def _step_modules(self) -> tuple[EngineModule, ...]:
        return _KERNELS, LAYERS

    def _grid(self) -> tuple[float, Bounds, tuple[bool, bool, bool]]:
        if (side := np.subtract(self.bounds[1], self.bounds[0]).min()) < 1.999 * self.spacing:
            raise ArgumentError(
                f"Fluid.bounds: a side of {side:g} m is less than twice the spacing of {self.spacing:g}"
            )
        return 2 * self.spacing, self.bounds, (False, False, False)

    def _values(self) -> Values:
        scale = {"spacing": self.spacing, "per_support": 0.5 / self.spacing, "density": self.density}
        matter = {"viscosity": self.viscosity / self.density, "tension": self.surface_tension / self.density}
        return {**super()._values()} | scale | matter | {"damping": self.damping}
