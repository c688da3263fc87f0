"""A system's colliders and rigid bodies, in the form that the substeps read. walls.cl has the method."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from clarion.fields.grid import Grid
from clarion.particles._bodies.contacts import MOST_BODIES
from clarion.particles._solvers.mpm.substeps import grid_program
from clarion.particles._solvers.solids.solids import Solids
from clarion.types import float8, uint2

if TYPE_CHECKING:
    from clarion import Context
    from clarion.particles._core.run import Run
    from clarion.particles._core.solver import Step
    from clarion.particles._solvers.mpm.model import Continuum

_MOST_COLLIDERS = 64  # as in _core/setup.py
_WALL_BYTES = 128  # of a MovingWall in walls.cl


class GridColliders:
    bytes_per_cell = Solids.bytes_per_cell + 8

    def __init__(self, ctx: Context, grid: Grid) -> None:
        self._context, self._grid, self.solids = ctx, grid, Solids(ctx, grid, has_capacity=False)
        self._sides, self._walls = ctx.empty(grid.cells, uint2), ctx.empty(_MOST_COLLIDERS * _WALL_BYTES, "u1")
        self._starts, self._impulses = ctx.empty(MOST_BODIES, float8), ctx.zeros(16 * MOST_BODIES, "u4")
        self.arguments = self.solids.wall_offsets, self.solids.cell_walls, self._sides, self._walls, self._impulses
        """The buffers of a kernel's WALL_PARAMETERS."""
        self.move_bodies: Callable[[float, int], object] | None = None
        """If there are rigid bodies, it answers the nodes. It is given the resting speed, and the next substep."""

    @property
    def nbytes(self) -> int:
        own = self._sides, self._walls, self._starts, self._impulses
        return self.solids.nbytes + sum(each.nbytes for each in own)

    def begin(self, step: Step, run: Run, model: Continuum, substeps: int) -> None:
        ctx, grid, solids, bodies = self._context, self._grid, self.solids, run.bodies
        if solids.update(step, run):
            fields = solids.wall_offsets, solids.cell_walls, solids.wall_links, solids.wall_flags
            grid.over_tiles(grid_program(ctx, "sides.cl").find_sides)(grid.layout, solids.dirty, *fields, self._sides)
        describe = step.program.describe_walls.covering(len(run.setup.colliders), 64)
        describe(*step.arguments, grid.layout, 1 / substeps, model.wall_friction, self._walls)
        self.move_bodies = None
        if not bodies.own:
            return
        bodies.begin(step.dt)
        bodies.forecast()
        starts = np.zeros((len(bodies.own), 2, 4), "f4")
        starts[:, :, :3] = bodies.starting_motions()
        starts[:, 0, 3] = [run.setup.colliders.index(body.record) for body in bodies.own]
        self._starts.write_bytes_async(starts.tobytes())
        self.move_bodies = partial(
            grid_program(ctx, "bodies.cl").move_bodies.covering(len(starts), 64).without_event(), grid.layout,
            step.dt / substeps, model.density * model.spacing**3, len(starts), bodies.buffer, self._starts,
            self._impulses, self._walls, substeps,
        )  # fmt: skip
        self.move_bodies(0, 0)
