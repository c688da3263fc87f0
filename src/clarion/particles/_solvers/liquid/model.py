"""The settings of a liquid."""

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
from clarion.particles._solvers.liquid.solver import LiquidSolver
from clarion.particles._solvers.neighbours.model import BOX_FIELDS, NeighbourModel
from clarion.particles._solvers.neighbours.pouring import LAYERS
from clarion.particles._solvers.solids.solids import SOLIDS
from clarion.particles._storage.attributes import DENSITY, PRESSURE, Attribute
from clarion.records import Fraction, NonNegative, Positive, setting
from clarion.types import float32, ushort8

_HERE = Path(__file__).parent
_MODULE = EngineModule(
    _HERE / "attributes.cl",
    "Liquid",
    parameters=BOX_FIELDS | dict.fromkeys(("spacing", "density"), float32),
    uniforms={"layout": float32[8], "pascals": float32},
    buffers={"fraction": float32, "pressure": float32, "grips": float32},
    hooks={"describe": "describe_liquid"},
)
_AFFINE = EngineModule(_HERE / "affine.cl", arrays=(Array("affine", ushort8),), hooks={"on_birth": "clear_affine"})
_THREADS = EngineModule(_HERE / "viscosity/births.cl", hooks={"place_in_layer": "scatter_layer_site"})
_KERNELS = EngineModule(_HERE / "particles.cl", registers=None)


class Liquid(NeighbourModel, kind="liquid"):
    """An incompressible liquid in a tank, by APIC on a grid. Its defaults are those of water."""

    spacing: Annotated[float, Meta(ge=1e-6, le=1e6)] = setting(
        doc="Between particles at rest, in metres. A cell of the grid is two spacings wide.", live=False
    )
    bounds: Bounds = setting(doc="The low and the high corner of its tank, in metres.", span=(-10, 10), live=False)
    density: Positive = setting(default=1000.0, doc="In kg/m³.", span=(100, 5000))
    viscosity: NonNegative = setting(default=1e-3, doc="In Pa s; honey's is about 10.", span=(0, 100))
    surface_tension: NonNegative = setting(default=0.072, doc="In N/m.", span=(0, 20))
    stickiness: Fraction | None = setting(
        default=None,
        doc="At 0 even honey slides along walls, and at 1 even water clings. Unset, walls grip as its viscosity says.",
        span=(0, 1),
    )
    flip: Fraction = setting(
        default=0.9, doc="From 0 for smooth APIC, to 1 for FLIP, which is livelier and noisier.", span=(0, 1)
    )
    cfl: Annotated[float, Meta(ge=0.1, le=100)] = setting(
        default=2.5, doc="The most cells that a particle crosses in a step. Less is more exact.", span=(0.5, 8)
    )
    max_substeps: Annotated[int, Meta(ge=1, le=10**6)] = setting(
        default=64, doc="In `max_step`. With fewer than `cfl` asks for it is still stable.", span=(1, 100)
    )

    module: ClassVar[KernelModule | None] = _MODULE
    solver: ClassVar[type[Solver]] = LiquidSolver
    attributes: ClassVar[tuple[Attribute, ...]] = DENSITY, PRESSURE
    takes_fills: ClassVar[bool] = True
    default_mode: ClassVar[Mode] = "surface"
    _is_gridded: ClassVar[bool] = True
    resolution_setting: ClassVar[str | None] = "spacing"
    cost_exponent: ClassVar[float] = 1.2  # a finer liquid takes more steps, but a coarse one takes one a frame
    bytes_per_particle: ClassVar[int] = 240
    _moves_bodies: ClassVar[bool] = True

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
        return *super()._motion_modules(), _AFFINE

    def _step_modules(self) -> tuple[EngineModule, ...]:
        return _KERNELS, SOLIDS, LAYERS, _THREADS

    def _grid(self) -> tuple[float, Bounds, tuple[bool, bool, bool]]:
        if (side := np.subtract(self.bounds[1], self.bounds[0]).min()) < 1.999 * self.spacing:
            raise ArgumentError(
                f"Liquid.bounds: a side of {side:g} m is less than twice the spacing of {self.spacing:g}"
            )
        return 2 * self.spacing, self.bounds, (False, False, False)

    def _values(self) -> Values:
        return {**super()._values(), "spacing": self.spacing, "density": self.density}
