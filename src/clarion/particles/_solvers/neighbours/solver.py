"""Steps particles that are sorted by cell. Births and ageing happen by slot once a step, and then come substeps."""

from __future__ import annotations

import math
import weakref
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from clarion.errors import SimulationError
from clarion.geometry import NeighbourGrid
from clarion.particles._core.solver import Solver, Step
from clarion.particles._solvers.neighbours.model import NeighbourModel
from clarion.particles._storage.adding import Rows
from clarion.particles.checkpoint import Tree, take
from clarion.records import Count, NonNegative, revision

if TYPE_CHECKING:
    from clarion import Buffer, Kernel, Launch, Program, ReadEvent
    from clarion.particles._core.run import Run

_RELAXATION = 0.1  # seconds in which compression at birth fades by a factor of e
_REPORT_LAG = 2  # reports left unread; it is fixed, so that a run does not depend on timing


# The kernels' `timing`: a substep's seconds, its two ends as fractions of the step, and the share of any compression at
# birth that outlasts it. It is a plain tuple, which a launch packs quickest.
Substep = tuple[float, float, float, float]


class NeighbourSolver(Solver):
    """A subclass moves the particles in `_move`. Its kernels report the greatest speed, which is read later."""

    model: NeighbourModel
    fuses_visitor: ClassVar[bool] = False
    _state_key: ClassVar[str | None] = None
    _report_every: ClassVar[int] = 16  # the fewest substeps between two reports of the greatest speed

    def _attach(self, run: Run) -> None:
        ctx, capacity = self.context, self.capacity
        self._run, self._storage = weakref.proxy(run), run.storage
        self._grid_shape, self._revision = self.model._grid(), revision(self.model)
        self._grid = self._new_grid()
        self._on_cpu = self._storage.tiling.group == 1
        self._group = min(64 if self._on_cpu else 256, ctx.device.max_group)
        self._plane = capacity + 8  # a wide load may run past the last particle
        self._motions = ctx.zeros(4 * self._plane, "f4")
        self._planes = ctx.zeros(4 * self._plane, "f4") if self._on_cpu else None
        self._fastest = ctx.zeros(1, "u4")
        self._reports: deque[tuple[ReadEvent, float]] = deque()
        self._unreported = 0
        self._overreach = 0.0  # the longest unreported substep, over the longest stable one
        self._failure: str | None = None
        self._has_newborns = False
        self._substeps = 1

    @property
    def nbytes(self) -> int:
        return self._grid.nbytes + self._motions.nbytes + (0 if self._planes is None else self._planes.nbytes)

    def step(self, step: Step) -> None:
        self._follow_settings()
        if self._run.pools or step._births or (step._later and step._later.most):
            self._make_room(step.program)
        else:
            self._cull(step.program)
        step.run()
        if not step.dt:
            return
        count, dt = self._substeps, step.dt / self._substeps
        relaxation = math.exp(-dt / _RELAXATION)
        self._move(step, ((dt, index / count, (index + 1) / count, relaxation) for index in range(count)))
        self._has_newborns = False
        self._report(count)

    def check(self) -> None:
        """Judges every report so far. They stay queued, so that a check does not change the run."""
        self._raise_if_failed()
        for report in *self._reports, (self._fastest.read_async(), self._overreach):
            self._judge(*report)

    def state(self) -> Tree:
        """The saved speeds are squared, as the device reports them. The file format fixes the keys' names."""
        reports = [(float(report.result().view("f4")[0]), overreach) for report, overreach in self._reports]
        return {
            "crowd": {
                "reports": reports,
                "fastest": float(self._fastest.read().view("f4")[0]),
                "unreported": self._unreported,
                "overreach": self._overreach,
                "has_newborns": self._has_newborns,
            }
        }

    def restore(self, state: Tree) -> None:
        state = state["crowd"]
        for squared, overreach in take(state, "reports", list[tuple[NonNegative, NonNegative]]):
            self._fastest.write(np.array([squared], "f4").view("u4"))
            self._reports.append((self._fastest.read_async(), overreach))
        self._fastest.write(np.array([take(state, "fastest", NonNegative)], "f4").view("u4"))
        self._unreported, self._overreach = take(state, "unreported", Count), take(state, "overreach", NonNegative)
        self._has_newborns = take(state, "has_newborns", bool)

    def _check_step(self) -> None:
        self._raise_if_failed()
        self._follow_settings()

    def _admit(self, rows: Rows) -> Rows:
        self._follow_settings()
        self._make_room(self._run.programs.get("step").program)
        return rows

    def _new_grid(self) -> NeighbourGrid:
        """Births are appended in any order, so the slots in w settle the order within a cell."""
        return NeighbourGrid(self.context, self.capacity, *self._grid_shape, order_by_w=True)

    def _move(self, step: Step, substeps: Iterable[Substep]) -> None:
        raise NotImplementedError

    def _measured(self, fastest: float) -> None:
        """Called with the greatest speed in each report, when that report leaves the queue."""

    def _why_unstable(self, fastest: float, overreach: float) -> str | None:
        if fastest < 1e9:
            return None
        return (
            "a particle's velocity is no longer finite: look for a force that is huge or divides by zero, "
            "or lower the model's max_step"
        )

    def _carried(self) -> tuple[Buffer | None, Buffer | None]:
        """Returns a per-entry array that must follow its particles when entries are compacted, and scratch for it."""
        return None, None

    def _cull(self, program: Program) -> None:
        """Drops the particles whose slots have been freed, which must happen before births take those slots."""
        if self._storage.may_have_deaths:
            self._over_tiles(program.cull)(*self._storage.arrays.values())

    def _make_room(self, program: Program) -> None:
        """Closes the gaps between entries, so that births can be appended."""
        self._cull(program)
        arguments = *self._storage.arrays.values(), *self._sort(), *self._carried()
        self._over_entries(program.gather_motions)(*arguments)
        self._over_tiles(program.close_gaps)(*arguments)
        self._has_newborns = True

    def _sort(self) -> tuple[Any, ...]:
        """Sorts the entries by cell, and returns the arguments for SORTED_PARAMETERS."""
        storage, grid = self._storage, self._grid
        grid.build(cast("Buffer", storage.arrays["entry_positions"]), storage.high_water)
        return grid.layout, grid.starts, grid.points, grid.order, self._planes, self._motions, self._plane

    def _follow_settings(self) -> None:
        if revision(self.model) != self._revision:
            if (shape := self.model._grid()) != self._grid_shape:
                self._grid.configure(*shape)
            self._grid_shape, self._revision = shape, revision(self.model)

    def _over_entries(self, kernel: Kernel) -> Launch:
        return kernel.covering(self._storage.high_water, self._group)

    def _over_tiles(self, kernel: Kernel) -> Launch:
        """Returns a launch over whole tiles of entries. Those past the last in use are empty."""
        tile = self._storage.tiling.tile
        return kernel.over(self._storage.tiles_in_use * tile, min(self._group, tile))

    def _report(self, substeps: int) -> None:
        self._unreported += substeps
        if self._unreported >= self._report_every:
            self._reports.append((self._fastest.read_async(), self._overreach))
            self._fastest.fill(0)
            self._unreported, self._overreach = 0, 0.0
        if len(self._reports) > _REPORT_LAG:
            self._measured(self._judge(*self._reports.popleft()))

    def _judge(self, report: ReadEvent, overreach: float) -> float:
        fastest = math.sqrt(report.result().view("f4")[0])
        self._failure = self._failure or self._why_unstable(fastest, overreach)
        self._raise_if_failed()
        return fastest

    def _raise_if_failed(self) -> None:
        if self._failure:
            error = SimulationError(self._failure)
            error.add_note("From Python, call advance() in place of step() for stable steps; reset() starts again.")
            raise error
