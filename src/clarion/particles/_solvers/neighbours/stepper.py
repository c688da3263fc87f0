"""A run of a fluid or a flock. Births and ageing happen by slot once a step; the crowd then takes its substeps."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.particles._codegen.fusion import Kernels
from clarion.particles._core import adding
from clarion.particles._core.setup import Setup
from clarion.particles._core.stepper import Stepper
from clarion.particles._core.storage import Storage
from clarion.particles._emitters import filling
from clarion.particles._emitters.emitters import Emitter, Fillable, HoseEmitter
from clarion.particles._emitters.schedule import SpawnBatch
from clarion.particles._forces.forces import Gravity
from clarion.particles._output.visitor import Visitor
from clarion.particles._solvers.neighbours.model import Fluid, Interacting
from clarion.particles._solvers.neighbours.solver import Crowd
from clarion.particles.checkpoint import Tree, take


class CrowdStepper(Stepper):
    def __init__(self, storage: Storage, kernels: Kernels, setup: Setup, seed: int) -> None:
        assert isinstance(setup.model, Interacting)
        storage.store_ages()
        self._crowd = Crowd(storage, setup.model)
        self._fluid = setup.model if isinstance(setup.model, Fluid) else None
        self._filled: set[Emitter] = set()
        self._poured: dict[Emitter, int] = {}
        super().__init__(storage, kernels, setup, seed)

    @property
    def nbytes(self) -> int:
        return super().nbytes + self._crowd.nbytes

    def check(self) -> None:
        self._crowd.check()

    def state(self, setup: Setup) -> Tree:
        return super().state(setup) | {
            "crowd": self._crowd.state(),
            "filled": [emitter in self._filled for emitter in setup.emitters],
            "poured": [self._poured.get(emitter, 0) for emitter in setup.emitters],
        }

    def restore(self, setup: Setup, state: Tree) -> None:
        super().restore(setup, state)
        self._crowd.restore(state["crowd"])
        filled = zip(setup.emitters, take(state, "filled", list[bool]), strict=True)
        self._filled = {emitter for emitter, is_filled in filled if is_filled}
        self._poured = dict(zip(setup.emitters, take(state, "poured", list[int]), strict=True))

    def start(self, setup: Setup) -> None:
        if not self.started:
            super().start(setup)
            self._fill(setup, 0.0)

    def step(self, setup: Setup, dt: float, fraction: float, visitor: Visitor | None, *, divides: bool) -> None:
        self._crowd.raise_if_failed()
        self._fill(setup, self.time + dt / 2)
        super().step(setup, dt, fraction, None, divides=divides)
        if visitor is not None:
            self.visit(setup, visitor)

    def add(self, setup: Setup, rows: adding.Rows) -> NDArray[np.uint64]:
        if self._fluid:
            free = filling.Room(self.storage.context, self._fluid, setup.colliders).holds(rows.positions)
            self.dropped_on_host += len(free) - int(free.sum())
            rows = rows if free.all() else adding.Rows(*(None if each is None else each[free] for each in rows))  # type: ignore[arg-type]
        return self._insert(setup, rows)

    def _insert(self, setup: Setup, rows: adding.Rows) -> NDArray[np.uint64]:
        if self._crowd.pace:
            speed = 0.0 if rows.velocities is None else float(np.linalg.norm(rows.velocities, axis=1).max(initial=0))
            self._crowd.pace.set_gravity(_gravity(setup))
            self._crowd.pace.expect(rows.positions, speed)
        self._crowd.make_room(self._kernels.get(setup, None, steps=True))
        return super().add(setup, rows)

    def _fill(self, setup: Setup, time: float) -> None:
        for index, emitter in enumerate(setup.emitters):
            if self._fluid and isinstance(emitter, Fillable) and emitter.fill and emitter not in self._filled:  # noqa: SIM102
                if emitter.enabled and emitter.start <= time:
                    filling.warn_of_unused_settings(emitter)
                    room = filling.Room(self.storage.context, self._fluid, setup.colliders)
                    sites, left_out = filling.Lattice(emitter, room).take(self.storage.capacity)
                    lifetimes = filling.lifetimes(emitter, len(sites), (self._seed, index))
                    self._insert(setup, adding.checked_rows(sites, emitter.velocity, lifetimes, emitter.color))
                    self.dropped_on_host += left_out
                    self._filled.add(emitter)

    def _take(self, emitter: Emitter, dt: float) -> SpawnBatch:
        """A hose pours a fluid in even layers, one spacing apart, and runs full unless it is given a rate."""
        if not (self._fluid and isinstance(emitter, HoseEmitter) and emitter.speed > 0):
            return super()._take(emitter, dt)
        spacing, stretch = self._fluid.spacing, np.linalg.norm(emitter.transform[:3, :3], axis=0).tolist()
        full = max(round(math.pi * emitter.radius**2 * stretch[0] * stretch[1] / spacing**2), 1)
        rate = emitter.rate or (0.0 if emitter.burst or emitter.pool else full * emitter.speed / spacing)
        due = self._schedules[emitter].take(self.time, dt, rate)
        sites = min(max(round(rate * spacing / emitter.speed), 1), 2**24)
        first = self._poured.get(emitter, 0) % sites
        self._poured[emitter] = first + due.births - due.burst
        return due._replace(sites=sites, first_site=first, site_rise=spacing / stretch[2] / sites)

    def _launch(
        self, setup: Setup, visitor: Visitor | None, dt: float, dues: list[SpawnBatch], reborn: int, *,
        filling: bool = False, divides: bool = True,
    ) -> None:  # fmt: skip
        crowd, program = self._crowd, self._kernels.get(setup, None, steps=True)
        self._expect(setup, dt, dues)
        substeps = crowd.substeps(dt) if divides else 1
        if self.pools or any(due.births for due in dues):
            crowd.make_room(program, spaced=not self.pools and _is_one_full_hose(setup, dues))
        else:
            crowd.cull(program)
        super()._launch(setup, None, dt, dues, reborn, filling=filling)
        if dt:
            crowd.run(program, self._parameters, self._meshes(), dt, substeps)

    def _expect(self, setup: Setup, dt: float, dues: list[SpawnBatch]) -> None:
        """Tells the pace of everything that is known to set the fluid moving."""
        if not (pace := self._crowd.pace):
            return
        pace.set_gravity(_gravity(setup))
        for emitter, due in zip(setup.emitters, dues, strict=True):
            if due.births or emitter.pool:
                speed = abs(emitter.speed) * (1 + emitter.speed_spread) + math.hypot(*emitter.velocity)
                pace.expect(emitter._world_corners(), speed)
        for collider in setup.colliders:
            sweep, extent = self._sweeps[collider], collider._extent()
            if sweep.start is not sweep.end and dt and not collider.kill:
                reach = np.append(np.zeros(3) if extent is None else np.abs(extent).max(axis=0), 1)
                pace.expect(np.empty((0, 3)), float(np.linalg.norm(np.abs(sweep.end - sweep.start) @ reach)) / dt)

    def _stiffness(self) -> float:
        return self._crowd.stiffness


def _is_one_full_hose(setup: Setup, dues: list[SpawnBatch]) -> bool:
    (emitter, due), *others = (each for each in zip(setup.emitters, dues, strict=True) if each[1].births)
    return not others and due.sites > 0 and not (emitter.rate or due.burst)


def _gravity(setup: Setup) -> Any:
    return tuple(
        map(sum, zip((0.0, 0.0, 0.0), *(f.acceleration for f in setup.forces if isinstance(f, Gravity)), strict=True))
    )
