"""The particles' working copies and the grid's nodes, and the two kernels that take turns on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from clarion.fields.grid import Grid, tile_defines
from clarion.particles._codegen import programs
from clarion.particles._storage.tiling import Tiling
from clarion.types import float4, int4, uint2

if TYPE_CHECKING:
    from clarion import Buffer, Context, Program
    from clarion.geometry import Bounds, NeighbourGrid
    from clarion.particles._solvers.mpm.colliders import GridColliders
    from clarion.particles._solvers.mpm.model import Continuum

_PLANES = 28  # as in blocks.cl
_BLOCK_CELLS, _BLOCK_BYTES = 64, 48
_MOST_RESTING_SPEED = 0.01  # cells a substep
_GROUP, _REGISTERS = 128, 96  # for a GPU; they were tuned on an H100


class Contact(NamedTuple):
    """How a material meets walls and comes to rest."""

    stand_off: float  # cells that its particles keep from a wall
    touching: float  # see update.cl
    resting_substeps: float  # a particle at a surface stays put while it is slower than so many would make it fall
    disorder: float  # spacings by which a fill's particles may lie off their lattice


GRANULAR = Contact(0.22, 0.4, 1, 0.3)
# Whatever moves one particle of an elastic solid past the others leaves a dent, so that is left to the nodes.
ELASTIC = Contact(0.03, 0.15, 0, 0)


def grid_program(ctx: Context, name: str, registers: int | None = None, **defines: int) -> Program:
    """Builds one of the programs that need nothing of a system, so that all systems share it."""
    tiling = Tiling.choose(ctx.device, 0, light=False)
    macros = tile_defines(ctx.device) | {"LANES": tiling.lanes, "SERIAL_TILES": int(tiling.group == 1)} | defines
    return programs.shared(ctx, Path(__file__).with_name(name), macros, programs.FLUSH_DENORMALS, registers)


class Substeps:
    """Nothing in it outlasts a step. Between steps the sums are zero, and no block is touched."""

    bytes_per_node = 33
    bytes_per_particle = 4 * _PLANES + 8

    def __init__(self, ctx: Context, grid: Grid, tank: Bounds, capacity: int) -> None:
        self._context, self._grid, self._on_cpu = ctx, grid, tile_defines(ctx.device)["CELL_GROUP"] == 1
        self._tank = tuple((end - start) / grid.cell for end, start in zip(tank[1], grid.origin, strict=True))
        self._plane = (capacity // 32 | 1) * 32 + 64  # an odd multiple, so that planes do not share cache sets
        self._planes, self._places = ctx.empty(_PLANES * self._plane, "f4"), ctx.empty(capacity or 1, uint2)
        self._most_blocks = min(grid.cells // _BLOCK_CELLS, capacity or 1)
        self._blocks, self._counts = ctx.empty(_BLOCK_BYTES * self._most_blocks, "u1"), ctx.zeros(4, "u4")
        self._make_nodes(grid.cells)

    @property
    def nbytes(self) -> int:
        own = self._planes, self._places, self._blocks, self._counts, *self._nodes
        return sum(each.nbytes for each in own)

    def arrange(self, sort: NeighbourGrid, dt: float) -> tuple[Any, ...]:
        """Gives the sorted particles their places. Returns the start of the arguments for PLANE_PARAMETERS."""
        grid = self._grid
        self._counts.fill(0)
        arrange = grid_program(self._context, "arrange.cl").arrange_blocks.covering(grid.cells // _BLOCK_CELLS, 64)
        arrange(grid.layout, sort.starts, self._blocks, self._counts, self._places)
        return grid.layout, self._tank, dt, sort.starts, sort.points, self._places, self._planes, self._plane

    def run(
        self, model: Continuum, dt: float, count: int, particles: int, gravity: Sequence[float],
        colliders: GridColliders | None, fastest: Buffer, *, is_forced: bool,
    ) -> None:  # fmt: skip
        """Queues `count` substeps. If `is_forced`, the particles bring their own accelerations, gravity too."""
        ctx, grid, has_walls = self._context, self._grid, int(colliders is not None)
        if colliders and len(self._nodes[0]) == grid.cells:
            self._make_nodes(2 * grid.cells)
        contact = model._contact
        walls = *(colliders.arguments if colliders else (None,) * 5), 1 / count, model.wall_friction, contact.stand_off
        # The host does not know how many blocks there are, so each group takes as many as it must.
        if self._on_cpu:
            groups, group, node_group = 4 * ctx.device.compute_units, 1, 1
        else:
            groups = min(self._most_blocks, particles // 256 + 4 * ctx.device.compute_units)
            group, node_group = min(_GROUP, ctx.device.max_group), 64
        fall = tuple(part * dt * dt / grid.cell for part in gravity)
        resting_speed = min(contact.resting_substeps * math.hypot(*fall), _MOST_RESTING_SPEED)
        kernel = grid_program(ctx, "substep.cl", _REGISTERS, WALLS=has_walls).move_blocks
        move = partial(
            kernel.over(groups * group, group).without_event(), grid.layout, self._tank, resting_speed,
            (*model._constants(), 0, 0), dt, 4 * dt * dt / (model.density * grid.cell**2), int(is_forced),
            self._blocks, self._counts, self._planes, self._plane, *self._nodes, *walls, count,
        )  # fmt: skip
        kernel = grid_program(ctx, "update.cl", WALLS=has_walls).update_nodes
        update = partial(
            kernel.over(groups * node_group, node_group).without_event(), grid.layout, self._tank,
            (0, 0, 0) if is_forced else fall, contact.touching, self._counts, *self._nodes, fastest, *walls,
        )  # fmt: skip
        move_bodies = colliders and colliders.move_bodies
        move(0)
        for substep in range(count):
            update(substep)
            if move_bodies:
                move_bodies(resting_speed, substep + 1)
            move(substep + 1)

    def _make_nodes(self, count: int) -> None:
        ctx, blocks = self._context, count // _BLOCK_CELLS
        self._nodes = ctx.zeros(count, float4), ctx.zeros(count, int4), ctx.zeros(blocks, "u4"), ctx.empty(blocks, "u4")
