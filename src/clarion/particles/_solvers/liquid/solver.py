"""Runs a liquid: chooses the length of its steps, and queues each.

A step moves the particles' velocities to the grid, solves for the pressure that keeps the liquid from compressing, and
moves the result back. A second, rough solve shifts the particles to their rest density, so that the volume does not
drift. Viscosity is solved implicitly, between two pressure solves.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from clarion.particles._core.diagnosis import warn
from clarion.particles._core.solver import Step
from clarion.particles._solvers.liquid.bodies.coupling import BodyCoupling
from clarion.particles._solvers.liquid.fields import LiquidFields
from clarion.particles._solvers.liquid.material import Material, is_viscous
from clarion.particles._solvers.neighbours.gridded import GriddedSolver
from clarion.particles._solvers.neighbours.solver import Substep
from clarion.particles.checkpoint import DeviceRows, Tree, take
from clarion.records import Positive

if TYPE_CHECKING:
    from clarion import Buffer
    from clarion.particles._core.run import Run
    from clarion.particles._emitters.emitters import Emitter
    from clarion.particles._emitters.schedule import Schedule, SpawnBatch
    from clarion.particles._solvers.liquid.model import Liquid

_BODY_CAUTION = 2  # a body feels liquid only a step after it meets it, so it crosses fewer cells than a particle


class LiquidSolver(GriddedSolver):
    model: Liquid

    def _attach(self, run: Run) -> None:
        super()._attach(run)
        self.fields = LiquidFields(self.context, self.grid)
        self.material = Material(self.context, self.fields)
        self._visible = self.context.zeros(self.capacity or 1, "u1")
        self._last_dt = self.model.max_step
        self._has_warned = False
        self._coupling: BodyCoupling | None = None

    @property
    def nbytes(self) -> int:
        return (
            super().nbytes
            + self.fields.nbytes
            + self.material.nbytes
            + self._visible.nbytes
            + (self._coupling.nbytes if self._coupling else 0)
        )

    def uniforms(self) -> dict[str, Any]:
        grid = self.fields.grid
        return {"layout": grid.layout, "pascals": self.model.density * grid.cell / self._last_dt}

    def buffers(self) -> dict[str, Buffer | None]:
        return {"fraction": self.fields.fraction, "pressure": self.fields.pressure, "grips": self.material.grips.table}

    def check(self) -> None:
        super().check()
        self.fields.solver.check()
        self.material.check()
        self._warn_of_failure()

    def state(self) -> Tree:
        grids = {"fraction": self.fields.fraction, "pressure": self.fields.pressure}
        fields = {name: DeviceRows(each, "<f4", each.shape) for name, each in grids.items()}
        own = self._speeds() | {"last_dt": self._last_dt}
        own["viscosity"] = self.material.state()
        return super().state() | {"liquid": own | fields | {"solver": self.fields.solver.state()}}

    def restore(self, state: Tree) -> None:
        super().restore(state)
        own = state["liquid"]
        self._restore_speeds(own)
        self._last_dt = take(own, "last_dt", Positive)
        for field, name in (self.fields.fraction, "fraction"), (self.fields.pressure, "pressure"):
            for first, rows in own[name].chunks("<f4", field.shape):
                field.write(rows, first)
        self.fields.active.fill(1)  # so that the next step clears what it leaves
        self.fields.solver.restore(own["solver"])
        self.material.restore(own["viscosity"])

    def _spawn_batch(self, emitter: Emitter, schedule: Schedule, time: float, dt: float) -> SpawnBatch:
        batch = super()._spawn_batch(emitter, schedule, time, dt)
        return batch._replace(site_rise=0.0) if is_viscous(self.model, self.model.spacing) else batch

    def _divisions(self, dt: float, fraction: float) -> int:
        """Keeps to the CFL number, and to the periods of the shortest waves that viscosity lets swing."""
        model, cell, gravity = self.model, self.fields.grid.cell, math.hypot(*self._gravity())
        speed = max(self._speed + gravity * dt, *self._expected)
        tension, damping = model.surface_tension / model.density, (model.viscosity / model.density) ** 2 + 1e-30
        number = min(math.pi / cell, (gravity / damping) ** (1 / 3) + tension / damping)
        for body in self._run.bodies.own:
            speed = max(speed, _BODY_CAUTION * body.top_speed)
        waves = gravity * number + tension * number**3
        rate = max(speed / (model.cfl * cell), math.sqrt(waves) / 1.3)
        return min(max(math.ceil(rate * dt), 1), math.ceil(model.max_substeps * dt / model.max_step - 1e-6) or 1)

    def _plan(self, step: Step) -> None:
        super()._plan(step)
        self._last_dt = step.dt or self._last_dt

    def _move(self, step: Step, substeps: Iterable[Substep]) -> None:
        program, fields, grid = step.program, self.fields, self._grid
        self._spread_twins(step)
        self._sort()
        fields.solids.update(step, self._run)
        if bodies := self._couple_bodies():
            bodies.begin(self._run, step.dt, self.model.density)
        shared = *step.arguments, *fields.solids.arguments, grid.starts, grid.points
        self._over_entries(program.prepare_liquid)(
            *shared, grid.order, self._motions, self._visible, fields.wanted, fields.top_speed
        )
        gravity, material = self._gravity(), self.material
        material.follow(self.model, self._run, math.hypot(*gravity))
        fields.lean(gravity, step.dt, material.grips.tank.hold)
        fields.gather(grid.starts, grid.points, self._motions, self._affine, self._visible)
        material.project(self.model, self._run, step, bodies)
        freedom = material.freedom
        if bodies:
            self._run.finish_bodies(step)
        self._over_entries(program.move_liquid)(
            *shared, self._motions, self._visible, fields.velocity, fields.change, fields.weight,
            self.model.flip * freedom, freedom, step.slots, self._fastest, fields.top_speed,
        )  # fmt: skip
        self._warn_of_failure()

    def _couple_bodies(self) -> BodyCoupling | None:
        self._coupling = (self._coupling or BodyCoupling(self.context, self.fields)) if self._run.bodies.own else None
        return self._coupling

    @property
    def _affine(self) -> Any:
        return self._storage.arrays["affine"]

    def _warn_of_failure(self) -> None:
        if self.fields.solver.has_failed and not self._has_warned:
            self._has_warned = True
            warn(
                f"the liquid's pressure solve did not converge (its residual was {self.fields.solver.residual:.1g}), "
                "so it may lose volume: look for liquid that is squeezed where it has no way out"
            )
