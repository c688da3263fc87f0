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
    """An incompressible liquid in a tank, by APIC on a grid. Its defaults are those of water.

    `advance` divides each `max_step` to keep to `cfl`. A larger `cfl` is faster, and loses more energy. Births, rules
    and events happen in each of those steps. Particles that are too sparse to fill half a cell fly freely, as spray.
    `State.pressure` is in Pa. `State.density` is that of the particles round each one, so it is less at the surface.

    **Walls.** A still collider costs nothing after the first step, and a moving one costs only the cells near it. Empty
    cells take almost no time.

    - Liquid falls from ceilings unless it is sticky. At a `stickiness` of 0.5, water that touches a wall is slowed
      within a tenth of a second, and honey slips a little.
    - An open mesh has no inside, so a fill puts liquid in it too. It slows a thin sheet by a tenth, on a slope of 20
      degrees.
    - Water in a bowl stirs at about 1 cm/s, and a coarse one reaches 2 cm/s within a minute.
    - A wire thinner than a cell stops only the particles that hit it.
    - A drain that is flush with a wall empties the cells on it, so it acts as if it were a cell high.
    - A hose under the surface adds its volume, but makes only a weak jet.
    - After a sudden change, the pressure may miss its tolerance for a few steps. Liquid that is sealed in is compressed
      if more is forced in.

    **Viscosity** is left out while `viscosity <= density * spacing² / 1 s`, as the grid could not show it. For water,
    that is at spacings over 1 mm. Otherwise it takes 104 bytes a cell. Its iterations grow with the root of the
    viscosity, and as the spacing shrinks. If 3,000 are not enough, a `ClarionWarning` says so once, and the liquid
    flows too freely. A thick liquid ignores `flip`, and its parts join when they come within about a cell. When it is
    suddenly forced through a long pipe, it slips for the first few dozen steps.

    **Surface tension** is left out while `surface_tension <= 0.4 * density * g * spacing²`. For water, that is at
    spacings over 4.3 mm. Otherwise it takes 4 bytes a cell, and shorter steps. The surface meets walls at a right
    angle.

    **Rigid bodies** are part of the pressure solve (Batty, Bertails and Bridson 2007), so one that is a twentieth as
    dense as the liquid is stable. benchmarks/floating.py checks a floating sphere's period against theory.

    - The waterline is right to a fraction of a spacing, but a very light or thin body may ride a spacing too high.
    - A body feels the liquid a step after it meets it. Jets narrower than a cell do not push it.
    - A light body that lies flat on the floor takes a moment to come free.
    - Viscous drag is estimated from the flow one cell away, and is within about 30% of Stokes' law.
    """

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
