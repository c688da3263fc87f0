"""Finds the pressure that surface tension puts on a liquid. tension.cl has the method."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from clarion.fields.grid import tile_defines
from clarion.particles._codegen import programs

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.particles._solvers.liquid.fields import LiquidFields
    from clarion.particles._solvers.liquid.model import Liquid

_MOST_BOND_NUMBER = 10.0  # of a cell; beyond it, gravity rules even the smallest ripple that the grid can hold


def has_surface_tension(model: Liquid, gravity: float) -> bool:
    return _MOST_BOND_NUMBER * model.surface_tension > model.density * gravity * (2 * model.spacing) ** 2


class SurfaceTension:
    bytes_per_cell = 4

    def __init__(self, ctx: Context, fields: LiquidFields) -> None:
        grid, solids = fields.grid, fields.solids
        self._pressure = ctx.zeros(grid.cells, "f4")
        self.nbytes = self._pressure.nbytes
        source = Path(__file__).with_name("tension.cl")
        program = programs.shared(ctx, source, tile_defines(ctx.device), programs.FLUSH_DENORMALS)
        self._find = grid.over_tiles(program.find_surface_pressure).bind(
            layout=grid.layout, active=fields.active, fraction=fields.fraction, capacity=solids.capacity,
            wall_flags=solids.wall_flags, wall_offsets=solids.wall_offsets, cell_walls=solids.cell_walls,
            surface_pressure=self._pressure,
        )  # fmt: skip

    def pressure(self, model: Liquid, dt: float) -> Buffer:
        """Returns a field in the units of the liquid's pressure, which holds in the cells beside the surface."""
        self._find(model.surface_tension * dt / (model.density * (2 * model.spacing) ** 2))
        return self._pressure
