"""A particle system."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

from clarion.compute import Context
from clarion.errors import ArgumentError, FileError
from clarion.particles import checkpoint
from clarion.particles._codegen.fusion import Kernels
from clarion.particles._codegen.layout import Tiling
from clarion.particles._colliders.colliders import Collider
from clarion.particles._core import adding, saved_setup
from clarion.particles._core.diagnosis import Diagnosis
from clarion.particles._core.model import Ballistic, Model
from clarion.particles._core.setup import Setup
from clarion.particles._core.stepper import Stepper
from clarion.particles._core.storage import Storage
from clarion.particles._emitters.emitters import Emitter, Fillable, HoseEmitter
from clarion.particles._forces.forces import Force
from clarion.particles._output import reading
from clarion.particles._output.appearance import Appearance
from clarion.particles._output.visitor import Visitor
from clarion.particles._solvers.neighbours.model import Fluid, Interacting
from clarion.particles._solvers.neighbours.stepper import CrowdStepper
from clarion.records import Count, NonNegative, checked

if TYPE_CHECKING:
    from clarion import Buffer, ReadEvent

_MOST_SUBSTEPS = 1_000_000


class System:
    """Up to `capacity` particles on a device. Its lists of records, and their settings, may change between steps."""

    def __init__(
        self,
        ctx: Context,
        capacity: int,
        *,
        seed: int = 0,
        model: Model | None = None,
        emitters: Iterable[Emitter] = (),
        forces: Iterable[Force] = (),
        colliders: Iterable[Collider] = (),
        appearance: Appearance | None = None,
    ) -> None:
        self._context = ctx
        self._capacity: int = checked("capacity", Count, capacity)
        self._seed: int = checked("seed", Annotated[int, Meta(ge=0)], seed)
        self._model = Ballistic() if model is None else model
        self.emitters, self.forces = _listed("emitters", emitters), _listed("forces", forces)
        self.colliders = _listed("colliders", colliders)
        self.appearance = Appearance() if appearance is None else appearance
        self._listed: tuple[int, ...] = ()

        setup = self._setup()
        light = not (self._model._has_inertia or self.colliders)
        self._tiling = Tiling.choose(ctx.device, self._capacity, light=light)
        if isinstance(self._model, Interacting):  # neighbours in memory are no neighbours by slot
            self._tiling = self._tiling.without_lanes()
        self._kernels = Kernels(ctx, self._tiling)
        self._reader = reading.Reader(ctx, self._tiling, self._model)
        self._sampler = reading.Sampler()
        self._begin(setup)
        self._kernels.get(setup, None, steps=True)  # so that a fault in the user's source shows here

    def __repr__(self) -> str:
        return f"<System of {type(self._model).__name__}, capacity {self._capacity:,}, at {self.time:g} s>"

    @property
    def context(self) -> Context:
        return self._context

    @property
    def capacity(self) -> int:
        return self._capacity

    @property
    def seed(self) -> int:
        return self._seed

    @property
    def model(self) -> Model:
        return self._model

    @property
    def time(self) -> float:
        """Simulated seconds since the start."""
        return self._stepper.time

    @property
    def count(self) -> int:
        """How many particles are alive. It waits for the device."""
        setup = self._ready()
        count = self._stepper.storage.count()
        self._diagnosis.finish(setup)
        return count

    @property
    def recent_count(self) -> int:
        """`count` without the wait: each use starts a count, and gives the latest that has arrived (0 at first)."""
        self._ready()
        return self._stepper.storage.recent_count()

    @property
    def dropped(self) -> int:
        """How many births have found the system full. It waits for the device."""
        return self._stepper.storage.dropped() + self._stepper.dropped_on_host

    @property
    def lost(self) -> int:
        """How many particles have been removed because they were not finite. It waits for the device."""
        return self._stepper.storage.lost()

    @property
    def nbytes(self) -> int:
        """The device memory that the particles take now."""
        return self._stepper.nbytes

    @property
    def bounds(self) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """The low and high corners of a box around the emitters, finite colliders and a fluid's tank, if any."""
        tank = np.array(self._model.bounds) if isinstance(self._model, Fluid) else np.empty((0, 3))
        corners = np.concatenate([tank, *(r._world_corners() for r in (*self.emitters, *self.colliders))])
        return (corners.min(axis=0), corners.max(axis=0)) if len(corners) else None

    def step(self, dt: float, *, then: Visitor | None = None) -> None:
        """Takes exactly one step of `dt` seconds. `then` visits each particle in the same pass over memory."""
        self._take_steps(checked("step: dt", NonNegative, dt), 1, then, divides=False)

    def advance(self, seconds: float, *, then: Visitor | None = None) -> None:
        """Moves on by `seconds`, in equal steps no longer than the model's `max_step`. `then` joins the last."""
        seconds = checked("advance: seconds", NonNegative, seconds)
        steps = seconds / self._model.max_step
        if steps > _MOST_SUBSTEPS:
            raise ArgumentError(f"advance: {seconds:g} s needs {steps:.3g} steps; the limit is {_MOST_SUBSTEPS:,}")
        self._take_steps(seconds, max(math.ceil(steps - 1e-6), 1), then, divides=True)

    def visit(self, visitor: Visitor) -> None:
        """Calls the visitor for each live particle."""
        setup = self._ready()
        self._stepper.visit(setup, visitor)

    def add(
        self,
        position: ArrayLike,
        velocity: ArrayLike | None = None,
        *,
        lifetime: ArrayLike = math.inf,
        color: ArrayLike | str | None = (1, 1, 1, 1),
    ) -> NDArray[np.uint64]:
        """Adds a particle for each row of `position`, and returns the ids of those that found room.

        The other arguments have one value, or one for each particle. A `color` of None is white.
        """
        setup = self._ready()
        rows = adding.checked_rows(position, velocity, lifetime, (1, 1, 1, 1) if color is None else color)
        return self._stepper.add(setup, rows)

    def remove(self, ids: ArrayLike) -> int:
        """Removes particles by id, and returns how many of them were still alive."""
        self._ready()
        return self._stepper.storage.remove(adding.as_ids(ids))

    def read(self, *, order: Literal["id", "slot"] = "id") -> reading.State:
        """Waits, and copies the live particles to the host. The order of their slots needs no sort, so is quicker."""
        if order not in ("id", "slot"):
            raise ArgumentError(f'read: order must be "id" or "slot", got {order!r}')
        setup = self._ready()
        self._stepper.check()
        storage = self._stepper.storage
        had_hidden = storage.has_hidden
        state = self._reader.read(self._stepper, setup, by_id=order == "id")
        self._diagnosis.finish(setup)
        if storage.has_hidden and not had_hidden:  # the reader did not know that it had rows to leave out
            state = self._reader.read(self._stepper, setup, by_id=order == "id")
        return state

    def write_vertices(self, positions: Buffer, colors: Buffer | None = None, sizes: Buffer | None = None) -> None:
        """Fills float4 buffers (and a float one for sizes) with an entry for each slot.

        A live particle's position has w = 1. A free slot is all zeros, so it is transparent.
        """
        setup = self._ready()
        reading.write_vertices(self._stepper, setup, positions=positions, colors=colors, sizes=sizes)

    def sample(self, count: int) -> ReadEvent:
        """Starts reading the positions in up to `count` evenly spaced slots, as `write_vertices` gives them."""
        count = checked("sample: count", Annotated[int, Meta(ge=1)], count)
        setup = self._ready()
        return self._sampler.take(self._stepper, setup, count)

    def reset(self) -> None:
        """Goes back to time zero with the present settings, and with full hoses."""
        setup = self._setup()
        for emitter in setup.emitters:
            if isinstance(emitter, HoseEmitter):
                emitter.refill()
        self._begin(setup)

    def save(self, path: checkpoint.FilePath) -> None:
        """Waits, and writes a checkpoint. A save that fails leaves any earlier file whole."""
        checkpoint.write(path, {"systems": [self._state()]})

    @classmethod
    def load(cls, ctx: Context, path: checkpoint.FilePath, *, index: int = 0) -> System:
        """The system in a checkpoint, ready to go on. `index` chooses among those of a scene."""
        if not isinstance(ctx, Context):
            raise ArgumentError(f"load: expected a Context, got {type(ctx).__name__}")
        index = checked("load: index", Count, index)
        with checkpoint.opened(path) as tree:
            if index >= len(tree["systems"]):
                raise FileError(f"{path}: it has no system at index {index}, as it holds {len(tree['systems'])}")
            state = tree["systems"][index]
            system = cls(ctx, state["capacity"], seed=state["seed"], **saved_setup.rebuild(state))
            system._restore(state)
        return system

    def start(self) -> None:
        """Fills the pools and fills now. Otherwise that waits for the first use, so emitters can be placed first."""
        self._ready()

    def check(self) -> None:
        """Waits, raises if the run has broken down, and gives the warnings that are due."""
        self._stepper.check()
        if self._stepper.storage.clocked:
            self._stepper.storage.count()  # which finds any particle that it hides
        self._diagnosis.finish(self._setup())

    def _state(self) -> checkpoint.Tree:
        setup = self._setup()
        self._stepper.check()  # a broken run must not replace a good checkpoint
        run = None if self._has_new_pools(setup) else self._stepper.state(setup)
        return {"capacity": self._capacity, "seed": self._seed, **saved_setup.describe(setup), "run": run}

    def _difference(self, state: checkpoint.Tree) -> str | None:
        return saved_setup.difference(self._setup(), state)

    def _restore(self, state: checkpoint.Tree) -> None:
        """Takes up a saved run. This system must be unused, and have the saved settings."""
        setup = self._setup()
        saved_setup.restore(setup, state)
        if state["run"] is not None:
            self._stepper.restore(setup, state["run"])

    def _begin(self, setup: Setup) -> None:
        pooled = sum(emitter.pool for emitter in setup.emitters)
        if pooled > self._capacity:
            raise ArgumentError(f"capacity: the emitters' pools need {pooled:,} slots, but it is {self._capacity:,}")
        for name in "_stepper", "_diagnosis":  # frees the last run's memory first
            self.__dict__.pop(name, None)
        storage = self._new_storage(pooled)
        folded_seed = (self._seed + (self._seed >> 32) * 0x9E3779B1) % 2**32
        stepper = CrowdStepper if isinstance(self._model, Interacting) else Stepper
        self._stepper: Stepper = stepper(storage, self._kernels, setup, folded_seed)
        self._diagnosis = Diagnosis(self._stepper)

    def _new_storage(self, pooled: int) -> Storage:
        return Storage(self._context, self._capacity, self._tiling, self._model._arrays, pool_end=pooled)

    def _take_steps(self, seconds: float, steps: int, then: Visitor | None, *, divides: bool) -> None:
        setup = self._ready()
        if not seconds:
            if then is not None:
                self._stepper.visit(setup, then)
            return
        self._stepper.plan(setup)
        for step in range(1, steps + 1):
            self._stepper.step(setup, seconds / steps, step / steps, then if step == steps else None, divides=divides)
        self._diagnosis.after_steps(setup, seconds / steps)

    def _ready(self) -> Setup:
        setup = self._setup()
        if self._has_new_pools(setup):
            self._begin(setup)
        self._stepper.start(setup)
        return setup

    def _has_new_pools(self, setup: Setup) -> bool:
        changed = [(emitter, emitter.pool) for emitter in setup.emitters if emitter.pool] != self._stepper.pools
        if changed and self._stepper.started:
            raise ArgumentError("pool: a running system's pools are fixed; call reset() after changing one")
        return changed

    def _setup(self) -> Setup:
        """The same object for as long as the same records are listed. It keeps them alive, and so their ids apart."""
        listed = tuple(map(id, (self.appearance, *self.emitters, None, *self.forces, None, *self.colliders)))
        if listed != self._listed:
            setup = Setup(self._model, tuple(self.emitters), tuple(self.forces), tuple(self.colliders), self.appearance)
            setup.check()
            self._checked, self._listed = setup, listed
        if not isinstance(self._model, Fluid):
            for emitter in self._checked.emitters:
                if isinstance(emitter, Fillable) and emitter.fill:
                    raise ArgumentError("fill: only a Fluid has a spacing to fill at; use burst or pool")
        return self._checked


def _listed(name: str, records: Iterable[Any]) -> list[Any]:
    if not isinstance(records, Iterable):
        raise ArgumentError(f"{name}: expected a list, got {type(records).__name__}")
    return list(records)
