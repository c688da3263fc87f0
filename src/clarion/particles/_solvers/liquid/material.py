"""What sets one liquid apart from another: viscosity, surface tension, and the grip of walls."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clarion.fields.pressure.budget import IterationBudget
from clarion.particles._core.diagnosis import warn
from clarion.particles._emitters.emitters import HoseEmitter
from clarion.particles._solvers.liquid.grip import WallGrips
from clarion.particles._solvers.liquid.tension import SurfaceTension, has_surface_tension
from clarion.particles._solvers.liquid.viscosity.solver import Viscosity, diffusion_rate
from clarion.particles.checkpoint import DeviceRows, Tree

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.particles._core.run import Run
    from clarion.particles._core.solver import Step
    from clarion.particles._solvers.liquid.bodies.coupling import BodyCoupling
    from clarion.particles._solvers.liquid.fields import LiquidFields
    from clarion.particles._solvers.liquid.model import Liquid

_MOST_ITERATIONS = 3000  # of a viscous solve


def is_viscous(model: Liquid, spacing: float) -> bool:
    return diffusion_rate(model.viscosity / model.density, 2 * spacing) > 0


class Material:
    """Each part is built and kept only while it is not negligible."""

    def __init__(self, ctx: Context, fields: LiquidFields) -> None:
        self._context, self._fields = ctx, fields
        self.grips, self.budget = WallGrips(ctx, fields), IterationBudget(_MOST_ITERATIONS)
        self.viscosity: Viscosity | None = None
        self.tension: SurfaceTension | None = None
        self._compression: Buffer | None = None  # all that the viscous solve carries from step to step
        self._rate, self._has_warned = 0.0, False

    @staticmethod
    def bytes_per_cell(model: Liquid, spacing: float) -> int:
        """What it would take at this spacing. Surface tension counts always, as gravity may be turned off."""
        return is_viscous(model, spacing) * Viscosity.bytes_per_cell + SurfaceTension.bytes_per_cell

    @property
    def nbytes(self) -> int:
        return self.grips.table.nbytes + sum(part.nbytes for part in (self.viscosity, self.tension) if part)

    @property
    def freedom(self) -> float:
        """The share of a particle's own motion, apart from its neighbours', that outlasts the latest step."""
        return self.viscosity.freedom if self.viscosity else 1.0

    def follow(self, model: Liquid, run: Run, gravity: float) -> None:
        ctx, fields = self._context, self._fields
        self._rate = rate = diffusion_rate(model.viscosity / model.density, fields.grid.cell)
        self.grips.follow(rate, model.stickiness, run.setup.colliders)
        if not rate:
            self.viscosity = self._compression = None
        elif not self.viscosity:
            model.solver._check_room(model, ctx.device, run.storage.capacity)
            if self._compression is None:
                self._compression = ctx.zeros(fields.grid.cells, "f4")
            self.viscosity = Viscosity(ctx, fields, self.grips, self.budget, self._compression)
        self.tension = (self.tension or SurfaceTension(ctx, fields)) if has_surface_tension(model, gravity) else None

    def project(self, model: Liquid, run: Run, step: Step, bodies: BodyCoupling | None) -> None:
        """Takes the gathered velocity to the end of the step."""
        if bodies:
            bodies.forecast(model.viscosity * step.dt if self.viscosity else 0.0)
        if self.viscosity:
            self.viscosity.weigh(self._rate, step.dt)
            for emitter, batch in zip(run.setup.emitters, step._batches, strict=True):
                if isinstance(emitter, HoseEmitter) and batch.sites and batch.births:
                    self.viscosity.hold_in_nozzle(emitter, run.kinematics.sweeps[emitter], step.dt)
        self._fields.project(self.tension.pressure(model, step.dt) if self.tension else None, bodies, self.viscosity)
        if not self.viscosity:
            self.grips.apply(step.dt)
        self._warn_of_failure()

    def check(self) -> None:
        self.budget.check()
        self._warn_of_failure()

    def state(self) -> Tree:
        kept = self._compression
        return self.budget.state() | {"compression": None if kept is None else DeviceRows(kept, "<f4", kept.shape)}

    def restore(self, state: Tree) -> None:
        self.budget.restore(state)
        self.viscosity = self._compression = None
        if state["compression"] is not None:
            self._compression = field = self._context.zeros(self._fields.grid.cells, "f4")
            for first, rows in state["compression"].chunks("<f4", field.shape):
                field.write(rows, first)

    def _warn_of_failure(self) -> None:
        if self.budget.has_failed and not self._has_warned:
            self._has_warned = True
            warn(
                f"the liquid's viscosity solve did not converge (its residual was {self.budget.latest.residual:.1g}), "
                "so it flows too freely: lower its viscosity or its max_step, or raise its spacing"
            )
