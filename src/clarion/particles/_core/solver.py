"""The solver protocol: a model's work on the host while a system runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from clarion.errors import ArgumentError

if TYPE_CHECKING:
    from clarion import Buffer, Context, Device, Program
    from clarion.particles._core.model import Model
    from clarion.particles._core.run import Run
    from clarion.particles._emitters.emitters import Emitter
    from clarion.particles._emitters.schedule import Schedule, SpawnBatch
    from clarion.particles._output.visitor import Visitor
    from clarion.particles._storage.adding import Changes, Rows
    from clarion.particles._storage.storage import LaterBirths
    from clarion.particles.volumes.grid import GasGrid


class Step:
    """One step, as its solver sees it. The settings are already on the device."""

    def __init__(
        self, run: Run, dt: float, batches: list[SpawnBatch], visitor: Visitor | None, *, exact: bool,
        later: LaterBirths | None = None,
    ) -> None:  # fmt: skip
        self.dt = dt
        """The step's length in seconds. It is 0 in the step that fills the pools."""
        self._run, self._batches, self._visitor = run, batches, visitor
        self._births = sum(batch.births for batch in batches)
        self._later = later  # the births that the device counts, as those of events
        self._exact = exact  # whether the user asked for this very step, so that it may not be divided
        self._has_run = False

    @property
    def slots(self) -> int:
        """The high-water mark: no slot from this one on has been used. A lower slot is free if its age is negative."""
        return self._run.storage.high_water

    @property
    def program(self) -> Program:
        """The step's program, which includes the kernels of the model's module."""
        return self._run.programs.get("step", self._visitor).program

    @property
    def arguments(self) -> tuple[Buffer | None, ...]:
        """The arguments for a kernel's `SYSTEM_PARAMETERS`."""
        return self._run.arguments()

    def run(self) -> None:
        """Queues the fused kernel: births, forces, motion, collisions and deaths. Call it once in each step.

        A kernel that is queued before it sees this step's births as free slots, so it should write zeros for free
        slots.
        """
        if self._has_run:
            raise ArgumentError("Step.run: it was already called in this step; use `longest_step` for shorter steps")
        self._has_run = True
        self._run.launch_step(self._births, self._later, self.dt, self._visitor)


class Solver:
    """Runs a model. A system makes a new one whenever it starts or is reset.

    The base class suits particles that do not act on each other. A subclass overrides what its model needs.
    """

    fuses_visitor: ClassVar[bool] = True
    """Whether a visitor may join `Step.run`. Set it to False if the solver changes particles after that call."""

    def __init__(self, model: Model, ctx: Context, capacity: int) -> None:
        self.model, self.context, self.capacity = model, ctx, capacity

    @property
    def nbytes(self) -> int:
        """The bytes of device memory that it holds."""
        return sum(buffer.nbytes for buffer in self.buffers().values() if buffer is not None)

    def longest_step(self) -> float:
        """Returns the longest stable step, in seconds. `System.advance` takes equal steps that are no longer."""
        return self.model.max_step

    def uniforms(self) -> Mapping[str, Any]:
        """Returns the values of the module's `uniforms` for the coming step, by name."""
        return {}

    def buffers(self) -> Mapping[str, Buffer | None]:
        """Returns the module's `buffers`, by name."""
        return {}

    def step(self, step: Step) -> None:
        """Queues one step. It must call `step.run()`, and should not wait for the device."""
        step.run()

    def check(self) -> None:
        """Raises a SimulationError if the run has broken down. It may wait for the device."""

    def state(self) -> dict[str, Any]:
        """Returns what a checkpoint needs besides the attributes: numbers, text, lists, dicts and NumPy arrays."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Resumes from what `state` returned."""

    # Only the built-in solvers override what follows, mostly to control births.

    _state_key: ClassVar[str | None] = "solver"  # its key in a checkpoint; None merges its state with the run's

    _divides_steps: ClassVar[bool] = False  # whether `_divisions` is asked

    _gas: GasGrid | None = None  # the fields of a model that `has_volume`

    @classmethod
    def _check_room(cls, model: Model, device: Device, capacity: int) -> None:
        """Raises a DeviceError if a run would not fit. It is called before anything is allocated."""

    def _divisions(self, dt: float, fraction: float) -> int:
        """Returns how many whole steps the coming one is cut into. Unlike `longest_step`, it is asked before each.

        The step ends at this `fraction` of the planned motion.
        """
        return 1

    def _attach(self, run: Run) -> None:
        """Called once, before any other method."""

    def _start(self) -> None:
        """Called once, after the pools are filled."""

    def _check_step(self) -> None:
        """Raises if it cannot take a step with the present settings."""

    def _before_step(self, dt: float) -> None:
        """Called at the start of each step, before emitters and colliders move."""

    def _spawn_batch(self, emitter: Emitter, schedule: Schedule, time: float, dt: float) -> SpawnBatch:
        return schedule.take(time, dt, emitter.rate)

    def _plan(self, step: Step) -> None:
        """Called in each step once its births are known, and before `uniforms`."""

    def _admit(self, rows: Rows) -> Rows:
        """Prepares for the particles of `System.add`, and returns those that may be added."""
        return rows

    def _before_write(self, changes: Changes) -> None:
        """Prepares for what `System.write` is about to set."""
