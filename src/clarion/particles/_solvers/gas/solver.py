"""Runs a gas: chooses the length of its steps, and queues each.

A step traces each cell's centre back along the flow, and interpolates there with limited cubics. It then burns the
fuel, and adds buoyancy and vorticity confinement (Fedkiw 2001). Last, the pressure solver takes out the divergence on a
staggered grid, to a relative residual of 0.001.
"""

from __future__ import annotations

import math
import weakref
from collections import deque
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from clarion.errors import ArgumentError, SimulationError
from clarion.particles._core.diagnosis import warn
from clarion.particles._core.solver import Solver, Step
from clarion.particles._forces.forces import EARTH_GRAVITY, Drag, Gravity, Wind
from clarion.particles._solvers.gas.fields import GasFields, viscous_passes
from clarion.particles._solvers.gas.sources import Sources
from clarion.particles._solvers.room import Needs, require_room
from clarion.particles._solvers.solids.solids import Solids
from clarion.particles.checkpoint import DeviceRows, Tree, take
from clarion.particles.volumes.grid import DEPOSIT_BYTES, GasGrid
from clarion.records import NonNegative

if TYPE_CHECKING:
    from clarion import Buffer, Device, ReadEvent
    from clarion.particles._core.run import Run
    from clarion.particles._solvers.gas.model import Gas

_REPORT_LAG = 2  # reports of the greatest speed that are left unread; it is fixed, so that a run repeats
_MOST_VISCOUS_PASSES = 1000  # in a step
_TRACER_BYTES = 64
_TOO_FAST = 1e9  # m/s


class GasSolver(Solver):
    model: Gas
    _gas: GasGrid
    _divides_steps: ClassVar[bool] = True

    @classmethod
    def _check_room(cls, model: Gas, device: Device, capacity: int) -> None:  # type: ignore[override]
        def needs_at(spacing: float) -> Needs:
            cell_bytes = GasFields.bytes_per_cell + Solids.bytes_per_cell + 4  # colliders may be added at any time
            return Needs(GasGrid.covering(model.bounds, spacing), cell_bytes, DEPOSIT_BYTES + 1, _TRACER_BYTES)

        require_room("Gas", device, capacity, needs_at, model.spacing, float(np.ptp(model.bounds, axis=0).min()))

    def _attach(self, run: Run) -> None:
        model = self.model
        self._run, self._shape = weakref.proxy(run), (model.spacing, model.bounds)
        self._gas = GasGrid(self.context, model.bounds, model.spacing)
        self._gas.closed = model.closed
        self.fields, self._sources = GasFields(self.context, self._gas), Sources(model)
        self._reports: deque[ReadEvent | float] = deque()
        self._speed = 0.0  # the greatest that was measured lately
        self._has_failed = self._has_warned = False
        self._follow_settings()

    @property
    def nbytes(self) -> int:
        return self.fields.nbytes

    def uniforms(self) -> dict[str, Any]:
        return {"layout": self._gas.layout, "gravity": self._gravity or (0.0, 0.0, 0.0)}

    def buffers(self) -> dict[str, Buffer | None]:
        return {"fields": self._gas.fields, "velocity": self._gas.velocity}

    def step(self, step: Step) -> None:
        if step.dt:
            self._step_grid(step)
        step.run()

    def check(self) -> None:
        """Judges every report so far. They stay queued, so that a check does not change the run."""
        for report in self._reports:
            self._judge(report)
        self._raise_if_failed()
        self.fields.solver.check()
        self._warn_of_failure()

    def state(self) -> Tree:
        self._follow_writes()
        fields, deposits = self.fields, self._gas.deposits
        state: Tree = {name: DeviceRows(*each) for name, each in self._saved_buffers().items()}
        if fields.wall_memory is not None:
            state["wall_memory"] = DeviceRows(fields.wall_memory, "<u4", fields.wall_memory.shape)
        if deposits.read(offset=len(deposits) - self._gas.grid.tiles).any():  # other systems have left some
            state["deposits"] = DeviceRows(deposits, "<u4", deposits.shape)
        speeds = [self._judge(report) for report in self._reports]
        return state | {"speed": self._speed, "reports": speeds, "solver": fields.solver.state()}

    def restore(self, state: Tree) -> None:
        fields, buffers = self.fields, self._saved_buffers()
        if "wall_memory" in state:
            fields.wall_memory = self.context.zeros(self._gas.grid.cells, "u4")
            buffers["wall_memory"] = fields.wall_memory, "<u4", fields.wall_memory.shape
        if "deposits" in state:
            buffers["deposits"] = self._gas.deposits, "<u4", self._gas.deposits.shape
        for name, (buffer, dtype, shape) in buffers.items():
            for first, rows in state[name].chunks(dtype, shape):
                buffer.write(rows, first)
        self._speed, self._reports = take(state, "speed", NonNegative), deque(take(state, "reports", list[NonNegative]))
        fields.solver.restore(state["solver"])
        self._gas.revision += 1

    def _saved_buffers(self) -> dict[str, tuple[Buffer, str, tuple[int, ...]]]:
        gas, fields, cells = self._gas, self.fields, self._gas.grid.cells
        vectors = {"fields": gas.fields, "velocity": gas.velocity, "carried": fields.carried}
        others = {"pressure": (fields.pressure, "<f4", (cells,)), "active": (gas.active, "<u4", (gas.grid.tiles,))}
        return {**{name: (buffer, "<f4", (cells, 4)) for name, buffer in vectors.items()}, **others}

    def _check_step(self) -> None:
        self._raise_if_failed()
        model = self.model
        if (model.spacing, model.bounds) != self._shape:
            raise ArgumentError("Gas: its spacing and bounds are fixed while it runs; call reset() after a change")
        self._sources.check(self._run.setup.emitters, math.prod(self._gas.shape), self.capacity)
        if (passes := viscous_passes(model, model.max_step)) > _MOST_VISCOUS_PASSES:
            most = model.viscosity * _MOST_VISCOUS_PASSES / passes
            raise ArgumentError(f"Gas.viscosity: at this spacing and max_step it may be about {most:.2g} at the most")

    def _divisions(self, dt: float, fraction: float) -> int:
        self._follow_writes()
        model = self.model
        needed = math.ceil(self._speed * dt / (model.cfl * model.spacing))
        return min(max(needed, 1), math.ceil(model.max_substeps * dt / model.max_step - 1e-6) or 1)

    def _plan(self, step: Step) -> None:
        self._follow_settings()

    def _follow_settings(self) -> None:
        """Finds the gravity that gives buoyancy, and the wind that the air outside has settled to."""
        forces = self._run.setup.forces
        everywhere = [force for force in forces if not force.within]
        pulls = [force.acceleration for force in everywhere if isinstance(force, Gravity)]
        self._gravity = tuple(map(sum, zip(*pulls, strict=True)))
        self._has_forces = len(forces) > len(pulls)
        winds = [force for force in everywhere if isinstance(force, Wind)]
        drag = sum(wind.drag for wind in winds) + sum(each.linear for each in everywhere if isinstance(each, Drag))
        self._gas.wind = tuple(sum(wind.velocity[k] * wind.drag for wind in winds) / (drag or 1.0) for k in range(3))
        self._gas.closed = self.model.closed

    def _follow_writes(self) -> None:
        if (speed := self._gas.written_speed) is not None:
            self._gas.velocity.copy_to(self.fields.carried)
            self._speed, self._reports, self._gas.written_speed = speed, deque(), None

    def _step_grid(self, step: Step) -> None:
        fields, gas, arguments = self.fields, self._gas, step.arguments
        self._follow_writes()
        fields.follow_walls(step, self._run)
        walls = fields.solids.arguments if fields.solids else ()
        self._sources.feed(step, self._run, (*arguments, *walls, gas.deposits), self._speed)
        key = hash((self._run.seed, self._run.time)) % 2**32
        fields.advect_and_react(self.model, self._gravity or (0.0, 0.0, -EARTH_GRAVITY), step.dt, key)
        if self._has_forces:
            batches = math.ceil(gas.shape[0] / self._run.storage.tiling.lanes) * gas.shape[1] * gas.shape[2]
            step.program.push_gas.covering(batches, 64)(*arguments, gas.velocity)
        fields.project()
        gas.revision += 1
        self._reports.append(fields.top_speed.read_async())
        fields.top_speed.fill(0)
        if len(self._reports) > _REPORT_LAG:
            self._speed = self._judge(self._reports.popleft())
        self._warn_of_failure()

    def _judge(self, report: ReadEvent | float) -> float:
        """Returns the speed in a report, and notes if it shows that the run has broken down."""
        speed = report if isinstance(report, float) else math.sqrt(report.result().view("f4")[0])
        self._has_failed |= not speed < _TOO_FAST
        return speed if speed < _TOO_FAST else 0.0

    def _raise_if_failed(self) -> None:
        if self._has_failed:
            raise SimulationError(
                "the gas's velocity is no longer finite: look for a force that is huge or divides by zero"
            )

    def _warn_of_failure(self) -> None:
        solver = self.fields.solver
        if solver.has_failed and not (self._has_warned or self._has_failed):
            self._has_warned = True
            warn(
                f"the gas's pressure solve did not converge (its residual was {solver.residual:.1g}), so smoke may "
                "appear or vanish: look for gas that is squeezed where it has no way out"
            )
