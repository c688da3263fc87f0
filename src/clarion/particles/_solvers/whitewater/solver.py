"""Runs whitewater: reads its liquid's grid once a step, and counts the births there."""

from __future__ import annotations

import math
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from clarion import algorithms
from clarion.fields.grid import Grid, tile_defines
from clarion.particles._codegen import programs
from clarion.particles._core.solver import Solver, Step
from clarion.particles._forces.forces import EARTH_GRAVITY, Gravity
from clarion.particles._storage.storage import LaterBirths
from clarion.particles.checkpoint import Tree, take
from clarion.records import NonNegative

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.particles._core.run import Run
    from clarion.particles._solvers.liquid.fields import LiquidFields
    from clarion.particles._solvers.liquid.solver import LiquidSolver
    from clarion.particles._solvers.whitewater.model import Whitewater

_LIFETIME = 2 * math.sqrt(EARTH_GRAVITY)  # in units of time
_BIRTHS = 0.65  # shares of the capacity, from a unit of area in a unit of time at the full potential
_ROUGHNESS = 2.4  # the dimension of that area: a finer grid finds more surface in the same splash
_DIAMETER = 2.0  # of a particle, in units of length over the root of the capacity
_WALL_FIELDS = "open", "wall_flags", "wall_offsets", "cell_walls"
_NO_GRID = Grid((0.0, 0.0, 0.0), 1.0, (0, 0, 0))


class _Units(NamedTuple):
    """The liquid's own scales. By Froude's similarity, whitewater looks alike at any size when measured in these."""

    length: float
    speed: float


class _Potentials:
    """The buffers and launches of potentials.cl, for one liquid's grid."""

    def __init__(self, ctx: Context, fields: LiquidFields) -> None:
        self.fields, grid = fields, fields.grid
        self.flow, self.births = ctx.zeros((grid.cells, 4), "f4"), ctx.zeros(grid.cells, "u4")
        program = programs.shared(ctx, Path(__file__).with_name("potentials.cl"), tile_defines(ctx.device))
        common = {"layout": grid.layout, "active": fields.active, "flow": self.flow}
        self.sample = grid.over_tiles(program.sample_flow).bind(
            **common, filled=ctx.zeros(grid.tiles, "u4"), fraction=fields.fraction, velocity=fields.velocity,
            open=fields.solids.open,
        )  # fmt: skip
        self.count = grid.over_tiles(program.count_births).bind(
            **common, wall_flags=fields.solids.wall_flags, births=self.births
        )


class WhitewaterSolver(Solver):
    """It keeps nothing of the grid between steps, as its liquid has always just stepped."""

    model: Whitewater

    def _attach(self, run: Run) -> None:
        self._run = weakref.proxy(run)
        self._potentials: _Potentials | None = None
        self._total = self.context.zeros(1, "u4")
        self._source_time = 0.0  # when it last took births
        self._lead = 0.0

    @property
    def nbytes(self) -> int:
        return self._potentials.flow.nbytes + self._potentials.births.nbytes if self._potentials else 0

    @property
    def _liquid(self) -> LiquidSolver | None:
        source = self.model.source
        return None if isinstance(source, str | None) else cast("LiquidSolver", source._run.solver)

    def longest_step(self) -> float:
        return self._liquid.longest_step() if self._liquid else self.model.max_step

    def uniforms(self) -> dict[str, Any]:
        liquid, (length, speed) = self._liquid, self._units()
        gravity = liquid._gravity() if liquid else (0.0, 0.0, 0.0)
        strength = math.hypot(*gravity) or 1.0
        has_own_gravity = any(isinstance(force, Gravity) for force in self._run.setup.forces)
        low, high = liquid.model.bounds if liquid else (_NO_GRID.origin, _NO_GRID.origin)
        return {
            "layout": (self._potentials.fields.grid if self._potentials else _NO_GRID).layout,
            "low": low,
            "high": high,
            "down": [each / strength for each in gravity],
            "gravity": (0.0, 0.0, 0.0) if has_own_gravity else gravity,
            "unit_length": length,
            "unit_speed": speed,
            "lifetime": self.model.lifetime or _LIFETIME * length / speed,
            "diameter": _DIAMETER * length / math.sqrt(self.capacity or 1),
            "lead": self._lead,
        }

    def buffers(self) -> dict[str, Buffer | None]:
        if (own := self._potentials) is None:
            return dict.fromkeys(("flow", "births", *_WALL_FIELDS)) | {"total": self._total}
        walls = {name: getattr(own.fields.solids, name) for name in _WALL_FIELDS}
        return {"flow": own.flow, "births": own.births, "total": self._total} | walls

    def state(self) -> Tree:
        return {"source_time": self._source_time}

    def restore(self, state: Tree) -> None:
        self._source_time = take(state, "source_time", NonNegative)

    def _plan(self, step: Step) -> None:
        if not step.dt or (liquid := self._liquid) is None:
            return
        if self._potentials is None or self._potentials.fields is not liquid.fields:  # a reset replaces them
            self._potentials = _Potentials(self.context, liquid.fields)
        own, grid, (length, speed), run = self._potentials, liquid.fields.grid, self._units(), self._run
        self._lead = max(step.dt - liquid._last_dt, 0.0)
        own.sample()
        # A liquid that is not being advanced makes none.
        seconds = step.dt if liquid._run.time != self._source_time else 0.0
        self._source_time = liquid._run.time
        area = (grid.cell / length) ** _ROUGHNESS
        most = _BIRTHS * self.model.amount * self.capacity * area * seconds * speed / length
        key = hash((run.seed, run.time)) % (2**32 - 5)
        own.count(most=min(most, 2**30 / grid.cells), unit_length=length, unit_speed=speed, key=key)
        algorithms.scan(own.births, own.births, inclusive=True)
        own.births.copy_to(self._total, offset=grid.cells - 1, size=1)
        step._later = LaterBirths(self._total, self.capacity)

    def _units(self) -> _Units:
        """The length is the side of a cube of all the liquid that there may be. With no gravity, Earth's is used."""
        if (liquid := self._liquid) is None:
            return _Units(1.0, math.sqrt(EARTH_GRAVITY))
        tank = math.prod(high - low for low, high in zip(*liquid.model.bounds, strict=True))
        length = math.cbrt(min(tank, (liquid.capacity or 1) * liquid.model.spacing**3))
        return _Units(length, math.sqrt((math.hypot(*liquid._gravity()) or EARTH_GRAVITY) * length))
