"""Queues the kernels of solver.cl."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from clarion.compute import Buffer, Context, Device, Program
from clarion.fields.grid import Grid
from clarion.fields.pressure.budget import IterationBudget
from clarion.fields.pressure.hierarchy import lay_out
from clarion.types import ushort4

_FINEST_TOLERANCE = 1e-6  # beyond this, float32 iterates on its own rounding
_ABREAST = 8  # tiles; see find_block in levels.cl
_PLAIN = ("presmooth", "restrict_residual"), ("prolong", "postsmooth")  # a level's kernels, going down and coming up
_FUSED = ("descend",), ("ascend",)

Extra: TypeAlias = Callable[[Buffer, Buffer], object]


class Tiling(NamedTuple):
    row: int  # cells that a work-item handles at once
    group: int
    most_groups: int
    coarsest_tiles: int  # a level of no more tiles than this is left to one work-group
    fused_tiles: int = 0  # and one of no more than this takes two launches a cycle, not four

    @classmethod
    def of(cls, device: Device) -> Tiling:
        if device.prefers_long_loops:
            return cls(8, 1, 64, 64)
        group, units = 256 if device.max_group >= 256 else 64, device.compute_units
        return cls(4, group, min(8 * units, 1024), 8, 64 * units)


class _Multigrid(NamedTuple):
    build: list[Callable[..., None]]
    cycle: list[Callable[..., None]]


def _program(ctx: Context, row: int, group: int, abreast: int) -> Program:
    defines = {"ROW": row, "GROUP": group, "ABREAST": abreast}
    return ctx.program(Path(__file__).with_name("solver.cl"), defines, options=["-cl-denorms-are-zero"], cache="auto")


class PressureSolver:
    """Solves A x = rhs, for a symmetric matrix that couples each cell to its six neighbours (McAdams 2010).

    The caller writes the matrix in the active tiles. `couplings` is a field of faces: the positive coefficient between
    a cell and its low neighbour, and 0 unless both are unknowns. `diagonal` is at least the sum of a cell's couplings,
    and 0 for a cell that is no unknown. An unknown's neighbours must lie in active tiles.

    In a pocket whose diagonals are just those sums, the right-hand side's mean is ignored.
    """

    bytes_per_cell = 41  # the matrix, four vectors, the pockets' labels and the coarse levels

    def __init__(self, ctx: Context, grid: Grid, *, is_dense: bool = False) -> None:
        """`is_dense` says that nearly every tile will be active, which lets a GPU read longer runs of memory."""
        tiling = Tiling.of(ctx.device)
        if is_dense:  # all of a level's tiles are then in use, so it takes longer to run
            tiling = tiling._replace(fused_tiles=tiling.fused_tiles // 16)
        levels, coarse_floats = lay_out(grid)
        last, tiles = len(levels) - 1, sum(level.tiles for level in levels)
        coarsest = next(depth for depth in range(1, last + 1) if levels[depth].tiles <= tiling.coarsest_tiles)
        groups = [min(level.tiles, tiling.most_groups) for level in levels]

        self.couplings = ctx.zeros(3 * grid.cells, "f4")
        self.diagonal, residual, preconditioned, self._product, self._direction = (
            ctx.zeros(grid.cells, "f4") for _ in range(5)
        )
        layouts, listed = ctx.buffer(np.array(levels, "i4").ravel()), ctx.zeros(tiles, ushort4)
        coarse, flags = ctx.zeros(coarse_floats, "f4"), ctx.zeros(tiles, "u4")
        sums, self._scalars = ctx.zeros(4 * groups[0], "f4"), ctx.zeros(8, "f4")
        labels, pockets = ctx.zeros(grid.cells, "i4"), ctx.zeros(1, "i4")
        matrix = self.couplings, self.diagonal, residual, preconditioned, self._product, coarse, layouts, listed
        common = *matrix, self._direction, sums, self._scalars
        self.nbytes: int = sum(buffer.nbytes for buffer in (*common, flags, labels, pockets))
        self._budget = IterationBudget()
        program = ctx.cached(_program, tiling.row, tiling.group, _ABREAST if is_dense and tiling.group > 1 else 1)

        def launch(name: str, count: int, *arguments: Any) -> Callable[..., None]:
            return partial(program[name].over(count * tiling.group, tiling.group).without_event(), *arguments)

        def stage(name: str, count: int, *arguments: Any) -> Callable[..., None]:
            return launch(name, count, *common, groups[0], *arguments)

        self._list_tiles = launch("list_tiles", 1, layouts, listed, flags, pockets, len(levels))
        pocket_passes = "link_cells", "join_cells", "measure_pockets"
        self._find_pockets = [launch(name, groups[0], *matrix, labels, pockets) for name in pocket_passes]
        self._begin = stage("begin", groups[0], pockets)
        self._balance_pockets = [stage(name, groups[0], labels, pockets) for name in ("sum_excess", "remove_excess")]

        def multigrid(minds_walls: bool) -> _Multigrid:
            build = [launch("coarsen_coarsest", 1, *matrix, flags, coarsest, last, int(minds_walls))]
            cycle = [stage("cycle_coarsest", 1, coarsest, last, int(minds_walls))]
            for depth in reversed(range(coarsest)):
                count, is_fused = groups[depth], levels[depth].tiles <= tiling.fused_tiles
                down, up = ([stage(name, count, depth) for name in names] for names in (_FUSED if is_fused else _PLAIN))
                coarsen = [launch("coarsen", count, *matrix, flags, depth)]
                if minds_walls:
                    coarsen += [launch(name, count, *matrix, depth) for name in ("find_walls", "coarsen_at_walls")]
                    down.append(stage("restrict_at_walls", count, depth, int(is_fused)))
                    up.insert(0, stage("prolong_at_walls", count, depth, int(is_fused)))
                build, cycle = coarsen + build, down + cycle + up
            return _Multigrid(build, cycle)

        self._multigrids = multigrid(False), multigrid(True)
        self._multigrid = self._multigrids[False]
        self._turn, self._multiply, self._measure_curvature, self._advance = (
            stage(name, groups[0]) for name in ("turn", "multiply", "measure_curvature", "advance")
        )
        self._report = stage("report", 1)

    @property
    def residual(self) -> float:
        """The latest known solve's residual, over its right-hand side."""
        return self._budget.latest.residual

    @property
    def iterations(self) -> int:
        """How many the latest known solve took."""
        return self._budget.latest.iterations

    @property
    def has_failed(self) -> bool:
        """Whether a solve fell short with the most iterations allowed, or was given values that are not finite."""
        return self._budget.has_failed

    def prepare(self, active: Buffer) -> None:
        """Builds the coarse levels from the matrix. `active` has a uint for each tile."""
        self._list_tiles(active)
        self._multigrid = self._multigrids[self._budget.minds_walls]
        for launch in self._multigrid.build + self._find_pockets:
            launch()

    def solve(
        self,
        rhs: Buffer,
        x: Buffer,
        tolerance: float = 1e-4,
        iterations: int | None = None,
        extra: Extra | None = None,
    ) -> None:
        """Improves `x` until the residual is `tolerance` times `rhs`, and zeroes the rest of the active tiles.

        It queues a few more iterations than recent solves needed, and those that are not needed do nothing. With
        `iterations` it takes that many from zero instead, and keeps no record.
        `extra(vector, product)` may queue kernels that add a symmetric, positive term to the product.
        """
        is_rough = iterations is not None
        self._begin(rhs, x, int(not is_rough), _FINEST_TOLERANCE if is_rough else max(tolerance, _FINEST_TOLERANCE))
        for launch in self._balance_pockets:
            launch()
        if not is_rough:
            self._step(x, extra, must_turn=False)
        for _ in range(self._budget.next() if iterations is None else iterations):
            for launch in self._multigrid.cycle:
                launch()
            if extra:
                self._turn()
            self._step(x, extra, must_turn=not extra)
        if not is_rough:
            self._report()
            self._budget.expect(self._scalars.read_async())

    def check(self) -> None:
        """Waits for the solves so far, and brings `residual`, `iterations` and `has_failed` up to date."""
        self._budget.check()

    def state(self) -> dict[str, Any]:
        """Returns what later solves depend on, apart from their arguments and the matrix."""
        return self._budget.state()

    def restore(self, state: dict[str, Any]) -> None:
        self._budget.restore(state)

    def _step(self, x: Buffer, extra: Extra | None, must_turn: bool) -> None:
        self._multiply(int(must_turn))
        if extra:
            extra(self._direction, self._product)
            self._measure_curvature()
        self._advance(int(must_turn), x)
