"""Launches the fused kernel: turns the records of the moment into its parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.particles._codegen.fusion import Kernels
from clarion.particles._codegen.layout import over_any, pack, packed
from clarion.particles._colliders.mesh_collider import MeshCollider, Obstacle
from clarion.particles._core import adding, uniforms
from clarion.particles._core.setup import Setup
from clarion.particles._core.storage import Storage
from clarion.particles._emitters.birth_tables import BirthTables, Table
from clarion.particles._emitters.emitters import Emitter
from clarion.particles._emitters.schedule import Clock, Schedule, SpawnBatch
from clarion.particles._emitters.table_emitters import Deformation, MeshEmitter, PictureEmitter
from clarion.particles._output.visitor import Visitor
from clarion.particles.checkpoint import Tree, require, take
from clarion.particles.placement import Placed, Sweep
from clarion.records import NonNegative

if TYPE_CHECKING:
    from clarion import Buffer, Kernel

_MOST_BIRTHS = 2**31  # in a step, which is also the largest capacity
_PARAMETER_BYTES = 65536  # the constant memory that every device has


class Stepper:
    """One run of a system, from time zero."""

    def __init__(self, storage: Storage, kernels: Kernels, setup: Setup, seed: int) -> None:
        self.storage, self._kernels, self._seed = storage, kernels, seed
        self.pools = [(emitter, emitter.pool) for emitter in setup.emitters if emitter.pool]
        self.time = 0.0
        self.started = False
        self.dropped_on_host = 0
        self.farthest_added = 0.0  # the greatest size of a coordinate that `add` was given
        self._fractions = 0.0, 0.0  # of the planned motion, at the two ends of this step
        self._sweeps: dict[Placed, Sweep] = {}
        self._frames: dict[Placed, tuple[object, object, bytes]] = {}
        self._schedules: dict[Emitter, Schedule] = {}
        self._obstacles: dict[Placed, Obstacle] = {}
        self._deformations: dict[Placed, Deformation] = {}
        self._parameters = storage.context.empty(_PARAMETER_BYTES, "u1")
        self._written = b""
        self._tables = BirthTables(storage.context)
        self.plan(setup)
        self._prepare_storage(setup)

    @property
    def nbytes(self) -> int:
        return self.storage.nbytes

    def check(self) -> None:
        """Raises if the run has broken down."""

    def substep(self, dt: float) -> float:
        """The seconds for which particles move at a time, in a step of `dt`."""
        return dt

    def state(self, setup: Setup) -> Tree:
        return {
            "time": self.time,
            "started": self.started,
            "dropped": self.dropped_on_host,
            "sweeps": _states(self._sweeps, [*setup.emitters, *setup.colliders]),
            "schedules": _states(self._schedules, setup.emitters),
            "obstacles": _states(self._obstacles, setup.colliders),
            "deformations": _states(self._deformations, setup.emitters),
            "farthest_added": self.farthest_added,
            "storage": self.storage.state(),
        }

    def restore(self, setup: Setup, state: Tree) -> None:
        """Takes up a saved run. This one must be new, and made from `setup`."""
        self.time, self.started = take(state, "time", float), take(state, "started", bool)
        require(0 <= self.time < math.inf, f"the time is {self.time}")
        self.dropped_on_host = take(state, "dropped", int)
        _restore(self._sweeps, [*setup.emitters, *setup.colliders], state["sweeps"])
        _restore(self._schedules, setup.emitters, state["schedules"])
        _restore(self._obstacles, setup.colliders, state["obstacles"])
        meshes = [record for record in self._sweeps if isinstance(record, MeshCollider)]
        emitters = [record for record in self._sweeps if isinstance(record, Emitter)]
        require(meshes == list(self._obstacles) and emitters == list(self._schedules), "a record's state is missing")
        shaped = [record for record in emitters if isinstance(record, MeshEmitter)]
        unchanged = [{"mesh": None, "jumps": False} if record in shaped else None for record in setup.emitters]
        later: Tree = {"deformations": unchanged, "farthest_added": 0.0} | state  # Clarion 0.1 saved neither
        _restore(self._deformations, setup.emitters, later["deformations"])
        require(shaped == list(self._deformations), "a record's state is missing")
        self.farthest_added = take(later, "farthest_added", NonNegative)
        self.storage.restore(state["storage"])

    def add(self, setup: Setup, rows: adding.Rows) -> NDArray[np.uint64]:
        self.farthest_added = max(self.farthest_added, float(np.abs(rows.positions).max(initial=0)))
        return adding.add(self.storage, rows)

    def plan(self, setup: Setup) -> None:
        """Notes where everything is to be at the end of the coming steps."""
        self._enlist(setup)
        for emitter, deformation in self._deformations.items():  # first, as it refuses a mesh with no area
            deformation.begin(self._sweeps[emitter])
        for motion in self._motions():
            motion.begin()
        self._fractions = 0.0, 0.0

    def _enlist(self, setup: Setup) -> None:
        placed = [*setup.emitters, *setup.colliders]
        if placed != list(self._sweeps):
            self._sweeps = {record: self._sweeps.get(record) or Sweep(record) for record in placed}
            self._schedules = {record: self._schedules.get(record) or Schedule(record) for record in setup.emitters}
            self._obstacles = {
                record: self._obstacles.get(record) or Obstacle(self.storage.context, record, self.storage.tiling)
                for record in setup.colliders
                if isinstance(record, MeshCollider)
            }
            self._deformations = {
                record: self._deformations.get(record) or Deformation(record)
                for record in setup.emitters
                if isinstance(record, MeshEmitter)
            }
            self._frames = {}

    def start(self, setup: Setup) -> None:
        """Fills the pools. It is put off until the first use, so that emitters can be put in place before then.

        An emitter that hands on its velocity is the exception: its first move is motion, unless it is teleported.
        """
        if self.started:
            return
        self._enlist(setup)
        for emitter in setup.emitters:
            if not emitter.inherit or self._sweeps[emitter].jumps:
                self._sweeps[emitter] = Sweep(emitter)
                if isinstance(emitter, MeshEmitter):
                    self._deformations[emitter] = Deformation(emitter)
        for record, deformation in self._deformations.items():
            deformation.hold(self._sweeps[record])
        self._prepare_storage(setup)
        if self.storage.clocked:
            self.storage.clock = Clock(setup.emitters[0].pool, setup.emitters[0].lifetime)
        self.started = True
        if self.pools:
            self._update_tables(setup)
            self._launch(setup, None, 0.0, [SpawnBatch()] * len(setup.emitters), self.storage.clock.size, filling=True)

    def step(self, setup: Setup, dt: float, fraction: float, visitor: Visitor | None, *, divides: bool) -> None:
        """One step, which ends at this fraction of the planned motion. `divides` lets a model take substeps."""
        self._kernels.get(setup, visitor, steps=True)  # a failed build must leave the run as it was
        self._update_tables(setup)  # and so must a picture that cannot be read
        self._prepare_storage(setup)
        for motion in self._motions():
            motion.move(fraction)
        self._fractions = self._fractions[1], fraction
        dues, room = [], _MOST_BIRTHS
        for emitter in setup.emitters:
            due = self._take(emitter, dt)
            if due.births > room:
                self.dropped_on_host += due.births - room
                due = due._replace(births=room, burst=min(due.burst, room))
            room -= due.births
            dues.append(due)
        self.time += dt
        self._launch(setup, visitor, dt, dues, self.storage.clock.advance(dt), divides=divides)

    def visit(self, setup: Setup, visitor: Visitor, items: int | None = None) -> None:
        """Runs the visitor over every tile in use, or over `items` work-items if it samples."""
        kernel = self._kernels.get(setup, visitor, steps=False).visit_particles
        self._write(self._head(setup, 0.0, 0, 0, filling=False))
        self._run(kernel, visitor, [], items)

    def _prepare_storage(self, setup: Setup) -> None:
        storage = self.storage
        if storage.clocked and not self._suits_clock(setup):
            storage.store_ages()
        for emitter in setup.emitters:
            storage.expect("lifetime", None if emitter.lifetime_spread else emitter.lifetime)
            storage.expect("color", emitter._shared_color())

    def _suits_clock(self, setup: Setup) -> bool:
        if len(setup.emitters) != 1 or any(collider.kill for collider in setup.colliders):
            return False
        pool = setup.emitters[0]
        if pool.rate or pool.burst or pool._requested or pool.lifetime_spread or not (pool.enabled and pool.pool):
            return False
        return not self.started or pool.lifetime == self.storage.clock.lifetime

    def _launch(
        self, setup: Setup, visitor: Visitor | None, dt: float, dues: list[SpawnBatch], reborn: int, *,
        filling: bool = False, divides: bool = True,
    ) -> None:  # fmt: skip
        births = sum(due.births for due in dues)
        parts = [self._head(setup, dt, births, reborn, filling=filling), *map(packed, setup.forces)]
        for collider in setup.colliders:
            parts += packed(collider), self._motion(collider)
            if obstacle := self._obstacles.get(collider):
                parts.append(obstacle.packed(self._sweeps[collider]))
        pool_end = 0
        for emitter, due, table_start in zip(setup.emitters, dues, self._tables.starts, strict=False):
            pool_end += emitter.pool
            extra = uniforms.emitter_tick(due, emitter.pool, pool_end, table_start)
            parts += packed(emitter), self._motion(emitter), pack(extra)
        self._write(b"".join(parts))
        if self.time == dt and not filling:
            self._add_inherited_velocity(setup, dt)
        if births:
            self.storage.allocate(births)
        self._run(self._kernels.get(setup, visitor, steps=True).step_particles, visitor, self._meshes())

    def _update_tables(self, setup: Setup) -> None:
        self._tables.update([self._table(emitter) for emitter in setup.emitters])

    def _table(self, emitter: Emitter) -> Table:
        if deformation := self._deformations.get(emitter):
            return deformation.table
        return emitter._table() if isinstance(emitter, PictureEmitter) else ()

    def _add_inherited_velocity(self, setup: Setup, dt: float) -> None:
        """Gives the pools the velocity that their emitters have in the first step."""
        if setup.model._has_inertia and any(self._inherited_speed(emitter, dt) for emitter, _ in self.pools):
            kernel = self._kernels.get(
                setup, None, steps=True, main="_emitters/pool_velocity.cl"
            ).add_inherited_velocity
            over_any(kernel, self.storage.reach)(*self.storage.arrays.values(), self._parameters, self._tables.buffer)

    def _inherited_speed(self, emitter: Emitter, dt: float) -> float:
        """About the greatest speed that births take from the emitter's motion in this step; 0 if it is still."""
        if not (emitter.inherit and dt):
            return 0.0
        sweep, deformation, travel = self._sweeps[emitter], self._deformations.get(emitter), 0.0
        if sweep.start is not sweep.end:
            reach = np.append(np.abs(np.asarray(emitter._extent())).max(axis=0), 1)
            travel = float(np.linalg.norm(np.abs(sweep.end - sweep.start) @ reach))
        if deformation and (farthest := deformation.farthest_move):
            share = self._fractions[1] - self._fractions[0]
            travel += farthest * share * float(np.linalg.norm(sweep.end[:3, :3], 2))
        return abs(emitter.inherit) * travel / dt

    def _motions(self) -> list[Sweep | Obstacle]:
        return [*self._sweeps.values(), *self._obstacles.values()]

    def _meshes(self) -> list[Buffer | None]:
        return [array for obstacle in self._obstacles.values() for array in obstacle.arrays]

    def _take(self, emitter: Emitter, dt: float) -> SpawnBatch:
        return self._schedules[emitter].take(self.time, dt, emitter.rate)

    def _stiffness(self) -> float:
        return 0.0

    def _head(self, setup: Setup, dt: float, births: int, reborn: int, *, filling: bool) -> bytes:
        storage = self.storage
        shared = {name: value for name, value in storage.shared.items() if value is not None}
        shared["stiffness"] = self._stiffness()
        tick = uniforms.tick(
            dt, self.time, self._seed, births, storage.pool_end, filling, storage.tiles, self._fractions,
            stripes=storage.stripes, **shared,
        )  # fmt: skip
        clock = storage.clock.values() | {"born": reborn}
        return pack(tick) + pack(clock) + packed(setup.appearance) + packed(setup.model)

    def _motion(self, record: Placed) -> bytes:
        sweep = self._sweeps[record]
        start, end, data = self._frames.get(record, (None, None, b""))
        if start is not sweep.start or end is not sweep.end:
            data = pack(record._motion(sweep.start, sweep.end))
            self._frames[record] = sweep.start, sweep.end, data
        return data

    def _write(self, parameters: bytes) -> None:
        if parameters != self._written:
            self._parameters._send(parameters)
            self._written = parameters

    def _run(
        self, kernel: Kernel, visitor: Visitor | None, meshes: list[Buffer | None], items: int | None = None
    ) -> None:
        storage = self.storage
        group = storage.tiling.group
        launch = kernel.over(storage.tiles_in_use * group, group=group) if items is None else over_any(kernel, items)
        books = self._parameters, self._tables.buffer, storage.free_counts, storage.allocated
        launch(*storage.arrays.values(), *books, *meshes, **(visitor.arguments if visitor else {}))


def _states(keepers: dict[Any, Any], records: Sequence[Placed]) -> list[Tree | None]:
    """None stands for a record that has no keeper, as when it was listed after the last step."""
    return [keepers[record].state() if record in keepers else None for record in records]


def _restore(keepers: dict[Any, Any], records: Sequence[Placed], states: list[Tree | None]) -> None:
    for record, state in zip(records, states, strict=True):
        if state is None:
            keepers.pop(record, None)
        else:
            keepers[record].restore(state)
