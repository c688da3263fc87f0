"""Births for a model whose particles stand for matter that fills space: fills, hoses, and keeping out of solids."""

from __future__ import annotations

import math
import operator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from clarion.particles._codegen.module import EngineModule
from clarion.particles._core.solver import Step
from clarion.particles._emitters import filling
from clarion.particles._emitters.emitters import Emitter, Fillable, HoseEmitter
from clarion.particles._emitters.schedule import Schedule, SpawnBatch
from clarion.particles._events.emitter import EventEmitter
from clarion.particles._forces.forces import Gravity
from clarion.particles._solvers.neighbours.solver import NeighbourSolver
from clarion.particles._storage import adding
from clarion.particles.checkpoint import Tree, take

if TYPE_CHECKING:
    from clarion.particles._core.run import Run

LAYERS = EngineModule(Path(__file__).with_name("layers.cl"), hooks={"place_in_layer": "choose_layer_site"})
_NOWHERE = np.empty((0, 3))


class PouringSolver(NeighbourSolver):
    """Its model must list LAYERS, and include overlaps.cl. A subclass learns of coming speeds through `_expect`."""

    def _attach(self, run: Run) -> None:
        super()._attach(run)
        self._filled: set[Emitter] = set()
        self._poured: dict[Emitter, int] = {}
        self._may_have_twins = False  # whether newborns may lie on top of each other

    def state(self) -> Tree:
        emitters = self._run.setup.emitters
        return super().state() | {
            "filled": [emitter in self._filled for emitter in emitters],
            "poured": [self._poured.get(emitter, 0) for emitter in emitters],
        }

    def restore(self, state: Tree) -> None:
        super().restore(state)
        emitters = self._run.setup.emitters
        self._may_have_twins = self._has_newborns
        filled = zip(emitters, take(state, "filled", list[bool]), strict=True)
        self._filled = {emitter for emitter, is_filled in filled if is_filled}
        self._poured = dict(zip(emitters, take(state, "poured", list[int]), strict=True))

    def _expect(self, places: NDArray[np.floating], speed: float) -> None:
        """Notes that matter sets out from these places, which may be none, at up to this speed."""
        raise NotImplementedError

    def _start(self) -> None:
        self._fill(0.0)

    def _before_step(self, dt: float) -> None:
        self._fill(self._run.time + dt / 2)

    def _spawn_batch(self, emitter: Emitter, schedule: Schedule, time: float, dt: float) -> SpawnBatch:
        """A hose pours in even layers, one spacing apart, and runs full unless it is given a rate."""
        if not (isinstance(emitter, HoseEmitter) and emitter.speed > 0):
            return super()._spawn_batch(emitter, schedule, time, dt)
        spacing = cast(float, self.model.particle_spacing)
        stretch = np.linalg.norm(emitter.transform[:3, :3], axis=0).tolist()
        full = max(round(math.pi * emitter.radius**2 * stretch[0] * stretch[1] / spacing**2), 1)
        rate = emitter.rate or (0.0 if emitter.burst or emitter.pool else full * emitter.speed / spacing)
        batch = schedule.take(time, dt, rate)
        sites = min(max(round(rate * spacing / emitter.speed), 1), 2**24)
        first = self._poured.get(emitter, 0) % sites
        self._poured[emitter] = first + batch.births - batch.burst
        return batch._replace(sites=sites, first_site=first, site_rise=spacing / stretch[2] / sites)

    def _plan(self, step: Step) -> None:
        """Notes everything that is known to set the matter moving."""
        run, born = self._run, []
        for emitter, batch in zip(run.setup.emitters, step._batches, strict=True):
            if batch.births or emitter.pool or (isinstance(emitter, EventEmitter) and step._later):
                speed = abs(emitter.speed) * (1 + emitter.speed_spread) + math.hypot(*emitter.velocity)
                self._expect(emitter._world_corners(), speed)
                born.append(bool(batch.sites and not (emitter.rate or batch.burst or emitter.pool)))
        self._may_have_twins |= born not in ([], [True])  # one full hose spaces its births evenly
        for collider in run.setup.colliders:
            if step.dt and not collider.kill and (travel := run.kinematics.travel(collider)):
                self._expect(_NOWHERE, travel / step.dt)

    def _admit(self, rows: adding.Rows) -> adding.Rows:
        free = self._room().holds(rows.positions)
        self._run.dropped_on_host += len(free) - int(free.sum())
        return self._prepare_for(rows if free.all() else rows.where(free))

    def _before_write(self, changes: adding.Changes) -> None:
        self._expect(_NOWHERE if changes.positions is None else changes.positions, _top_speed(changes.velocities))

    def _spread_twins(self, step: Step) -> None:
        if self._may_have_twins:
            self._over_entries(step.program.spread_newborns)(*step.arguments, *self._sort())
        self._may_have_twins = False

    def _prepare_for(self, rows: adding.Rows) -> adding.Rows:
        """Prepares the time step and the entries for these new particles."""
        self._expect(rows.positions, _top_speed(rows.velocities))
        self._may_have_twins = True
        return super()._admit(rows)

    def _fill(self, time: float) -> None:
        run = self._run
        for index, emitter in enumerate(run.setup.emitters):
            is_ready = emitter.enabled and emitter.start <= time and emitter not in self._filled
            if is_ready and isinstance(emitter, Fillable) and emitter.fill:
                filling.warn_of_unused_settings(emitter)
                room = self._room()
                sites, left_out = filling.Lattice(emitter, room).take(self.capacity)
                lifetimes = filling.lifetimes(emitter, len(sites), (run.seed, index))
                colors = filling.colors(emitter, len(sites), (run.seed, index))
                if disorder := self._fill_disorder():
                    moved = sites + np.random.default_rng((run.seed, index, 2)).uniform(
                        -disorder, disorder, sites.shape
                    )
                    np.copyto(sites, moved, where=room.holds(moved)[:, None])
                run.insert(self._prepare_for(adding.checked_rows(sites, emitter.velocity, lifetimes, colors)))
                run.dropped_on_host += left_out
                self._filled.add(emitter)

    def _fill_disorder(self) -> float:
        """Returns how far a fill's particles may lie off their lattice along each axis, in metres."""
        return 0.0

    def _room(self) -> filling.Room:
        return filling.Room(self.context, self.model, self._run.setup.colliders, self._run.bodies.poses())

    def _gravity(self) -> Any:
        """Returns the strongest gravity that the matter may meet, inside or outside the regions that limit some."""
        forces = [force for force in self._run.setup.forces if isinstance(force, Gravity)]
        everywhere = (force.acceleration for force in forces if not force.within)
        strongest = tuple(map(sum, zip((0.0, 0.0, 0.0), *everywhere, strict=True)))
        for force in forces:
            if force.within:
                inside = tuple(map(operator.add, strongest, force.acceleration))
                strongest = max(strongest, inside, key=lambda pull: math.hypot(*pull))
        return strongest


def _top_speed(velocities: NDArray[np.float32] | None) -> float:
    return 0.0 if velocities is None else float(np.linalg.norm(velocities, axis=1).max(initial=0))
