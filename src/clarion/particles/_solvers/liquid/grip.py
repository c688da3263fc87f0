"""How firmly the tank and each collider hold a liquid that slides along them. grip.cl applies it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clarion.fields.grid import tile_defines
from clarion.particles._codegen import programs

if TYPE_CHECKING:
    from clarion import Context, Launch
    from clarion.particles._colliders.colliders import Collider
    from clarion.particles._solvers.liquid.fields import LiquidFields

_OWNERS = 256  # a byte names a wall: each collider, and last of all the tank
_STICKY_RATE = 500.0  # per second, at a stickiness of 1
_HALF_SLIP = 2.0  # the slip length in cells, at a stickiness of 0.5
_FREE_SLIP = 1e12
_HOLD_RATE = 4.0  # per second; with a lower rate the grid does not resolve the layer that a wall slows


class Grip(NamedTuple):
    rate: float  # the kinematic viscosity at the wall, over a cell's area
    slip: float  # Navier's slip length, in cells
    hold: float  # from 0 where particles slide along the wall, to 1 where they take its velocity

    @classmethod
    def of(cls, rate: float, stickiness: float | None, friction: float = 0.0) -> Grip:
        """`rate` is the liquid's own. A sticky wall makes even water viscous where they touch."""
        sticky = max(stickiness or 0.0, min(friction, 1.0))
        slip = min(_HALF_SLIP * (1 - sticky) / (sticky or 1e-30), _FREE_SLIP)
        added = _STICKY_RATE * sticky**4
        if stickiness is None:  # nothing slips, so the same drag takes a lower rate
            added, slip = added / (1 + 2 * slip), 0.0
        rate = max(rate, added)
        return cls(rate, slip, rate / (rate + _HOLD_RATE * (1 + 2 * slip)) / (1 + slip / _HALF_SLIP))


class WallGrips:
    def __init__(self, ctx: Context, fields: LiquidFields) -> None:
        self._context, self._fields = ctx, fields
        self.table = ctx.zeros(4 * _OWNERS, "f4")
        self.tank = Grip(0.0, 0.0, 0.0)
        self._settings: object = None
        self._is_felt = False
        self._launch: Launch | None = None

    def follow(self, rate: float, stickiness: float | None, colliders: Sequence[Collider]) -> None:
        frictions = [each.friction for each in colliders]
        if (rate, stickiness, frictions) == self._settings:
            return
        self._settings, self.tank = (rate, stickiness, frictions), Grip.of(rate, stickiness)
        rows = np.zeros((_OWNERS, 4), "f4")
        rows[:, :3] = self.tank
        for number, friction in enumerate(frictions):
            rows[number, :3] = Grip.of(rate, stickiness, friction)
        self.table.write_bytes_async(rows.tobytes())
        self._is_felt = bool(rows[:, 0].any())

    def arguments(self) -> dict[str, Any]:
        """Returns those for GRIP_PARAMETERS, but for `dt`."""
        solids = self._fields.solids
        return {
            "open": solids.open, "wall_velocity": solids.wall_velocity, "walls": solids.walls, "grips": self.table,
            "wall_offsets": solids.wall_offsets, "wall_flags": solids.wall_flags, "tank": solids.tank,
        }  # fmt: skip

    def apply(self, dt: float) -> None:
        """Slows a liquid that has no viscous solve. After the projection, so that it cannot stir a pool at rest."""
        if not self._is_felt:
            return
        if self._launch is None:
            ctx, fields = self._context, self._fields
            program = programs.shared(
                ctx, Path(__file__).with_name("grip.cl"), tile_defines(ctx.device), programs.FLUSH_DENORMALS
            )
            self._launch = fields.grid.over_tiles(program.grip_walls).bind(
                **self.arguments(), layout=fields.grid.layout, active=fields.active, fraction=fields.fraction,
                velocity=fields.velocity, changes=fields.change,
            )  # fmt: skip
        self._launch(dt)
