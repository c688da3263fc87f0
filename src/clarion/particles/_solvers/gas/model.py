"""The settings of a gas."""

from __future__ import annotations

from collections.abc import Collection, Set
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.geometry import Bounds
from clarion.particles._codegen.module import EngineModule, KernelModule
from clarion.particles._core.model import Model
from clarion.particles._core.solver import Solver
from clarion.particles._emitters.emitters import Emitter
from clarion.particles._solvers.gas.solver import GasSolver
from clarion.particles._solvers.gas.sources import levels_of
from clarion.particles._solvers.solids.solids import SOLIDS
from clarion.particles._storage.attributes import Attribute
from clarion.particles.volumes.grid import AMBIENT_TEMPERATURE, SIDES
from clarion.records import Color, Convert, Converted, Fraction, NonNegative, Positive, Record, setting
from clarion.types import float4, float32

_HERE = Path(__file__).parent
_MODULE = EngineModule(
    _HERE / "attributes.cl",
    "Gas",
    parameters={"particle_drag": float32, "patchiness": float32},
    uniforms={"layout": float32[16], "gravity": float32[3]},
    buffers={"fields": float4, "velocity": float4},
    hooks={"describe": "describe_gas"},
)
_TRACERS = EngineModule(_HERE / "tracers.cl", hooks={"integrate": "drift_with_gas"}, registers=None)
_FORCES = EngineModule(_HERE / "forces.cl", hooks={"add_forces": "bear_weight"})
_SOURCES = EngineModule(_HERE / "sources.cl")

Kelvins = Annotated[float, Meta(ge=AMBIENT_TEMPERATURE, le=10_000)]


def _as_sides(value: Any) -> tuple[str, ...]:
    sides = SIDES if value == "all" else value.split() if isinstance(value, str) else value
    if not isinstance(sides, Collection) or any(side not in SIDES for side in sides):
        raise ValueError(f'expected "all", or sides out of {", ".join(SIDES)}')
    return tuple(side for side in SIDES if side in sides)


class Gas(Model, kind="gas"):
    """Smoke, heat and burning fuel on a grid. Emitters feed it, and the system's particles drift in it.

    The bounds are rounded to whole cells. `closed` may also be `()` or `"all"`. The air is at 293 K, and no gas is
    colder. Heat fades at the rate `cooling * (1 + (heat / 400 K)²)`, so flames cool much faster than smoke. A unit of
    fuel burns for `1 / burn_rate` seconds. Gas in a sealed space cannot expand.

    **Emitters** keep the gas inside them at their `smoke`, `heat` and `fuel`. One with a `burst` and no `rate` or
    `pool` gives a puff at each burst. An `EventEmitter` gives a puff of its `radius` at each event. A mesh emits from
    its surface, and a point or a surface is about a cell and a half thick. An emitter's time grows with its whole size,
    so one that covers 30 times the grid is refused. Its `rate`, `lifetime` and `color` concern only particles, as do
    the system's `read`, `count` and rules.

    **Forces and colliders.** A `Gravity` with a region acts as a fan. A `CustomForce` may read the cell's
    `particle.smoke` and `particle.temperature`. The gas slips along walls, whatever their `friction`.

    **Accuracy.** With `vorticity=0`, a Taylor-Green vortex of 1 m/s that repeats every metre decays as theory says,
    with a numerical viscosity added to the one that is set. At steps of 1/60 s, that is about 0.0002 m²/s with 32 cells
    a metre, and 0.00003 with 64.
    """

    spacing: Annotated[float, Meta(ge=1e-6, le=1e6)] = setting(doc="The side of a cell, in metres.", live=False)
    bounds: Bounds = setting(doc="The low and the high corner of its grid, in metres.", span=(-10, 10), live=False)
    closed: Annotated[Converted[tuple[str, ...]], Convert(_as_sides)] = setting(
        default=("-z",),
        doc='The sides that are walls, out of "-x", "+x", "-y", "+y", "-z" and "+z". The rest are open.',
    )
    buoyancy: float = setting(default=1.0, doc="Multiplies the lift of hot gas.", span=(0, 5))
    weight: float = setting(default=0.0, doc="Of a unit of smoke, as a share of the air's.", span=(0, 1))
    vorticity: NonNegative = setting(default=0.6, doc="How strongly small eddies are kept spinning.", span=(0, 5))
    turbulence: NonNegative = setting(default=1.0, doc="How strongly hot gas is stirred at random.", span=(0, 5))
    patchiness: Fraction = setting(
        default=0.7, doc="The share by which emitters fall short of their levels, in drifting patches.", span=(0, 1)
    )
    viscosity: NonNegative = setting(default=0.0, doc="Kinematic, in m²/s.", span=(0, 0.01))
    dissipation: NonNegative = setting(default=0.1, doc="How quickly smoke fades, in 1/s.", span=(0, 5))
    cooling: NonNegative = setting(default=0.6, doc="How quickly heat fades, in 1/s.", span=(0, 10))
    burn_rate: NonNegative = setting(
        default=1.5, doc="The fuel that burns in a second. Less gives taller flames.", span=(0.1, 10)
    )
    ignition_temperature: Kelvins = setting(
        default=500.0, doc="Fuel burns where it is this hot, in kelvins.", span=(293, 1500)
    )
    flame_temperature: Kelvins = setting(default=1900.0, doc="Of the hottest flame, in kelvins.", span=(1000, 3500))
    flame_speed: NonNegative = setting(
        default=2.0, doc="How fast a flame runs through cold fuel, in m/s.", span=(0, 20)
    )
    soot: NonNegative = setting(default=0.3, doc="The smoke that a unit of fuel leaves.", span=(0, 5))
    expansion: Annotated[float, Meta(ge=0, le=1000)] = setting(
        default=0.5, doc="The volumes of gas that a unit of fuel adds as it burns. About 10 explodes.", span=(0, 30)
    )
    particle_drag: Positive = setting(
        default=20.0, doc="How quickly the system's particles take the gas's velocity, in 1/s.", span=(0.1, 100)
    )
    cfl: Annotated[float, Meta(ge=0.1, le=100)] = setting(
        default=4.0, doc="The most cells that the gas crosses in a step. Less is more exact.", span=(1, 10)
    )
    max_substeps: Annotated[int, Meta(ge=1, le=10**6)] = setting(
        default=4, doc="In `max_step`. With fewer than `cfl` asks for it is still stable.", span=(1, 16)
    )
    color: Color = setting(default=(0.8, 0.8, 0.8), doc="The colour of its smoke. Less alpha makes it thinner.")

    module: ClassVar[KernelModule | None] = _MODULE
    solver: ClassVar[type[Solver]] = GasSolver
    attributes: ClassVar[tuple[Attribute, ...]] = (
        Attribute("smoke", float32, "The density of the smoke round it.", stored=False),
        Attribute("temperature", float32, "That of the gas round it, in kelvins.", stored=False),
    )
    resolution_setting: ClassVar[str | None] = "spacing"
    has_volume: ClassVar[bool] = True
    cost_exponent: ClassVar[float] = 1.2  # a finer gas takes more steps
    _modules_among_colliders: ClassVar[tuple[EngineModule, ...]] = (SOLIDS,)

    @property
    def tank(self) -> Bounds:
        return self.bounds

    @property
    def _smoke_color(self) -> Color:
        return self.color

    def check(self) -> None:
        if (side := np.subtract(self.bounds[1], self.bounds[0]).min()) < 0.999 * self.spacing:
            raise ArgumentError(f"Gas.bounds: a side of {side:g} m is less than the spacing of {self.spacing:g}")
        if self.flame_temperature < self.ignition_temperature:
            raise ArgumentError("Gas.flame_temperature: it is below ignition_temperature, so a flame would go out")

    def _automatic_values(self, record: Record) -> dict[str, float]:
        if not isinstance(record, Emitter):
            return {}
        smoke, heat, _ = levels_of(record, self)
        return {"smoke": smoke, "heat": heat}

    def _step_modules(self) -> tuple[EngineModule, ...]:
        return super()._step_modules()[0], _TRACERS, _FORCES, _SOURCES

    def _needs(self) -> Set[str]:
        return {"kills"}
