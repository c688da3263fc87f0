"""The working buffers of a gas, and the kernels that step its grid."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarion.fields.grid import tile_defines
from clarion.fields.pressure import PressureSolver
from clarion.particles._codegen import programs
from clarion.particles._forces.forces import EARTH_GRAVITY
from clarion.particles._solvers.solids.solids import Solids
from clarion.particles.volumes.grid import AMBIENT_TEMPERATURE, GasGrid
from clarion.types import float4

if TYPE_CHECKING:
    from clarion import Buffer, Context, Launch
    from clarion.particles._core.run import Run
    from clarion.particles._core.solver import Step
    from clarion.particles._solvers.gas.model import Gas

_TOLERANCE = 1e-3  # of the pressure's residual, relative to the divergence
_CONFINEMENT = 0.2  # at a `vorticity` of 1
_STIRRING = 0.4  # at a `turbulence` of 1
_EDDIES_ACROSS, _SMALLEST_EDDY = 8, 6  # the widest that are stirred: across the grid, and in cells
_MOST_DIFFUSION = 1 / 8  # in one pass; at a sixth, the finest ripple would never fade
_BRICK = 16, 8, 4  # the cells of a GPU's work-group
_WALL_FIELDS = "open", "wall_velocity", "wall_flags", "clearance", "wall_links"


def viscous_passes(model: Gas, dt: float) -> int:
    """Returns an even number, so that the velocity ends in the buffer in which it began."""
    return 2 * math.ceil(model.viscosity * dt / model.spacing**2 / (2 * _MOST_DIFFUSION))


class GasFields:
    """What a step leaves for the next is the shared grid, `carried`, `pressure` and `wall_memory`."""

    bytes_per_cell = GasGrid.bytes_per_cell + 3 * 16 + 2 * 4 + PressureSolver.bytes_per_cell

    def __init__(self, ctx: Context, gas: GasGrid) -> None:
        self._context, self.gas, cells = ctx, gas, gas.grid.cells
        self.solver = PressureSolver(ctx, gas.grid, is_dense=True)
        self.carried, self._moved_fields, self._moved_velocity = (ctx.zeros(cells, float4) for _ in range(3))
        self.pressure, self._inflow = (ctx.zeros(cells, "f4") for _ in range(2))
        self.top_speed = ctx.zeros(1, "u4")
        self.solids: Solids | None = None
        self.wall_memory: Buffer | None = None
        """What each cell knew of its nearest wall in the last step; see uncovering.cl."""
        self._every_tile = ctx.empty(gas.grid.tiles, "u4")
        self._every_tile.fill(1)
        self._bound_for: object = None  # what the launches were bound to
        self._built_for: object = None  # and what the pressure's matrix was built from

    @property
    def nbytes(self) -> int:
        parts = self.carried, self._moved_fields, self._moved_velocity, self.pressure, self._inflow, self.wall_memory
        return sum(each.nbytes for each in (*parts, self.gas, self.solver, self.solids) if each is not None)

    def follow_walls(self, step: Step, run: Run) -> None:
        """Puts the colliders on the grid, and builds the pressure's matrix again if they or the sides have changed."""
        gas, have_moved = self.gas, False
        if not run.setup.colliders:
            self.solids = self.wall_memory = gas.wall_links = None
        else:
            self.solids = self.solids or Solids(self._context, gas.grid, has_capacity=False)
            if self.wall_memory is None:
                self.wall_memory = self._context.zeros(gas.grid.cells, "u4")
            gas.wall_links = self.solids.wall_links
            # The solids' own tank lies a cell beyond the bounds, so that the gas's sides may be open.
            low, high = gas.bounds
            tank = tuple(each - gas.grid.cell for each in low), tuple(each + gas.grid.cell for each in high)
            have_moved = self.solids.update(step, run, tank)
        if self._bound_for != (gas.layout, self.solids):
            self._bind()
        if have_moved:
            self._find_uncovered(step.dt)
            self._refill_uncovered()
        if have_moved or self._built_for != (gas.closed, self.solids):
            self._build_matrix()
            self.solver.prepare(self._every_tile)
            self._built_for = gas.closed, self.solids

    def advect_and_react(self, model: Gas, gravity: Sequence[float], dt: float, key: int) -> None:
        """`key` chooses the step's random numbers."""
        self._advect(dt)
        passes = viscous_passes(model, dt)
        for _ in range(passes // 2):
            share = model.viscosity * dt / model.spacing**2 / passes
            self._diffuse(self._moved_velocity, self.carried, share)
            self._diffuse(self.carried, self._moved_velocity, share)
        if model.vorticity:
            self._measure_curl()
        eddy = max(sorted(self.gas.shape)[1] / _EDDIES_ACROSS, _SMALLEST_EDDY)
        kick = _STIRRING * model.turbulence * EARTH_GRAVITY**0.75 * (eddy * model.spacing) ** 0.25 * math.sqrt(dt)
        self._react(_reaction(model, gravity, dt), (kick, 1 / eddy), key, model.flame_speed * dt / model.spacing)

    def project(self) -> None:
        self._to_faces()
        self.solver.solve(self._inflow, self.pressure, _TOLERANCE)
        self._to_centres()

    def _bind(self) -> None:
        """Buffers are reused: `carried` holds the curl for a while, and `_moved_fields` the faces' velocities."""
        gas, solids, ctx = self.gas, self.solids, self._context
        defines = tile_defines(ctx.device) | {"HAS_WALLS": int(solids is not None), "BRICK": f"(int3){_BRICK}"}
        program = programs.shared(ctx, Path(__file__).with_name("grid_step.cl"), defines, programs.FLUSH_DENORMALS)
        walls = {name: solids and getattr(solids, name) for name in _WALL_FIELDS}
        group = tile_defines(ctx.device)["CELL_GROUP"]
        brick = (gas.shape[0], 8, 8) if group == 1 else _BRICK
        groups = math.prod(-(-cells // side) for cells, side in zip(gas.shape, brick, strict=True))

        def bound(name: str, **arguments: Any) -> Launch:
            return program[name].over(groups * group, group).bind(layout=gas.layout, **walls, **arguments)

        state = {"fields": gas.fields, "velocity": gas.velocity, "active": gas.active}
        moved = {"moved_fields": self._moved_fields, "moved_velocity": self._moved_velocity}
        faces = {"velocity": gas.velocity, "faces": self._moved_fields}
        self._advect = bound("advect", **state, **moved, carried=self.carried)
        self._diffuse = bound("diffuse")
        self._measure_curl = bound("measure_curl", velocity=self._moved_velocity, curl=self.carried)
        self._react = bound("react", **state, **moved, curl=self.carried, deposits=gas.deposits, swelling=self._inflow)
        self._build_matrix = bound("build_matrix", couplings=self.solver.couplings, diagonal=self.solver.diagonal)
        self._to_faces = bound("to_faces", **faces, inflow=self._inflow, deposits=gas.deposits)
        self._to_centres = bound(
            "to_centres", **faces, pressure=self.pressure, carried=self.carried, top_speed=self.top_speed
        )
        if solids:
            nearest = {"cell_walls": solids.cell_walls, "wall_offsets": solids.wall_offsets}
            self._find_uncovered = bound("find_uncovered", **nearest, memory=self.wall_memory, ways=self._inflow)
            self._refill_uncovered = bound("refill_uncovered", ways=self._inflow, fields=gas.fields)
        self._bound_for = gas.layout, solids


def _reaction(model: Gas, gravity: Sequence[float], dt: float) -> tuple[float, ...]:
    """Returns the struct `Reaction` of reaction.cl."""
    burnt = model.burn_rate * dt
    swelling = model.expansion * burnt
    return (
        *(part * dt for part in gravity), model.buoyancy, model.weight,
        _CONFINEMENT * model.vorticity * dt / model.spacing,
        math.exp(-model.dissipation * dt), math.exp(-model.cooling * dt),
        math.exp(-swelling), -math.expm1(-swelling) / model.expansion if swelling else burnt,
        model.ignition_temperature - AMBIENT_TEMPERATURE, model.flame_temperature - AMBIENT_TEMPERATURE,
        model.soot, model.expansion, 1 / dt, burnt,
    )  # fmt: skip
