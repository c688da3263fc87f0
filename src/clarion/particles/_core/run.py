"""One run of a system from time zero. It takes the steps, and launches the kernels."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._bodies.bodies import Bodies
from clarion.particles._codegen.module import EngineModule
from clarion.particles._codegen.uploads import Uploads
from clarion.particles._colliders.deferral import Deferral
from clarion.particles._core.kinematics import Kinematics, restore_each, states_of
from clarion.particles._core.parameter_buffer import ParameterBuffer
from clarion.particles._core.recipes import Recipes
from clarion.particles._core.setup import Setup
from clarion.particles._core.solver import Solver, Step
from clarion.particles._core.system_programs import SystemPrograms
from clarion.particles._emitters.emitters import Emitter
from clarion.particles._emitters.requests import Requests
from clarion.particles._emitters.schedule import Clock, Schedule, SpawnBatch
from clarion.particles._events.listener import Feed
from clarion.particles._events.traffic import EventTraffic
from clarion.particles._output.visitor import Visitor
from clarion.particles._rules.rule import AnyRule, Pass
from clarion.particles._storage import adding
from clarion.particles._storage.storage import NO_ID, LaterBirths, Storage
from clarion.particles._storage.tiling import over_exactly
from clarion.particles._user_code.record import UserCode
from clarion.particles.checkpoint import Tree, require, take
from clarion.particles.trails.history import History
from clarion.records import NonNegative, revision

if TYPE_CHECKING:
    from clarion import Buffer, Kernel, Launch

_MOST_BIRTHS = 2**31  # in one step; this is also the largest capacity
_FEW_CORES = 4  # too few to be held back by memory; with 16, a second pass slows a frame by 5%
SPARE_STEP = 1e-6  # of the longest step: time beyond a whole number of steps that is taken for rounding
_NO_EVENTS: frozenset[str] = frozenset()


class Run:
    def __init__(
        self,
        storage: Storage,
        programs: SystemPrograms,
        setup: Setup,
        seed: int,
        requests_of: Callable[[Emitter], Requests],
    ) -> None:
        self.storage, self.programs, self.seed, self._requests_of = storage, programs, seed, requests_of
        self.pools = [(emitter, emitter.pool) for emitter in setup.emitters if emitter.pool]
        self.time = 0.0
        self.started = False
        self.dropped_on_host = 0
        self.farthest_added = 0.0  # the largest absolute coordinate that `add` was given
        self.kinematics = Kinematics(storage.context, storage.tiling)
        self.bodies = Bodies(storage.context, self.kinematics)
        self.trails: History | None = None
        self._deferral: Deferral | None = None
        self._schedules: dict[Emitter, Schedule] = {}
        self._model_module = None if isinstance(setup.model, UserCode) else setup.model._kernel_module()
        self._parameters = ParameterBuffer(storage.context, self._model_module)
        self._has_user_module = not isinstance(self._model_module, EngineModule | None)
        self._checked_revision = revision(setup.model)
        self.uploads = Uploads(storage.context, storage.capacity, storage.whole_capacity, storage.stripes)
        self.setup, self._recipes = setup, Recipes(setup, storage.tiling, _NO_EVENTS)
        self._passes: dict[AnyRule, Pass | None] = {}
        self.events = EventTraffic(storage)
        self._is_steady = False  # whether the last step was one that `step_again` can repeat
        self._use(self._recipes)
        self.solver = setup.model.solver(setup.model, storage.context, storage.capacity)
        self.solver._attach(self)
        self.plan()
        self._prepare_storage()

    @property
    def nbytes(self) -> int:
        parts = self.storage, self.solver, self.trails, self.events, self.uploads, self.bodies, *self._passes.values()
        return sum(each.nbytes for each in (*parts, self._deferral) if each)

    @property
    def raised_events(self) -> Sequence[str]:
        return self._recipes.raised

    @property
    def _fuses_visitor(self) -> bool:
        """Among colliders, a small CPU gains nothing from saving a pass over memory, and would build two long steps."""
        storage = self.storage
        if self.setup.colliders and storage.tiling.group == 1 and storage.context.device.compute_units <= _FEW_CORES:
            return False
        return self.solver.fuses_visitor

    def follow(self, setup: Setup, feeds: Sequence[Feed]) -> None:
        """Takes the records that are listed now, and the queues that its events go to."""
        self.uploads.epoch += 1
        listened = frozenset([feed.on for feed in feeds]) if feeds else _NO_EVENTS
        if not self._recipes.fit(setup, listened):
            self._use(Recipes(setup, self.storage.tiling, listened))
        self.events.feeds = feeds
        if self._recipes.has_assignments:
            self.bodies.follow(setup)

    def _use(self, recipes: Recipes) -> None:
        self.storage.store(recipes.needs)
        self.events.follow(recipes.setup.emitters, recipes.recorded, has_pool_deaths="pool_deaths" in recipes.needs)
        self.programs.use(recipes, self.storage)
        self._recipes, self.setup, recipes.has_assignments = recipes, recipes.setup, True
        known = self._passes
        self._passes = {rule: known[rule] if rule in known else rule._new_pass(self) for rule in self.setup.rules}

    def start(self) -> None:
        """Fills the pools. It is put off until the first use, so that emitters can be put in place before then."""
        if self.started:
            return
        emitters = self.setup.emitters
        self._follow()
        self.kinematics.settle(emitters)
        self._prepare_storage()
        if self.storage.clocked:
            self.storage.clock = Clock(emitters[0].pool, emitters[0].lifetime)
        self.started = True
        if self.pools:
            self.kinematics.update_tables(emitters)
            self._solve(Step(self, 0.0, [SpawnBatch()] * len(emitters), None, exact=False), self.storage.clock.size)
        self.solver._start()

    def plan(self) -> None:
        """Plans the motion of emitters and colliders to their present places, over the coming steps."""
        if self._recipes.has_assignments:
            self._follow()
            self.kinematics.free(list(self.bodies.listed))
        self.kinematics.plan(may_move=self._recipes.has_assignments)
        if self.bodies.listed:
            self.bodies.plan()

    def check_step(self, visitor: Visitor | None) -> None:
        """Raises, before anything changes, if a build fails or a setting or a visitor's argument is wrong."""
        setup, fused = self.setup, self._fuses_visitor
        if self._recipes.has_assignments:
            for record in setup.model, *setup.forces, *setup.emitters:
                record._packed()  # a user's class may give a wrong value, and a picture may be unreadable
            if revision(setup.model) != self._checked_revision:
                setup.model.check()
                self._checked_revision = revision(setup.model)
        if self._has_user_module:
            self._parameters.shown(self)  # checks the solver's uniforms
            self._common_arguments()  # and its buffers
        for record in self._recipes.with_checked_buffers:
            record._buffers(self.uploads)
        for each in filter(None, self._passes.values()):
            each.check()
        self.solver._check_step()
        self.trails = (self.trails or History(self.storage)) if setup.appearance.trail else None
        if visitor is None or not fused:
            self.programs.get("step")
        if visitor is not None:
            self.check_visitor(visitor, fused=fused)

    def check_visitor(self, visitor: Visitor, *, fused: bool = False, always: bool = False) -> None:
        """Raises if the visitor does not build, or has a wrong argument. Clarion's own are checked only if `always`."""
        built = self.programs.get("step" if fused else "visit", visitor)
        if always or built.has_user_visitor:  # the renderers check their own, and a small frame has no time to spare
            kernel = built.program["step_particles" if fused else "visit_particles"]
            self._over_tiles(kernel).check(*[None] * built.pointers, **visitor.arguments)

    def step(self, dt: float, fraction: float, visitor: Visitor | None, *, exact: bool) -> None:
        """Takes one step, which ends at this fraction of the planned motion. An `exact` step takes no substeps."""
        if self.solver._divides_steps and not exact:
            parts, start = self.solver._divisions(dt, fraction), self.kinematics.fractions[1]
            dt /= parts
            for part in range(1, parts):
                self._step(dt, start + (fraction - start) * part / parts, None, exact)
        self._step(dt, fraction, visitor, exact)

    def _step(self, dt: float, fraction: float, visitor: Visitor | None, exact: bool) -> None:
        solver, self._is_steady = self.solver, False
        solver._before_step(dt)
        if self._recipes.has_assignments or not self.kinematics.is_still:
            self.kinematics.update_tables(self.setup.emitters)
            self._prepare_storage()
            self._recipes.has_assignments = False
        self.kinematics.move(fraction)
        if self.bodies.listed:
            self.bodies.move(dt)
        batches = self._spawn_batches(dt)
        later = self.events.take(self.time, self.time + dt) if self.events.is_active else None
        self.time += dt
        fused = visitor if self._fuses_visitor else None
        self._solve(Step(self, dt, batches, fused, exact=exact, later=later), self.storage.clock.advance(dt))
        if self.trails:
            self.trails.record(self, dt)
        if visitor is not fused and visitor is not None:
            self.visit(visitor)
        if self.kinematics.is_still and type(solver) is Solver:
            has_more = self.trails or self.events.is_active or self._passes or self._has_user_module
            self._is_steady = self._recipes.changes_only_by_assignment and not has_more

    def step_again(self, setup: Setup, dt: float, visitor: Visitor | None, *, exact: bool) -> bool:
        """Takes a step that differs from the last only in its time and births, or returns False and does nothing.

        Python bounds the step of a small system, and such a step needs none of the checks and planning of the others.
        """
        recipes, storage = self._recipes, self.storage
        if not (self._is_steady and recipes.fit(setup, _NO_EVENTS)) or recipes.has_assignments:
            return False
        if not exact and not dt / self.solver.longest_step() - SPARE_STEP <= 1:
            return False
        fused = visitor if self._fuses_visitor else None
        built = self.programs.get("step", fused)
        if built.has_user_visitor or (visitor is not fused and self.programs.get("visit", visitor).has_user_visitor):
            return False
        self.kinematics.fractions = 0.0, 1.0
        batches = self._spawn_batches(dt)
        self.time += dt
        if births := self._parameters.write_for_next_step(self, dt, batches, storage.clock.advance(dt)):
            storage.allocate(births)
        self._over_tiles(built.program.step_particles)(*self._common_arguments(), **fused.arguments if fused else {})
        if visitor is not fused and visitor is not None:
            self.visit(visitor)
        return True

    def _spawn_batches(self, dt: float) -> list[SpawnBatch]:
        batches, room = [], _MOST_BIRTHS
        for emitter, schedule in self._schedules.items():
            batch = self.solver._spawn_batch(emitter, schedule, self.time, dt)
            if batch.births > room:
                self.dropped_on_host += batch.births - room
                batch = batch._replace(births=room, burst=min(batch.burst, room))
            room -= batch.births
            batches.append(batch)
        return batches

    def finish_bodies(self, step: Step) -> None:
        """Waits for the rigid bodies' motion in this step, and gives it to the kernels that are queued from now on."""
        self.bodies.finish()
        self._parameters.write_for_step(self, step.dt, step._batches, 0, filling=False)

    def launch_step(self, births: int, later: LaterBirths | None, dt: float, visitor: Visitor | None) -> None:
        if dt and self.time == dt:
            self._add_inherited_velocity()
        if births or later:
            self.storage.allocate(births, later)
        built, arguments = self.programs.get("step", visitor), self.arguments()
        launch, visitors = self._over_tiles(built.program.step_particles), visitor.arguments if visitor else {}
        if not built.defers:
            self._deferral = None  # It would hold on to the meshes that it last saw.
            launch(*arguments, **visitors)
            return
        self._deferral = self._deferral or Deferral(self.storage)
        meshes = list(map(self.kinematics.mesh_of, self.setup.colliders))
        arguments += self._deferral.prepare(meshes, has_event_births="event_births" in self._recipes.needs)
        launch(*arguments, **visitors)
        self._deferral.finish(built.program, arguments, visitors)

    def visit(self, visitor: Visitor, samples: int | None = None) -> None:
        """Runs the visitor over every tile in use. With `samples`, it visits only that many spaced batches."""
        built = self.programs.get("visit" if samples is None else "sample", visitor)
        kernel = built.program.visit_particles
        self._parameters.write_for_visit(self)
        launch = self._over_tiles(kernel) if samples is None else over_exactly(kernel, samples)
        launch(*self._common_arguments(), **visitor.arguments)

    def add(self, rows: adding.Rows) -> NDArray[np.uint64]:
        if "births" in self._recipes.needs:  # a fault in a rule must show before any particle is added
            self.check_step(None)
            self.programs.get("adding")
        if "own_size" in rows.attributes:
            self.storage.store({"own_size"})
            self._use(self._recipes)  # the storage may have a new array
        return self.insert(self.solver._admit(rows))

    def insert(self, rows: adding.Rows) -> NDArray[np.uint64]:
        """Adds particles that the solver has already admitted, and returns the ids of those that found room."""
        if not len(rows.positions):
            return np.empty(0, "u8")
        self.farthest_added = max(self.farthest_added, float(np.abs(rows.positions).max()))
        ids = adding.add(self.storage, rows)
        if "births" in self._recipes.needs:
            self._follow()
            self._parameters.write_for_step(self, 0.0, [], 0, filling=False)
            kernel = self.programs.get("adding").program.finish_adding
            over_exactly(kernel, len(ids))(*self.arguments(), ids, self.storage.indices())
            self.events.deliver(self)
        given: NDArray[np.uint64] = ids.read()
        return np.extract(given != np.uint64(NO_ID), given)

    def write(self, ids: NDArray[np.uint64], changes: adding.Changes) -> int:
        self.solver._before_write(changes)
        columns = dict(changes.columns)
        if "color" in columns and "color_residual" in self.storage.internal:
            columns["color_residual"] = np.zeros((len(ids), 4), "i2")
        alive = self.storage.write(ids, columns, places=changes.positions, speeds=changes.velocities)
        self._use(self._recipes)  # the storage may have a new array
        return alive

    def arguments(self) -> tuple[Buffer | None, ...]:
        """Returns the arguments for SYSTEM_PARAMETERS in the step program."""
        own = [buffer for record in self._recipes.with_buffers for buffer in record._buffers(self.uploads)]
        if self.events.is_active:
            own += self.events.buffers()
        return *self._common_arguments(), *self.kinematics.mesh_buffers(), *own

    def state(self) -> Tree:
        key, solver = self.solver._state_key, self.solver.state()
        return {
            "time": self.time,
            "started": self.started,
            "dropped": self.dropped_on_host,
            "farthest_added": self.farthest_added,
            "schedules": states_of(self._schedules, self.setup.emitters),
            "storage": self.storage.state(),
            **({"trails": self.trails.state()} if self.trails else {}),
            "events": self.events.state(),
            **({"bodies": self.bodies.state()} if self.bodies.listed else {}),
            **self.kinematics.state(self.setup),
            **({key: solver} if key and solver else solver),
        }

    def restore(self, state: Tree) -> None:
        """Resumes a saved run. This run must be new, and have the saved settings."""
        self.time, self.started = take(state, "time", float), take(state, "started", bool)
        require(0 <= self.time < math.inf, f"the time is {self.time}")
        self.dropped_on_host = take(state, "dropped", int)
        self.farthest_added = take({"farthest_added": 0.0} | state, "farthest_added", NonNegative)  # not in Clarion 0.1
        self.kinematics.restore(self.setup, state)
        restore_each(self._schedules, self.setup.emitters, state["schedules"])
        emitters = [record for record in self.kinematics.sweeps if isinstance(record, Emitter)]
        require(emitters == list(self._schedules), "a record's state is missing")
        self.storage.restore(state["storage"])
        self._use(self._recipes)
        if "events" in state:  # not in Clarion 0.1
            self.events.restore(state["events"])
        if "bodies" in state:
            self.bodies.restore(self.setup, state["bodies"])
        if "trails" in state:
            self.trails = self.trails or History(self.storage)
            self.trails.restore(state["trails"])
        key = self.solver._state_key
        self.solver.restore(state.get(key, {}) if key else state)

    def _follow(self) -> None:
        if self.kinematics.follow(self.setup):
            known = self._schedules
            self._schedules = {
                each: known.get(each) or Schedule(each, self._requests_of(each)) for each in self.setup.emitters
            }

    def _prepare_storage(self) -> None:
        storage = self.storage
        if storage.clocked and not self._suits_clock():
            storage.store_ages()
        for emitter in self.setup.emitters:
            storage.expect("lifetime", None if emitter.lifetime_spread else emitter.lifetime)
            storage.expect("color", emitter._shared_color())

    def _suits_clock(self) -> bool:
        """Returns whether the pool clock can stand in for stored ages.

        That needs a lone pool with one lifetime, which nothing kills, and no solver that might read the ages.
        """
        setup = self.setup
        if type(self.solver) is not Solver or len(setup.emitters) != 1 or any(each.kill for each in setup.colliders):
            return False
        if not self._recipes.needs.isdisjoint(("kills", "pool_deaths")):
            return False
        pool = setup.emitters[0]
        if pool.rate or pool.burst or pool.lifetime_spread or not (pool.enabled and pool.pool):
            return False
        if self._schedules[pool].requests.pending(pool):
            return False
        return not self.started or pool.lifetime == self.storage.clock.lifetime

    def _solve(self, step: Step, reborn: int) -> None:
        self.solver._plan(step)
        self._parameters.write_for_step(self, step.dt, step._batches, reborn, filling=not step.dt)
        if self._passes and step.dt:
            for rule in self.setup.rules:
                if own_pass := self._passes[rule]:
                    own_pass.apply(step)
        self.solver.step(step)
        if not step._has_run:
            raise ArgumentError(f"{type(self.solver).__name__}.step: it must call step.run()")
        if self.events.is_active:
            self.events.deliver(self)
        self.uploads.drop_unused()

    def _add_inherited_velocity(self) -> None:
        """Gives the pools the velocity that their emitters have in the first step."""
        if self.setup.model.takes_forces and any(self.kinematics.inherits_velocity(each) for each, _ in self.pools):
            kernel = self.programs.get("pool_velocity").program.add_inherited_velocity
            over_exactly(kernel, self.storage.high_water)(*self.arguments())

    def _common_arguments(self) -> tuple[Buffer | None, ...]:
        storage, module = self.storage, self._model_module
        shared = self._parameters.buffer, self.kinematics.tables.buffer, storage.free_counts, storage.allocated
        if module is None or not module.buffers:
            return *storage.arrays.values(), *shared, *self.setup.model._buffers(self.uploads)
        buffers = self.solver.buffers()
        if missing := module.buffers.keys() - buffers.keys():
            raise ArgumentError(f"{type(self.solver).__name__}.buffers: {min(missing)} is missing")
        return *storage.arrays.values(), *shared, *(buffers[name] for name in module.buffers)

    def _over_tiles(self, kernel: Kernel) -> Launch:
        group = self.storage.tiling.group
        return kernel.over(self.storage.tiles_in_use * group, group=group)
