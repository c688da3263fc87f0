"""Runs a fluid: its fills and hoses, its CFL time step, and the two passes of each substep."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from clarion.particles._core.solver import Step
from clarion.particles._emitters import filling
from clarion.particles._emitters.emitters import Emitter, Fillable, HoseEmitter
from clarion.particles._emitters.schedule import Schedule, SpawnBatch
from clarion.particles._events.emitter import EventEmitter
from clarion.particles._forces.forces import Gravity
from clarion.particles._solvers.neighbours.solver import NeighbourSolver, Substep
from clarion.particles._solvers.sph.time_step import CflControl
from clarion.particles._storage import adding
from clarion.particles.checkpoint import Tree, take
from clarion.records import Positive

if TYPE_CHECKING:
    from clarion import Buffer
    from clarion.particles._core.run import Run
    from clarion.particles._solvers.sph.model import Fluid

_MOST_COMPRESSION = 64  # times the rest density, beyond which particles do not see all their neighbours


class SphSolver(NeighbourSolver):
    model: Fluid

    def _attach(self, run: Run) -> None:
        super()._attach(run)
        self._cfl = CflControl(self.model)
        self._densities = self.context.empty((self.capacity or 1, 2), "f4")  # density and excess, in sorted order
        self._filled: set[Emitter] = set()
        self._poured: dict[Emitter, int] = {}
        self._may_have_twins = False  # whether newborns may lie on top of each other
        self._last_substep = math.inf

    @property
    def nbytes(self) -> int:
        return super().nbytes + self._densities.nbytes

    def uniforms(self) -> dict[str, Any]:
        return {"stiffness": self._cfl.sound_speed**2}

    def state(self) -> Tree:
        emitters = self._run.setup.emitters
        return {
            "crowd": super().state()["crowd"] | {"last_span": self._last_substep, "pace": self._cfl.state()},
            "filled": [emitter in self._filled for emitter in emitters],
            "poured": [self._poured.get(emitter, 0) for emitter in emitters],
        }

    def restore(self, state: Tree) -> None:
        super().restore(state)
        emitters = self._run.setup.emitters
        self._last_substep, self._may_have_twins = take(state["crowd"], "last_span", Positive), self._has_newborns
        self._cfl.restore(state["crowd"]["pace"])
        filled = zip(emitters, take(state, "filled", list[bool]), strict=True)
        self._filled = {emitter for emitter, is_filled in filled if is_filled}
        self._poured = dict(zip(emitters, take(state, "poured", list[int]), strict=True))

    def _start(self) -> None:
        self._fill(0.0)

    def _before_step(self, dt: float) -> None:
        self._fill(self._run.time + dt / 2)

    def _spawn_batch(self, emitter: Emitter, schedule: Schedule, time: float, dt: float) -> SpawnBatch:
        """A hose pours a fluid in even layers, one spacing apart, and runs full unless it is given a rate."""
        if not (isinstance(emitter, HoseEmitter) and emitter.speed > 0):
            return super()._spawn_batch(emitter, schedule, time, dt)
        spacing, stretch = self.model.spacing, np.linalg.norm(emitter.transform[:3, :3], axis=0).tolist()
        full = max(round(math.pi * emitter.radius**2 * stretch[0] * stretch[1] / spacing**2), 1)
        rate = emitter.rate or (0.0 if emitter.burst or emitter.pool else full * emitter.speed / spacing)
        batch = schedule.take(time, dt, rate)
        sites = min(max(round(rate * spacing / emitter.speed), 1), 2**24)
        first = self._poured.get(emitter, 0) % sites
        self._poured[emitter] = first + batch.births - batch.burst
        return batch._replace(sites=sites, first_site=first, site_rise=spacing / stretch[2] / sites)

    def _plan(self, step: Step) -> None:
        """Notes everything that is known to set the fluid moving, and chooses the substeps."""
        run, cfl, born = self._run, self._cfl, []
        cfl.set_gravity(self._gravity())
        for emitter, batch in zip(run.setup.emitters, step._batches, strict=True):
            if batch.births or emitter.pool or (isinstance(emitter, EventEmitter) and step._later):
                speed = abs(emitter.speed) * (1 + emitter.speed_spread) + math.hypot(*emitter.velocity)
                cfl.expect(emitter._world_corners(), speed)
                born.append(bool(batch.sites and not (emitter.rate or batch.burst or emitter.pool)))
        self._may_have_twins |= born not in ([], [True])  # one full hose spaces its births evenly
        for collider in run.setup.colliders:
            if step.dt and not collider.kill and (travel := run.kinematics.travel(collider)):
                cfl.expect(np.empty((0, 3)), travel / step.dt)
        self._substeps = 1 if step._exact else cfl.substeps(step.dt)

    def _admit(self, rows: adding.Rows) -> adding.Rows:
        free = self._room().holds(rows.positions)
        self._run.dropped_on_host += len(free) - int(free.sum())
        return self._expect(rows if free.all() else rows.where(free))

    def _before_write(self, changes: adding.Changes) -> None:
        speed = 0.0 if changes.velocities is None else float(np.linalg.norm(changes.velocities, axis=1).max())
        self._cfl.expect(np.empty((0, 3)) if changes.positions is None else changes.positions, speed)

    def _move(self, step: Step, substeps: Iterable[Substep]) -> None:
        """Queues the substeps. Host time limits a small fluid's speed, so the loop does as little as it can."""
        program, system, slots, longest_run = step.program, step.arguments, step.slots, self._longest_run()
        if self._may_have_twins:
            self._over_entries(program.spread_newborns)(*system, *self._sort())
        self._may_have_twins = False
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

    def _expect(self, rows: adding.Rows) -> adding.Rows:
        """Prepares the time step and the entries for these new particles."""
        speed = 0.0 if rows.velocities is None else float(np.linalg.norm(rows.velocities, axis=1).max(initial=0))
        self._cfl.set_gravity(self._gravity())
        self._cfl.expect(rows.positions, speed)
        self._may_have_twins = True
        return super()._admit(rows)

    def _fill(self, time: float) -> None:
        run = self._run
        for index, emitter in enumerate(run.setup.emitters):
            is_ready = emitter.enabled and emitter.start <= time and emitter not in self._filled
            if is_ready and isinstance(emitter, Fillable) and emitter.fill:
                filling.warn_of_unused_settings(emitter)
                sites, left_out = filling.Lattice(emitter, self._room()).take(self.capacity)
                lifetimes = filling.lifetimes(emitter, len(sites), (run.seed, index))
                colors = filling.colors(emitter, len(sites), (run.seed, index))
                run.insert(self._expect(adding.checked_rows(sites, emitter.velocity, lifetimes, colors)))
                run.dropped_on_host += left_out
                self._filled.add(emitter)

    def _room(self) -> filling.Room:
        return filling.Room(self.context, self.model, self._run.setup.colliders)

    def _gravity(self) -> Any:
        """Returns the strongest gravity that the fluid may meet, inside or outside the regions that limit some."""
        forces = [force for force in self._run.setup.forces if isinstance(force, Gravity)]
        everywhere = (force.acceleration for force in forces if not force.within)
        strongest = tuple(map(sum, zip((0.0, 0.0, 0.0), *everywhere, strict=True)))
        for force in forces:
            if force.within:
                inside = tuple(map(operator.add, strongest, force.acceleration))
                strongest = max(strongest, inside, key=lambda pull: math.hypot(*pull))
        return strongest
