"""The settings of a liquid."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from clarion.fields.grid import Grid
from clarion.particles._codegen.module import EngineModule, KernelModule
from clarion.particles._core.model import Mode
from clarion.particles._core.solver import Solver
from clarion.particles._solvers.liquid.fields import LiquidFields
from clarion.particles._solvers.liquid.material import Material
from clarion.particles._solvers.liquid.solver import LiquidSolver
from clarion.particles._solvers.neighbours.gridded import GriddedModel
from clarion.particles._solvers.neighbours.model import BOX_FIELDS
from clarion.particles._solvers.neighbours.pouring import LAYERS
from clarion.particles._solvers.room import Needs
from clarion.particles._solvers.solids.solids import SOLIDS
from clarion.records import Fraction, NonNegative, setting
from clarion.types import float32

_HERE = Path(__file__).parent
_PARTICLE_BYTES = 104
_MODULE = EngineModule(
    _HERE / "attributes.cl",
    "Liquid",
    parameters=BOX_FIELDS | dict.fromkeys(("spacing", "density"), float32),
    uniforms={"layout": float32[8], "pascals": float32},
    buffers={"fraction": float32, "pressure": float32, "grips": float32},
    hooks={"describe": "describe_liquid"},
)
_THREADS = EngineModule(_HERE / "viscosity/births.cl", hooks={"place_in_layer": "scatter_layer_site"})
_KERNELS = EngineModule(_HERE / "particles.cl", registers=None)


class Liquid(GriddedModel, kind="liquid"):
    """An incompressible liquid in a tank, by APIC on a grid. Its defaults are those of water."""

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
    default_mode: ClassVar[Mode] = "surface"
    cost_exponent: ClassVar[float] = 1.2  # a finer liquid takes more steps, but a coarse one takes one a frame
    bytes_per_particle: ClassVar[int] = 240
    _gives_whitewater: ClassVar[bool] = True

    def default_appearance(self) -> dict[str, Any]:
        return {"colors": ("#1858c8", "#38a8f0", "#e8f8ff"), "color_by": "speed", "speed_range": (0, 4)}

    def _step_modules(self) -> tuple[EngineModule, ...]:
        return _KERNELS, SOLIDS, LAYERS, _THREADS

    def _needs_at(self, spacing: float) -> Needs:
        cell_bytes = LiquidFields.bytes_per_cell + Material.bytes_per_cell(self, spacing) + 4
        return Needs(Grid.covering(self.bounds, 2 * spacing), cell_bytes, 12, _PARTICLE_BYTES)
