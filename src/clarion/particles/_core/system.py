"""A particle system."""

from __future__ import annotations

import math
import weakref
from collections.abc import Collection, Iterable, Mapping, MutableMapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

from clarion.compute import Context
from clarion.errors import ArgumentError, FileError
from clarion.fields.meshing import Meshing
from clarion.particles import checkpoint
from clarion.particles._bodies import sharing
from clarion.particles._colliders.colliders import Collider
from clarion.particles._core import saved_setup
from clarion.particles._core.diagnosis import Diagnosis
from clarion.particles._core.model import Model
from clarion.particles._core.recipes import Recipes
from clarion.particles._core.run import SPARE_STEP, Run
from clarion.particles._core.setup import Setup
from clarion.particles._core.stepping import advance_together
from clarion.particles._core.system_programs import SystemPrograms
from clarion.particles._emitters.emitters import LIVE_SYSTEMS, Emitter, HoseEmitter
from clarion.particles._emitters.requests import Requests
from clarion.particles._events import links
from clarion.particles._events.emitter import EventEmitter
from clarion.particles._events.linked import Linked
from clarion.particles._events.listener import Listener
from clarion.particles._events.reader import EventReader
from clarion.particles._forces.forces import Force
from clarion.particles._output import reading
from clarion.particles._output.appearance import Appearance
from clarion.particles._output.surface import Surfacer, spacing_of
from clarion.particles._output.visitor import Visitor
from clarion.particles._rules.rule import AnyRule
from clarion.particles._solvers.ballistic import Ballistic
from clarion.particles._storage import adding
from clarion.particles._storage.attributes import Attribute, own_attributes
from clarion.particles._storage.storage import Storage
from clarion.particles._storage.tiling import Tiling
from clarion.particles.placement import Matrix, Placed
from clarion.particles.volumes.grid import GasGrid
from clarion.particles.volumes.volume import Volume, read_volume, write_volume
from clarion.records import Count, NonNegative, checked

if TYPE_CHECKING:
    from clarion import Buffer, ReadEvent
    from clarion.geometry import Mesh
    from clarion.types.datatype import TypeLike

_MOST_SUBSTEPS = 1_000_000


class System:
    """Up to `capacity` particles on a device. Its lists of records, and their settings, may change between steps.

    The model, emitters, forces, colliders and rules run as one kernel. A new value of a setting is checked as it is
    set, and compiles nothing. A different list of forces, colliders or rules builds a new kernel, and so may a new kind
    of emitter. A context keeps its latest kernels, so a second system of the same make-up does not build them again. A
    call that is refused changes nothing.

    Pools take the first slots, and other births take the free slots that remain. An id has 64 bits. The low half is the
    slot, and the high half counts the particles that held that slot before.

    A particle whose position or velocity is not finite is removed, and is in no reading, cache or picture. `read`,
    `count` and `check` give any warning that is due. Steps do not wait for the device, so they may give one a few
    hundred frames late.
    """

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
        attributes: Mapping[str, TypeLike] | None = None,
        rules: Iterable[AnyRule] = (),
    ) -> None:
        self._context = ctx
        self._capacity: int = checked("capacity", Count, capacity)
        self._seed: int = checked("seed", Annotated[int, Meta(ge=0)], seed)
        self._model = Ballistic() if model is None else model
        self.emitters, self.forces = _listed("emitters", emitters), _listed("forces", forces)
        self.colliders, self.rules = _listed("colliders", colliders), _listed("rules", rules)
        self.appearance = Appearance() if appearance is None else appearance
        self._listed: tuple[int, ...] = ()
        self._listeners: weakref.WeakSet[Listener] = weakref.WeakSet()
        self._own_attributes: tuple[Attribute, ...] = ()
        if attributes is not None:
            self._own_attributes = own_attributes(attributes, self._setup().attributes)
            self._listed = ()

        setup = self._setup()
        light = not (self._model.takes_forces or self.colliders)
        self._tiling = Tiling.choose(ctx.device, self._capacity, light=light)
        if not self._model._storage.by_slot:  # a batch needs consecutive slots, which sorted entries do not have
            self._tiling = self._tiling.without_lanes()
        self._programs = SystemPrograms(ctx, self._tiling)
        self._requests_of = partial(_requests_in, weakref.WeakKeyDictionary())
        self._reader = reading.Reader(ctx, self._tiling, setup.attributes)
        self._sampler, self._surfacer = reading.Sampler(), Surfacer()
        self._begin(setup)
        self._follow(setup)
        self._run.check_step(None)  # so that a fault in the user's source shows here
        LIVE_SYSTEMS[id(self)] = self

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
    def attributes(self) -> tuple[Attribute, ...]:
        """The attributes that the model and then this system add to the standard ones. See `State.attributes`."""
        return *self._model.attributes, *self._own_attributes

    @property
    def source(self) -> str:
        """The generated OpenCL C that steps this system, for the records that are listed now."""
        self._update()
        return self._programs.get("step").source

    @property
    def time(self) -> float:
        """Simulated seconds since the start."""
        return self._run.time

    @property
    def count(self) -> int:
        """The number of live particles. Blocks until the device has finished."""
        self.start()
        count = self._run.storage.count()
        self._diagnosis.finish()
        return count

    @property
    def recent_count(self) -> int:
        """A `count` that does not block. Each use starts a count, and returns the latest to finish (0 at first)."""
        self.start()
        return self._run.storage.recent_count()

    @property
    def dropped(self) -> int:
        """The number of births that found the system full. Blocks until the device has finished."""
        return self._run.storage.dropped() + self._run.dropped_on_host

    @property
    def dropped_events(self) -> int:
        """The number of events beyond its emitters' `max_events`. Blocks until the device has finished."""
        return self._run.events.dropped

    @property
    def lost(self) -> int:
        """The number of particles removed because they were not finite. Blocks until the device has finished."""
        return self._run.storage.lost()

    @property
    def nbytes(self) -> int:
        """The bytes of device memory that the particles take now.

        A value is stored only once something needs it, and is then kept until `reset`. Colours that change in each step
        take 8 more bytes a slot, so that a slow fade is not rounded away. Delays and "path" events take 4 each.

        No ages or ids are stored if the only emitter has a `pool` and no `rate`, `burst` or `lifetime_spread`. Its
        particles respawn in slot order, so their ages follow from the time. With `Lorenz` or `Flow`, a particle then
        takes 12 bytes. That saving ends with `add`, `write`, `remove`, `emit`, anything that kills or waits for deaths,
        a pair rule, a region, a delay, a change of `lifetime`, or disabling the emitter.
        """
        return self._run.nbytes

    @property
    def bounds(self) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """The low and high corners of a box around the emitters, goals, finite colliders and the model's tank."""
        tank = np.empty((0, 3)) if self._model.tank is None else np.array(self._model.tank)
        placed = (each for each in (*self.emitters, *self.forces, *self.colliders) if isinstance(each, Placed))
        corners = np.concatenate([tank, *(each._world_corners() for each in placed)])
        return (corners.min(axis=0), corners.max(axis=0)) if len(corners) else None

    def step(self, dt: float, *, then: Visitor | None = None) -> None:
        """Takes exactly one step of `dt` seconds. `then` visits each particle, mostly in the same pass."""
        advance_together([self], checked("step: dt", NonNegative, dt), [then], exact=True)

    def advance(self, seconds: float, *, then: Visitor | None = None) -> None:
        """Advances by `seconds`, in equal steps no longer than the model's `max_step`. `then` runs in the last step."""
        advance_together([self], checked("advance: seconds", NonNegative, seconds), [then], exact=False)

    def visit(self, visitor: Visitor) -> None:
        """Calls the visitor for each live particle."""
        self._update()
        if not self._run.started:  # a wrong visitor must not start the system
            self._run.check_visitor(visitor)
            self._run.start()
        self._run.visit(visitor)

    def add(
        self,
        position: ArrayLike,
        velocity: ArrayLike | None = None,
        *,
        lifetime: ArrayLike = math.inf,
        color: ArrayLike | str | None = (1, 1, 1, 1),
        size: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
    ) -> NDArray[np.uint64]:
        """Adds a particle for each row of `position`, and returns the ids of those that found room.

        The other arguments have one value, or one for each particle. A `color` of None is white. A `size` is a diameter
        in metres, which replaces the appearance's. `attributes` gives stored attributes by name; those that it leaves
        out are zero. Birth rules run afterwards.

        Blocks until the device has finished.
        """
        color = (1, 1, 1, 1) if color is None else color
        rows = adding.checked_rows(position, velocity, lifetime, color, attributes, self.attributes, size)
        self.start()
        return self._run.add(rows)

    def write(
        self,
        ids: ArrayLike,
        position: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        *,
        lifetime: ArrayLike | None = None,
        color: ArrayLike | str | None = None,
        size: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
    ) -> int:
        """Sets what is given for the particles with these ids, and returns how many of them were still alive.

        Each argument has one value, or one for each id.

        Blocks until the device has finished.
        """
        checked_ids = adding.as_ids("write", ids)
        if len(np.unique(checked_ids)) < len(checked_ids):
            raise ArgumentError("write: the same id is listed twice")
        if velocity is not None and not self._model.takes_forces:
            raise ArgumentError(f"write: {type(self._model).__name__} sets the velocity itself")
        given = {"position": position, "velocity": velocity, "lifetime": lifetime, "color": color, "size": size}
        changes = adding.checked_changes(len(checked_ids), given | {"attributes": attributes}, self.attributes)
        self.start()
        return self._run.write(checked_ids, changes) if len(checked_ids) else 0

    def remove(self, ids: ArrayLike) -> int:
        """Removes particles by id, and returns how many of them were still alive.

        It runs no `on_death` rule and raises no event. Blocks until the device has finished.
        """
        checked_ids = adding.as_ids("remove", ids)
        self.start()
        return self._run.storage.remove(checked_ids)

    def listen(self, on: str, **settings: Any) -> EventReader:
        """Starts collecting the events with this name. The keywords are the settings of an `EventReader`."""
        reader = EventReader(on=on, **settings)
        reader._attach(self)
        return reader

    def remaining(self, hose: HoseEmitter) -> int:
        """Returns how many particles the hose has left to pour in this system."""
        if not isinstance(hose, HoseEmitter) or hose not in self.emitters:
            raise ArgumentError("remaining: expected one of this system's HoseEmitters")
        return self._requests_of(hose).remaining(hose)

    def pose(self, collider: Collider) -> Matrix:
        """Returns the collider's 4x4 matrix now. A rigid body's follows its motion; any other's is its `transform`."""
        if not isinstance(collider, Collider) or collider not in self.colliders:
            raise ArgumentError("pose: expected one of this system's colliders")
        self._update()
        body = self._run.bodies.listed.get(collider)
        return body.matrix if body else collider.transform

    def read(self, *, order: Literal["id", "slot"] = "id") -> reading.State:
        """Waits for the device, and copies the live particles to the host. Slot order is quicker: it needs no sort.

        The arrays are yours while you hold them or a view of them. After that, the system reuses their memory for the
        next read. Reading also keeps about 4 bytes a slot on the device, or 20 once it has had to sort, for at most
        2^24 slots. `nbytes` counts neither.
        """
        if order not in ("id", "slot"):
            raise ArgumentError(f'read: order must be "id" or "slot", got {order!r}')
        self.start()
        self._run.solver.check()
        storage = self._run.storage
        had_hidden = storage.has_hidden
        state = self._reader.read(self._run, by_id=order == "id")
        self._diagnosis.finish()
        if storage.has_hidden and not had_hidden:  # the reader did not know that it had rows to leave out
            state = self._reader.read(self._run, by_id=order == "id")
        return state

    def surface(self, **settings: float) -> Mesh | None:
        """Returns the liquid's closed surface, with normals, velocities and colours, or None if there is no liquid.

        The keywords are the settings of `Meshing`. Blocks until the device has finished.
        """
        meshing = Meshing(**settings)
        spacing_of(self._model)
        self.start()
        self._run.solver.check()
        return self._surfacer.read(self._run, meshing)

    def volume(self, *, velocity: bool = True, crop: bool = False) -> Volume:
        """Waits for the device, and copies a gas's grid to the host. `crop` keeps only a box round what it holds."""
        gas = self._gas_grid("volume")
        self._run.solver.check()
        return read_volume(gas, velocity=velocity, crop=crop)

    def write_volume(
        self,
        *,
        smoke: ArrayLike | None = None,
        temperature: ArrayLike | None = None,
        fuel: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
    ) -> None:
        """Sets what is given in every cell of a gas. Each is one value, or an array as `volume` gives it."""
        given = {"smoke": smoke, "temperature": temperature, "fuel": fuel, "velocity": velocity}
        write_volume(self._gas_grid("write_volume"), given)

    def write_vertices(self, positions: Buffer, colors: Buffer | None = None, sizes: Buffer | None = None) -> None:
        """Fills float4 buffers (and a float one for sizes) with an entry for each slot.

        A live particle's position has w = 1. A free slot is all zeros, so it is transparent.
        """
        targets = {"positions": positions, "colors": colors, "sizes": sizes}
        self._update()
        reading.check_vertex_buffers(self._run, targets)
        self._run.start()
        reading.write_vertices(self._run, targets)

    def sample(self, count: int) -> ReadEvent:
        """Starts reading the positions in up to `count` evenly spaced slots, as `write_vertices` gives them.

        If events feed the system, the slots are evenly spaced among the live ones.
        """
        count = checked("sample: count", Annotated[int, Meta(ge=1)], count)
        self.start()
        return self._sample(count, with_radii=False)

    def reset(self) -> None:
        """Goes back to time zero with the present settings. It refills hoses, and drops pending `emit` bursts."""
        setup = self._check_reset()
        for emitter in setup.emitters:
            self._requests_of(emitter).reset(emitter)
        self._begin(setup)

    def save(self, path: checkpoint.FilePath) -> None:
        """Waits for the device, and writes a checkpoint. A save that fails leaves any earlier file whole.

        Changes that are waiting for the next step, such as a move or an `emit`, are saved too. Saving does not change
        the run. A run that has broken down raises `SimulationError`, and is not saved.

        The data goes to a hidden `.partial` file, which replaces the target once it is on the disk. The next save to
        that name removes a `.partial` that a killed process has left.
        """
        checkpoint.write(path, {"systems": [self._state()]})

    @classmethod
    def load(cls, ctx: Context, path: checkpoint.FilePath, *, index: int = 0) -> System:
        """Loads a system from a checkpoint. `index` chooses one if the file holds several.

        A damaged file, or one of a newer version, raises `FileError`. Import any class of your own that the file names
        before you load it.
        """
        require_context(ctx)
        index = checked("load: index", Count, index)
        with checkpoint.opened(path) as tree:
            if index >= len(tree["systems"]):
                raise FileError(f"{path}: it has no system at index {index}, as it holds {len(tree['systems'])}")
            return cls._from_state(ctx, tree["systems"][index])

    def start(self) -> None:
        """Spawns the pools and fills now. By default they wait for the first use, so emitters can be placed first."""
        self._update()
        self._run.start()

    def check(self) -> None:
        """Waits for the device, raises if the run has broken down, and issues any pending warnings."""
        self._follow(self._setup())
        self._run.solver.check()
        if self._run.storage.clocked:
            self._run.storage.count()  # counting finds the non-finite particles that a clocked pool hides
        self._diagnosis.finish()

    @classmethod
    def _from_state(cls, ctx: Context, state: checkpoint.Tree, earlier: Sequence[System] = ()) -> System:
        records = saved_setup.rebuild(ctx, state)
        sharing.link_shared(records["colliders"], state["colliders"], earlier)
        system = cls(ctx, state["capacity"], seed=state["seed"], **records)
        system._restore(state)
        return system

    def _state(self, saved_with: Sequence[System] = ()) -> checkpoint.Tree:
        setup = self._follow(self._setup())
        self._run.solver.check()  # a broken run must not replace a good checkpoint
        records = saved_setup.describe(setup)
        for emitter, saved in zip(setup.emitters, records["emitters"], strict=True):
            saved["state"] |= self._requests_of(emitter).state(emitter)
        links.name_sources(self, records, saved_with)
        sharing.name_shared(self, records["colliders"], saved_with)
        run = None if self._has_new_pools(setup) else self._run.state()
        return {"capacity": self._capacity, "seed": self._seed, **records, "run": run}

    def _difference(self, state: checkpoint.Tree) -> str | None:
        return saved_setup.difference(self._setup(), state)

    def _restore(self, state: checkpoint.Tree) -> None:
        """Resumes a saved run. This system must be unused, and have the saved settings."""
        setup = self._follow(self._setup())
        saved_setup.restore(setup, state)
        for emitter, saved in zip(setup.emitters, state["emitters"], strict=True):
            self._requests_of(emitter).restore(emitter, saved["state"])
        if state["run"] is not None:
            self._run.restore(state["run"])

    def _gas_grid(self, caller: str) -> GasGrid:
        if self._model.has_volume:
            self.start()
        if self._run.solver._gas is None:
            raise ArgumentError(f"{caller}: {type(self._model).__name__} is no gas")
        return self._run.solver._gas

    def _sample(self, count: int, *, with_radii: bool) -> ReadEvent:
        return self._sampler.take(self._run, count, with_radii=with_radii)

    def _lists(self, emitter: Emitter) -> bool:
        return isinstance(self.emitters, Collection) and emitter in self.emitters

    def _check_reset(self) -> Setup:
        setup = self._setup()
        self._check_new_run(setup)
        return setup

    def _check_new_run(self, setup: Setup) -> int:
        """Raises if a run cannot begin with these records. Returns the slots that their pools take."""
        pooled = sum(emitter.pool for emitter in setup.emitters)
        if pooled > self._capacity:
            raise ArgumentError(f"capacity: the emitters' pools need {pooled:,} slots, but it is {self._capacity:,}")
        self._model.check()
        self._model.solver._check_room(self._model, self._context.device, self._capacity)
        if hasattr(self, "_run"):  # what refuses the records must do so while the present run still exists
            Recipes(setup, self._tiling, frozenset())
        return pooled

    def _begin(self, setup: Setup) -> None:
        pooled = self._check_new_run(setup)
        for name in "_run", "_diagnosis":  # frees the last run's memory first
            self.__dict__.pop(name, None)
        folded_seed = (self._seed + (self._seed >> 32) * 0x9E3779B1) % 2**32
        self._run: Run = Run(self._new_storage(setup, pooled), self._programs, setup, folded_seed, self._requests_of)
        self._diagnosis = Diagnosis(self._run)

    def _new_storage(self, setup: Setup, pooled: int) -> Storage:
        return self._model._storage(self._context, self._capacity, self._tiling, setup, pool_end=pooled)

    def _step_again(self, seconds: float, then: Visitor | None, *, exact: bool) -> bool:
        """The short way of `Run.step_again`, for a system that is linked to no other."""
        if self._linked or self._listeners or not self._run.step_again(self._setup(), seconds, then, exact=exact):
            return False
        self._diagnosis.after_steps(seconds)
        return True

    def _count_steps(self, seconds: float, then: Visitor | None, *, exact: bool) -> int:
        """Returns how many steps the call needs. It makes every check that could refuse it, and changes no particle."""
        self._update()
        if self._linked:
            links.require_sources(self)
        if not seconds:
            if then is not None:
                self._run.check_visitor(then)
            return 0
        self._run.check_step(then)
        if exact:
            return 1
        longest = self._run.solver.longest_step()
        if not longest > 0:
            raise ArgumentError(f"{type(self._run.solver).__name__}.longest_step: expected more than 0, got {longest}")
        if (steps := seconds / longest) > _MOST_SUBSTEPS:
            raise ArgumentError(f"advance: {seconds:g} s needs {steps:.3g} steps; the limit is {_MOST_SUBSTEPS:,}")
        return max(math.ceil(steps - SPARE_STEP), 1)

    def _update(self) -> None:
        """Hands the records that are listed now to the run."""
        setup = self._setup()
        if self._has_new_pools(setup):
            self._begin(setup)
        self._follow(setup)

    def _follow(self, setup: Setup) -> Setup:
        self._run.follow(setup, links.feeds_from(self) if self._event_emitters or self._listeners else ())
        return setup

    def _has_new_pools(self, setup: Setup) -> bool:
        changed = [(emitter, emitter.pool) for emitter in setup.emitters if emitter.pool] != self._run.pools
        if changed and self._run.started:
            raise ArgumentError("pool: a running system's pools are fixed; call reset() after changing one")
        return changed

    def _setup(self) -> Setup:
        """Returns the checked records, as one object until a list changes.

        That object keeps the records alive, so a new record cannot reuse one of their ids.
        """
        records = self.appearance, *self.emitters, None, *self.forces, None, *self.colliders, None, *self.rules
        listed = tuple(map(id, records))
        if listed != self._listed:
            lists = tuple(self.emitters), tuple(self.forces), tuple(self.colliders)
            setup = Setup(self._model, *lists, self.appearance, tuple(self.rules), self._own_attributes)
            setup.check()
            self._checked, self._listed = setup, listed
            self._event_emitters = [each for each in setup.emitters if isinstance(each, EventEmitter)]
            self._linked = [each for each in setup.records if isinstance(each, Linked)]
        self._checked.check_fills()
        return self._checked


def require_context(ctx: object) -> None:
    """Call this before opening a checkpoint, within which the error would be reported as damage to the file."""
    if not isinstance(ctx, Context):
        raise ArgumentError(f"load: expected a Context, got {type(ctx).__name__}")


def _requests_in(known: MutableMapping[Emitter, Requests], emitter: Emitter) -> Requests:
    """Returns a system's requests for this emitter. They survive a reset, and the emitter's removal from the list."""
    if emitter not in known:
        known[emitter] = Requests(emitter)
    return known[emitter]


def _listed(name: str, records: Iterable[Any]) -> list[Any]:
    if not isinstance(records, Iterable):
        raise ArgumentError(f"{name}: expected a list, got {type(records).__name__}")
    return list(records)
