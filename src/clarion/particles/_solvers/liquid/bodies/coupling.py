"""Puts a system's rigid bodies into its liquid's pressure solve. coupling.cl has the method."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from clarion.fields.grid import TILE_SIDE, tile_defines
from clarion.particles._bodies.contacts import MOST_BODIES
from clarion.particles._codegen import programs
from clarion.types import float4, float8

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.particles._core.run import Run
    from clarion.particles._solvers.liquid.fields import LiquidFields

_WALL_REACH = 3  # cells from a body to the last face that can be its own


class BodyCoupling:
    """Its methods are called in their order here, once a step. Only `add_response` is called more often."""

    def __init__(self, ctx: Context, fields: LiquidFields) -> None:
        self._context, self._fields, defines = ctx, fields, tile_defines(ctx.device)
        self._program = programs.shared(ctx, Path(__file__).with_name("coupling.cl"), defines, programs.FLUSH_DENORMALS)
        self._group = defines["CELL_GROUP"]
        self._spans, self._rim_rows = ctx.empty(32 * MOST_BODIES, "u1"), ctx.empty(MOST_BODIES, float8)
        self._skins = ctx.empty(32 * MOST_BODIES, "u1")
        self._make_room(1)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self._spans, self._rim_rows, self._areas, self._seals, self._sums))

    def begin(self, run: Run, dt: float, density: float) -> None:
        """Starts the bodies' step, once the solids' fields are up to date."""
        fields, grid, bodies = self._fields, self._fields.grid, run.bodies
        self._bodies = bodies
        bodies.begin(dt)
        ends = (np.array(bodies.bounds()) - grid.origin) / grid.cell + [[[-_WALL_REACH]], [[_WALL_REACH]]]
        first, last = (ends // TILE_SIDE).clip(0, np.array(grid.shape) // TILE_SIDE - 1).astype(int)
        sizes = last - first + 1
        counts, owners = sizes.prod(axis=1), [run.setup.colliders.index(body.record) for body in bodies.own]
        spans = np.column_stack([first, owners, sizes, counts.cumsum() - counts])
        self._spans.write_bytes_async(spans.astype("i4").tobytes())
        self._blocks, self._count, self._cell_mass = int(counts.sum()), len(owners), density * grid.cell**3
        if self._blocks > len(self._sums):
            self._make_room(self._blocks * 3 // 2)
        self._shared = grid.layout, fields.active, self._spans, self._count, bodies.buffer
        self._launch("shut_crevices", self._blocks, fields.solids.walls, fields.solids.capacity, fields.solids.open)()

    def forecast(self, grip: float) -> None:
        """Gives the walls the bodies' likely motion. `grip` is the dynamic viscosity times dt, or 0 if negligible."""
        fields, solids = self._fields, self._fields.solids
        if grip:
            liquid = fields.fraction, fields.velocity, solids.wall_offsets, solids.cell_walls
            self._launch("sum_shear", self._blocks, *liquid, fields.fall, self._sums)()
            self._launch("drag_bodies", self._count, self._sums, grip * fields.grid.cell)()
        self._bodies.forecast()
        self._set_walls = self._launch("set_wall_velocity", self._blocks, solids.walls, solids.wall_velocity)
        self._set_walls(1.0)

    def join_system(self) -> None:
        """Works out the bodies' part of the matrix, once the liquid's own is written."""
        fields, blocks = self._fields, self._blocks
        walls = fields.solids.open, fields.solids.walls, fields.solver.diagonal
        self._launch("measure_surfaces", blocks, *walls, self._areas, self._seals, self._sums, fields.fall)()
        rows = self._areas, self._seals, self._rim_rows, self._skins, self._sums
        self._launch("weigh_bodies", self._count, *rows, self._cell_mass, fields.fall)()
        self._launch("complete_system", blocks, *rows, fields.inflow, fields.solver.diagonal)()
        self._sum = self._launch("sum_pressure", blocks, *rows)
        self._respond = self._launch("add_response", blocks, *rows, self._cell_mass)
        self._push = self._launch("push_bodies", self._count, *rows, self._cell_mass)

    def add_response(self, vector: Buffer, product: Buffer) -> None:
        self._sum(vector)
        self._respond(product)

    def push(self) -> None:
        """Gives the bodies the solved pressure's impulse, and the walls their true motion."""
        self._sum(self._fields.pressure)
        self._push()
        self._bodies.solve()
        self._set_walls(0.0)

    def _launch(self, kernel: str, groups: int, *arguments: Any) -> Callable[..., object]:
        launch = self._program[kernel].over(groups * self._group, self._group).without_event()
        return partial(launch, *self._shared, *arguments)

    def _make_room(self, blocks: int) -> None:
        ctx = self._context
        self._areas = ctx.empty(blocks * TILE_SIDE**3, float4)
        self._seals, self._sums = ctx.empty(blocks, float8), ctx.empty(blocks, float8)
