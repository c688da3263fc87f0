"""Runs a fluid: its CFL time step, and the two passes of each substep.

Each substep sorts the particles on a neighbour grid, sums their density, and moves them by pressure, viscosity and the
system's forces. A bulk viscosity, which leaves shear alone, damps the sound waves. Particles that are born at one point
with one velocity are first moved apart, into the ball that they would fill at rest, but never through a wall.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.particles._core.solver import Step
from clarion.particles._solvers.neighbours.pouring import PouringSolver
from clarion.particles._solvers.neighbours.solver import Substep
from clarion.particles._solvers.sph.time_step import CflControl
from clarion.particles._storage import adding
from clarion.particles.checkpoint import Tree, take
from clarion.records import Positive

if TYPE_CHECKING:
    from clarion import Buffer
    from clarion.particles._core.run import Run
    from clarion.particles._solvers.sph.model import Fluid

_MOST_COMPRESSION = 64  # times the rest density, beyond which particles do not see all their neighbours


class SphSolver(PouringSolver):
    model: Fluid

    def _attach(self, run: Run) -> None:
        super()._attach(run)
        self._cfl = CflControl(self.model)
        self._densities = self.context.empty((self.capacity or 1, 2), "f4")  # density and excess, in sorted order
        self._last_substep = math.inf

    @property
    def nbytes(self) -> int:
        return super().nbytes + self._densities.nbytes

    def uniforms(self) -> dict[str, Any]:
        return {"stiffness": self._cfl.sound_speed**2}

    def state(self) -> Tree:
        state = super().state()
        return state | {"crowd": state["crowd"] | {"last_span": self._last_substep, "pace": self._cfl.state()}}

    def restore(self, state: Tree) -> None:
        super().restore(state)
        self._last_substep = take(state["crowd"], "last_span", Positive)
        self._cfl.restore(state["crowd"]["pace"])

    def _expect(self, places: NDArray[np.floating], speed: float) -> None:
        self._cfl.expect(places, speed)

    def _prepare_for(self, rows: adding.Rows) -> adding.Rows:
        self._cfl.set_gravity(self._gravity())
        return super()._prepare_for(rows)

    def _plan(self, step: Step) -> None:
        self._cfl.set_gravity(self._gravity())
        super()._plan(step)
        self._substeps = 1 if step._exact else self._cfl.substeps(step.dt)

    def _move(self, step: Step, substeps: Iterable[Substep]) -> None:
        """Queues the substeps. Host time limits a small fluid's speed, so the loop does as little as it can."""
        program, system, slots, longest_run = step.program, step.arguments, step.slots, self._longest_run()
        self._spread_twins(step)
        self._overreach = max(self._overreach, step.dt / self._substeps / self._cfl.longest_substep())
        gather, find_density, move = map(
            self._over_entries, (program.gather_motions, program.find_density, program.move_fluid)
        )
        after_births, viscosity = int(self._has_newborns), self._cfl.bulk_viscosity(self._last_substep)
        self._last_substep = step.dt / self._substeps
        later_viscosity = self._cfl.bulk_viscosity(self._last_substep)
        for substep in substeps:
            neighbours = self._sort()
            if self._on_cpu:
                gather(*self._storage.arrays.values(), *neighbours, None, None)
            find_density(*system, *neighbours, substep, longest_run, after_births, viscosity, self._densities)
            move(*system, *neighbours, substep, longest_run, slots, self._densities, self._fastest)
            after_births, viscosity = 0, later_viscosity

    def _measured(self, fastest: float) -> None:
        self._cfl.measure(fastest)

    def _why_unstable(self, fastest: float, overreach: float) -> str | None:
        if overreach > 1.01 and not fastest < self._cfl.sound_speed:
            longest = self._cfl.longest_substep()
            return (
                f"the fluid has blown up, as its steps were longer than the stable {longest:.2g} s: "
                "raise max_substeps or spacing"
            )
        return super()._why_unstable(fastest, overreach)

    def _carried(self) -> tuple[Buffer | None, Buffer | None]:
        return self._storage.arrays["excess"], self._densities

    def _longest_run(self) -> int:
        """Returns the most particles to examine in one row of cells. The grid's radius is two spacings."""
        radius, per_x, per_y, per_z = self._grid.layout[3:7]
        at_rest = (2 * radius + 2 / per_x) / (per_y * per_z) / (radius / 2) ** 3
        return min(math.ceil(_MOST_COMPRESSION * at_rest), 2**31)
