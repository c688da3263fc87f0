"""Queues the kernels of system.cl and solver.cl."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clarion.fields.grid import tile_defines
from clarion.particles._codegen import programs

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.fields.pressure.budget import IterationBudget
    from clarion.particles._emitters.emitters import HoseEmitter
    from clarion.particles._solvers.liquid.fields import LiquidFields
    from clarion.particles._solvers.liquid.grip import WallGrips
    from clarion.particles.placement import Sweep

_HERE = Path(__file__).parent
_LEAST_RATE = 0.25  # per second; with less, momentum spreads under half a cell in a second
_THICK = 0.1  # a step's diffusion number, from which it smooths away all detail within a cell
_MOST_DIFFUSION = 1e6  # beyond this the liquid is as good as solid, and float32 loses its mass
_TOLERANCE = 0.02  # of the viscous force
_SUMS = 7


def diffusion_rate(kinematic_viscosity: float, cell: float) -> float:
    """Returns the viscosity over a cell's area, or 0 if that is negligible."""
    rate = kinematic_viscosity / cell**2
    return rate if rate > _LEAST_RATE * 1.0001 else 0.0


class Viscosity:
    """A step calls `weigh` while the faces' weights are still there, and `solve` on the projected velocity."""

    bytes_per_cell = 4 * (8 * 3 + 2)

    def __init__(
        self, ctx: Context, fields: LiquidFields, grips: WallGrips, budget: IterationBudget, compression: Buffer
    ) -> None:
        self._grid = grid = fields.grid
        faces = [ctx.zeros(3 * grid.cells, "f4") for _ in range(8)]
        stretch, shear, self.inertia, self.spare, change, residual, direction, product = faces
        """`inertia` is positive on the faces that hold liquid. `spare` is free until `solve`."""
        row, group, groups = (8, 1, 31) if ctx.device.prefers_long_loops else (4, min(ctx.device.max_group, 128), 1021)
        groups = min(groups, grid.tiles)
        bulk, sums, self._scalars = (ctx.zeros(count, "f4") for count in (grid.cells, _SUMS * groups, 4))
        self.nbytes = sum(each.nbytes for each in (*faces, bulk, compression, sums, self._scalars))
        self._budget = budget
        self._diffusion = 0.0

        defines, solids = tile_defines(ctx.device), fields.solids
        system = programs.shared(ctx, _HERE / "system.cl", defines, programs.FLUSH_DENORMALS)
        common = {"layout": grid.layout, "active": fields.active}
        cells = {"fraction": fields.fraction, "open": solids.open}
        drags = {"fills": direction, "drags": product, "pulls": residual}  # where `begin` looks for them
        self._weigh_faces = grid.over_tiles(system.weigh_faces).bind(
            **common, **cells | grips.arguments(), **drags, weight=fields.weight, capacity=solids.capacity,
            masses=self.inertia,
        )  # fmt: skip
        self._weigh_strains = grid.over_tiles(system.weigh_strains).bind(
            **common, **cells, masses=self.inertia, fills=direction, stretch=stretch, shear=shear, bulk=bulk
        )
        self._hold = grid.over_tiles(system.hold_in_nozzle).bind(**common, **drags)
        self._apply = grid.over_tiles(system.apply_viscosity).bind(
            **common, **cells, change=change, velocity=fields.velocity, inflow=fields.inflow
        )
        self.keep_pressure = grid.over_tiles(system.keep_pressure).bind(
            **common, bulk=bulk, inflow=fields.inflow, compression=compression
        )
        """Takes the second projection's pressure, or None."""
        self._changes = fields.change

        tiling = defines | {"ROW": row, "GROUP": group}
        solver = programs.shared(ctx, _HERE / "solver.cl", tiling, programs.FLUSH_DENORMALS)
        matrix = grid.layout, fields.active, solids.open, stretch, shear, bulk, self.inertia, self.spare
        vectors = change, residual, direction, product, sums, self._scalars

        def stage(name: str, *arguments: object) -> Callable[[], object]:
            return partial(solver[name].over(groups * group, group).without_event(), *matrix, *vectors, *arguments)

        self._begin = stage("begin", fields.velocity, compression, _TOLERANCE)
        self._iteration = [stage("multiply"), stage("advance")]

    @property
    def freedom(self) -> float:
        """The share of the motion within a cell that outlasts this step."""
        return max(1 - self._diffusion / _THICK, 0.0)

    @property
    def is_thick(self) -> bool:
        """Whether this step changes the velocity so much that it must be projected again."""
        return self._diffusion >= _THICK

    def weigh(self, rate: float, dt: float) -> None:
        self._diffusion = min(rate * dt, _MOST_DIFFUSION)
        self._weigh_faces(self._diffusion / rate, self._diffusion)
        self._weigh_strains(self._diffusion)

    def hold_in_nozzle(self, hose: HoseEmitter, sweep: Sweep, dt: float) -> None:
        grid, stretch = self._grid, np.linalg.norm(sweep.start[:3, :3], axis=0)
        heading, place = sweep.start[:3, 2] / (stretch[2] or 1), sweep.start[:3, 3]
        velocity = hose.speed * heading + hose.velocity + hose.inherit * (sweep.end[:3, 3] - place) / dt
        mouth = *(place - grid.origin) / grid.cell, hose.radius * stretch[:2].max() / grid.cell
        self._hold(self._diffusion, mouth, (*heading, hose.speed * dt / grid.cell), tuple(velocity))

    def solve(self) -> None:
        """Changes the velocity, and leaves in the fields' `inflow` what that brings into each cell."""
        self._begin()
        # Liquid may appear at any time, and the budget would learn of it too late.
        least = min(round(18 * math.sqrt(self._diffusion)), 8 * max(self._grid.shape), self._budget.most)
        for launch in self._iteration * max(self._budget.next(), least):
            launch()
        self._budget.expect(self._scalars.read_async())
        self._apply(None if self.is_thick else self._changes)
