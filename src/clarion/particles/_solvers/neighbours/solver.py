"""Steps the particles of a fluid or a flock, which are sorted by cell and not kept by slot."""

from __future__ import annotations

import math
from collections import deque
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from clarion.errors import SimulationError
from clarion.geometry import NeighbourGrid
from clarion.particles._core.storage import Storage
from clarion.particles._solvers.neighbours.model import Fluid, Interacting
from clarion.particles._solvers.sph.time_step import CflControl
from clarion.particles.checkpoint import Tree, take
from clarion.records import Count, NonNegative, Positive

if TYPE_CHECKING:
    from clarion import Buffer, Kernel, Launch, Program, ReadEvent

_CALMING = 0.1  # seconds in which crowding at birth fades by a factor of e
_MOST_CROWDING = 64  # times the rest density, beyond which a fluid's particles do not see all their neighbours
_REPORT_EVERY = 16  # substeps, at least
_REPORT_LAG = 2  # fixed, so that a run does not depend on timing


class _SlotOrderedGrid(NeighbourGrid):
    _key_in_w = True  # births are appended in any order, but their slots are certain


def _longest_run(grid: NeighbourGrid) -> int:
    """The most fluid particles that are looked at in one row of cells. The grid's radius is two spacings."""
    radius, per_x, per_y, per_z = grid.layout[3:7]
    at_rest = (2 * radius + 2 / per_x) / (per_y * per_z) / (radius / 2) ** 3
    return min(math.ceil(_MOST_CROWDING * at_rest), 2**31)


class Crowd:
    def __init__(self, storage: Storage, model: Interacting) -> None:
        ctx, capacity = storage.context, storage.capacity
        self._storage, self._model = storage, model
        self._shape, self._revision = model._grid(), model._revision
        self._grid = _SlotOrderedGrid(ctx, capacity, *self._shape)
        self._longest_run = _longest_run(self._grid)
        self._on_cpu = storage.tiling.group == 1
        self._group = min(64 if self._on_cpu else 256, ctx.device.max_group)
        self._plane = capacity + 8  # a wide load may run past the last particle
        self._motions = ctx.zeros(4 * self._plane, "f4")
        self._planes = ctx.zeros(4 * self._plane, "f4") if self._on_cpu else None
        self.pace = CflControl(model) if isinstance(model, Fluid) else None
        self._state = ctx.empty((capacity or 1, 2), "f4") if self.pace else None
        self._fastest = ctx.zeros(1, "u4")
        self._reports: deque[tuple[ReadEvent, float]] = deque()
        self._unreported, self._overreach = 0, 0.0
        self._failure: str | None = None
        self._has_newborns = self._may_have_twins = False
        self._last_span = math.inf

    @property
    def nbytes(self) -> int:
        return self._grid.nbytes + sum(
            each.nbytes for each in (self._motions, self._planes, self._state) if each is not None
        )

    @property
    def stiffness(self) -> float:
        return self.pace.sound_speed**2 if self.pace else 0.0

    def state(self) -> Tree:
        """Speeds are squared, as the device reports them."""
        return {
            "reports": [(float(report.result().view("f4")[0]), overreach) for report, overreach in self._reports],
            "fastest": float(self._fastest.read().view("f4")[0]),
            "unreported": self._unreported,
            "overreach": self._overreach,
            "last_span": self._last_span,
            "has_newborns": self._has_newborns,
            "pace": self.pace.state() if self.pace else None,
        }

    def restore(self, state: Tree) -> None:
        for squared, overreach in take(state, "reports", list[tuple[NonNegative, NonNegative]]):
            self._fastest.write(np.array([squared], "f4").view("u4"))
            self._reports.append((self._fastest.read_async(), overreach))
        self._fastest.write(np.array([take(state, "fastest", NonNegative)], "f4").view("u4"))
        self._unreported, self._overreach = take(state, "unreported", Count), take(state, "overreach", NonNegative)
        self._last_span, self._has_newborns = take(state, "last_span", Positive), take(state, "has_newborns", bool)
        self._may_have_twins = self._has_newborns
        if self.pace:
            self.pace.restore(state["pace"])

    def cull(self, program: Program) -> None:
        """Drops the particles whose slots have been freed, which must happen before births take those slots."""
        if self._storage.may_have_deaths:
            self._over_tiles(program.cull)(*self._storage.arrays.values())

    def make_room(self, program: Program, *, spaced: bool = False) -> None:
        """Lets births be appended. Those that are `spaced` evenly save the search for twins."""
        self.cull(program)
        size, arguments = self._sort()
        program.gather_motions.over(size, self._group)(*arguments, self._state)
        self._over_tiles(program.close_gaps)(*arguments, self._state)
        self._has_newborns = True
        self._may_have_twins |= not spaced

    def substeps(self, dt: float) -> int:
        return self.pace.substeps(dt) if self.pace else 1

    def run(self, program: Program, parameters: Buffer, meshes: list[Buffer | None], dt: float, substeps: int) -> None:
        storage, group, span = self._storage, self._group, dt / substeps
        books = storage.free_counts, self._fastest, *meshes
        if self.pace and self._may_have_twins:
            size, arguments = self._sort()
            program.spread_newborns.over(size, group)(*arguments, parameters, *meshes)
        for index in range(substeps):
            size, arguments = self._sort()
            timing = span, index / substeps, (index + 1) / substeps, math.exp(-span / _CALMING)
            if self._on_cpu or not self.pace:
                program.gather_motions.over(size, group)(*arguments, None)
            if self.pace:
                after_births = self._has_newborns and index == 0
                damping = after_births, self.pace.bulk_viscosity(self._last_span)
                arguments = *arguments, parameters, timing, self._longest_run
                program.find_density.over(size, group)(*arguments, *damping, self._state, *meshes)
                self._last_span = span
                program.move_fluid.over(size, group)(*arguments, storage.reach, self._state, *books)
            else:
                program.move_flock.over(size, group)(*arguments, parameters, timing, storage.reach, *books)
        self._has_newborns = self._may_have_twins = False
        self._unreported += substeps
        if self.pace:
            self._overreach = max(self._overreach, span / self.pace.longest_substep())
        if self._unreported >= _REPORT_EVERY:
            self._reports.append((self._fastest.read_async(), self._overreach))
            self._fastest.fill(0)
            self._unreported, self._overreach = 0, 0.0
        if len(self._reports) > _REPORT_LAG:
            fastest = self._judge(*self._reports.popleft())
            if self.pace:
                self.pace.measure(fastest)

    def check(self) -> None:
        """Waits, and raises if the run has broken down. It leaves the reports for their turn."""
        self.raise_if_failed()
        for report in *self._reports, (self._fastest.read_async(), self._overreach):
            self._judge(*report)

    def raise_if_failed(self) -> None:
        if self._failure:
            error = SimulationError(self._failure)
            error.add_note("From Python, call advance() in place of step() for stable steps; reset() starts again.")
            raise error

    def _judge(self, report: ReadEvent, overreach: float) -> float:
        fastest = math.sqrt(report.result().view("f4")[0])
        if self.pace and overreach > 1.01 and not fastest < self.pace.sound_speed:
            longest = self.pace.longest_substep()
            self._failure = (
                f"the fluid has blown up, as its steps were longer than the stable {longest:.2g} s: "
                "raise max_substeps or spacing"
            )
        elif not fastest < 1e9:
            self._failure = (
                "a particle's velocity is no longer finite: look for a force that is huge or divides by zero, "
                "or lower the model's max_step"
            )
        self.raise_if_failed()
        return fastest

    def _over_tiles(self, kernel: Kernel) -> Launch:
        """Entries are padded to whole tiles, and those past the last in use are empty."""
        tile = self._storage.tiling.tile
        return kernel.over(self._storage.tiles_in_use * tile, min(self._group, tile))

    def _sort(self) -> tuple[int, tuple[Any, ...]]:
        """Gives the launch size, and the arguments that every kernel starts with."""
        storage, grid = self._storage, self._grid
        if self._model._revision != self._revision:
            if (shape := self._model._grid()) != self._shape:
                grid.configure(*shape)
                self._longest_run = _longest_run(grid)
            self._shape, self._revision = shape, self._model._revision
        grid.build(cast("Buffer", storage.arrays["entry_positions"]), storage.reach)
        sorted_arrays = grid.layout, grid.starts, grid.points, grid.order, self._planes, self._motions, self._plane
        return -(-storage.reach // self._group) * self._group, (*storage.arrays.values(), *sorted_arrays)
