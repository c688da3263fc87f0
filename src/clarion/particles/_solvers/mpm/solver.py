"""Runs sand, snow or jelly: chooses its steps and substeps, and queues them.

The method is MLS-MPM (Hu et al. 2018). In each substep, sound crosses about half a cell.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from clarion.particles._core.diagnosis import warn
from clarion.particles._core.solver import Step
from clarion.particles._forces.forces import Gravity
from clarion.particles._solvers.mpm.colliders import GridColliders
from clarion.particles._solvers.mpm.substeps import Substeps
from clarion.particles._solvers.neighbours.gridded import GriddedSolver
from clarion.particles._solvers.neighbours.solver import Substep
from clarion.particles.checkpoint import Tree

if TYPE_CHECKING:
    from clarion.particles._core.run import Run
    from clarion.particles._solvers.mpm.model import Continuum

# The most cells that may be crossed. A step sorts the particles, and measures the colliders.
_PARTICLE_CELLS_IN_A_STEP = 4
_WALL_CELLS_IN_A_STEP = 1
_CELLS_IN_A_SUBSTEP = 0.4
_MOST_DIVISIONS = 64
_OVERFLOW_REPORT = 2.0**63  # the speed that update.cl reports for it


class MpmSolver(GriddedSolver):
    model: Continuum

    def _attach(self, run: Run) -> None:
        super()._attach(run)
        self.substeps = Substeps(self.context, self.grid, self.model.bounds, self.capacity)
        self._colliders: GridColliders | None = None
        self._has_warned = False

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.substeps.nbytes + (self._colliders.nbytes if self._colliders else 0)

    def state(self) -> Tree:
        """The particles hold all the rest."""
        return super().state() | {"continuum": self._speeds()}

    def restore(self, state: Tree) -> None:
        super().restore(state)
        self._restore_speeds(state["continuum"])

    def _fill_disorder(self) -> float:
        return self.model._contact.disorder * self.model.spacing

    def _top_speed(self, dt: float) -> float:
        return max(self._speed + math.hypot(*self._gravity()) * dt, *self._expected)

    def _divisions(self, dt: float, fraction: float) -> int:
        run = self._run
        walls = [run.kinematics.travel(each, fraction) for each in run.setup.colliders if not each.kill]
        walls += [body.top_speed * dt for body in run.bodies.own]
        travel = max(
            self._top_speed(dt) * dt / _PARTICLE_CELLS_IN_A_STEP, max(walls, default=0) / _WALL_CELLS_IN_A_STEP
        )
        most = min(_MOST_DIVISIONS, self._most_substeps(dt))
        return min(max(math.ceil(travel / self.grid.cell), 1), most)

    def _most_substeps(self, dt: float) -> int:
        return max(math.ceil(self.model.max_substeps * dt / self.model.max_step - 1e-6), 1)

    def _plan(self, step: Step) -> None:
        super()._plan(step)
        speed = max([self._top_speed(step.dt), *(body.top_speed for body in self._run.bodies.own)])
        for_speed = math.ceil(speed * step.dt / (_CELLS_IN_A_SUBSTEP * self.grid.cell))
        for_stiffness = math.ceil(step.dt / self.model._stable_substep())
        self._substeps = max(for_stiffness, min(for_speed, self._most_substeps(step.dt)), 1)
        if speed * step.dt > self._substeps * self.grid.cell and not self._has_warned:
            self._has_warned = True
            warn(
                f"the {type(self.model).__name__.lower()} is slowed, since at {speed:.3g} m/s it would cross more than "
                "a cell in a substep: raise max_substeps, or lower the speed"
            )

    def _move(self, step: Step, substeps: Iterable[Substep]) -> None:
        run, model, program, sort, count = self._run, self.model, step.program, self._grid, self._substeps
        self._spread_twins(step)
        self._sort()
        self._colliders = (self._colliders or GridColliders(self.context, self.grid)) if run.setup.colliders else None
        colliders, dt = self._colliders, step.dt / count
        if colliders:
            colliders.begin(step, run, model, count)
        # Gravity alone acts on the nodes, which spares every particle its own acceleration.
        is_forced = not all(type(force) is Gravity and not force.within for force in run.setup.forces)
        shared = *step.arguments, *self.substeps.arrange(sort, dt), self._motions, self._fastest
        self._over_entries(program.fill_planes)(*shared, sort.order, int(is_forced))
        self.substeps.run(model, dt, count, step.slots, self._gravity(), colliders, self._fastest, is_forced=is_forced)
        if run.bodies.own:
            run.bodies.solve()
            run.finish_bodies(step)
        solids = colliders and colliders.solids
        nearness = (solids.wall_flags, solids.clearance, solids.wall_offsets) if solids else (None, None, None)
        self._over_entries(program.empty_planes)(*shared, *nearness, step.slots)

    def _why_unstable(self, fastest: float, overreach: float) -> str | None:
        if fastest == _OVERFLOW_REPORT:
            return (
                f"the {type(self.model).__name__.lower()} was crushed to 30 times its density: raise its stiffness, "
                "or look for a huge force, or for colliders that leave it no way out"
            )
        return super()._why_unstable(fastest, overreach)
