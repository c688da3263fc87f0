"""A liquid's grid on the device, and the kernels that work on it between the two passes over the particles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clarion.fields.grid import Grid, tile_defines
from clarion.fields.pressure import PressureSolver
from clarion.particles._codegen import programs
from clarion.particles._solvers.solids.solids import Solids

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.particles._solvers.liquid.bodies.coupling import BodyCoupling
    from clarion.particles._solvers.liquid.viscosity.solver import Viscosity

_HERE = Path(__file__).parent
_TOLERANCE = 1e-3  # of the pressure's residual, relative to the divergence
_VISCOUS_ITERATIONS = 3  # of the second projection
_CORRECTION_ITERATIONS = 2  # what they leave is corrected in the next step


class LiquidFields:
    """The fields are zero outside the active tiles. Only `pressure` is carried from one step to the next."""

    bytes_per_cell = 4 * (2 * 3 + 6) + PressureSolver.bytes_per_cell + Solids.bytes_per_cell

    def __init__(self, ctx: Context, grid: Grid) -> None:
        self.grid, self.solids, self.solver = grid, Solids(ctx, grid), PressureSolver(ctx, grid)
        self.velocity, self.weight = (ctx.zeros(3 * grid.cells, "f4") for _ in range(2))
        self.fraction, self.pressure, self.inflow, self._excess, self._potential = (
            ctx.zeros(grid.cells, "f4") for _ in range(5)
        )
        self._mass = ctx.zeros(grid.cells, "i4")
        self.wanted, self.active = (ctx.zeros(grid.tiles, "u4") for _ in range(2))
        self.top_speed = ctx.zeros(1, "u4")
        self.change = self.solver.couplings  # what the pressure has added to `velocity`, once the matrix is done with
        self.lean((0, 0, 0), 0, 0)
        on_cpu, taken = ctx.device.prefers_long_loops, ctx.zeros(8, "u4")
        self._parities = range(8 if on_cpu else 1)

        defines = tile_defines(ctx.device)
        to_grid = programs.shared(ctx, _HERE / "to_grid.cl", defines, programs.FLUSH_DENORMALS)
        projection = programs.shared(ctx, _HERE / "projection.cl", defines, programs.FLUSH_DENORMALS)
        solids = self.solids
        common = {"layout": grid.layout, "active": self.active}
        faces = {"velocity": self.velocity, "weight": self.weight}
        self._clear = grid.over_tiles(to_grid.clear_tiles).bind(
            **common, **faces, wanted=self.wanted, mass=self._mass, fraction=self.fraction, pressure=self.pressure,
            taken=taken,
        )  # fmt: skip
        sums = common | faces | {"mass": self._mass, "top_speed": self.top_speed, "wall_flags": solids.wall_flags}
        scatter = to_grid.scatter.over(ctx.device.compute_units, 1) if on_cpu else grid.over_tiles(to_grid.scatter)
        self._scatter = scatter.bind(**sums, taken=taken)
        cells = {"fraction": self.fraction, "open": solids.open}
        walls = {"capacity": solids.capacity, "cell_walls": solids.cell_walls}
        self._normalise = grid.over_tiles(to_grid.normalise).bind(
            **sums, **cells, **walls, wall_offsets=solids.wall_offsets
        )
        self._build = grid.over_tiles(projection.build_system).bind(
            **common, **cells, **faces, **walls, mass=self._mass, wall_velocity=solids.wall_velocity,
            wall_flags=solids.wall_flags, couplings=self.solver.couplings, diagonal=self.solver.diagonal,
            inflow=self.inflow, excess=self._excess, pressure=self.pressure, face_walls=solids.walls,
        )  # fmt: skip
        self._apply = grid.over_tiles(projection.apply_pressure).bind(
            **common, **cells, velocity=self.velocity, wall_flags=solids.wall_flags, potential=self._potential
        )

    @property
    def nbytes(self) -> int:
        cells = self.fraction, self.pressure, self.inflow, self._excess, self._potential, self._mass
        own = sum(each.nbytes for each in (self.velocity, self.weight, *cells, self.wanted, self.active))
        return own + self.solids.nbytes + self.solver.nbytes

    def lean(self, gravity: Sequence[float], dt: float, stickiness: float) -> None:
        """Tells the walls which way is up in this step."""
        strength = math.hypot(*gravity) or 1
        self._up = tuple(-part / strength for part in gravity)
        self._release = tuple(part * (1 - stickiness) for part in self._up)
        self.fall = tuple(part * dt for part in gravity)

    def gather(self, starts: Buffer, points: Buffer, motions: Buffer, affine: Buffer, visible: Buffer) -> None:
        """Fills `velocity`, `weight` and `fraction` from the sorted particles."""
        self._clear()
        for parity in self._parities:
            self._scatter(parity, starts, points, motions, affine, visible)
        self._normalise(self._up)

    def project(
        self,
        surface_pressure: Buffer | None = None,
        bodies: BodyCoupling | None = None,
        viscosity: Viscosity | None = None,
    ) -> None:
        """Takes the divergence out of `velocity`, and replaces `weight` by the density correction.

        Viscosity acts on the projected velocity. Before the pressure, it would drag on liquid that is not going to
        move. What it changes is then projected again, unless that is little.
        """
        self._build(surface_pressure, self._release, self.fall)
        if bodies:
            bodies.join_system()
        self.solver.prepare(self.active)
        self.solver.solve(self.inflow, self.pressure, _TOLERANCE, extra=bodies.add_response if bodies else None)
        if bodies:
            bodies.push()
        self.solver.solve(self._excess, self._potential, iterations=_CORRECTION_ITERATIONS)
        is_thick = viscosity is not None and viscosity.is_thick
        changes = viscosity.spare if viscosity and is_thick else self.change  # the matrix may be needed again
        self._apply(self.pressure, surface_pressure, self.weight, changes)
        if viscosity:
            viscosity.solve()
        if viscosity and is_thick:
            self.solver.solve(self.inflow, self._excess, iterations=_VISCOUS_ITERATIONS)
            self._apply(self._excess, None, viscosity.inertia, self.change)
        if viscosity:
            viscosity.keep_pressure(self._excess if is_thick else None)
