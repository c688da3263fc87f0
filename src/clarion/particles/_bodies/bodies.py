"""A run's rigid bodies. Their poses are kept on the host, and their contacts are solved on the device.

A solver whose model has `_moves_bodies` does this in each step:
1. It calls `begin` and `forecast`. Each Body in `buffer` (see body.cl) then has its `motion` without the matter.
2. It writes each one's `push`, and may write its `lag`.
3. It calls `solve`, and then `finish`, which waits for the result and gives the colliders their true ends.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from clarion.errors import SimulationError
from clarion.particles._bodies.body import Body, Poses
from clarion.particles._bodies.contacts import MOST_BODIES, Contacts
from clarion.particles._bodies.forces import accelerated
from clarion.particles._bodies.hull import Floats
from clarion.particles._bodies.shapes import Shape, shape_key
from clarion.particles._bodies.solids import Solids
from clarion.particles._colliders.colliders import Collider, FiniteCollider, PlaneCollider, is_body
from clarion.particles.checkpoint import Tree, take
from clarion.particles.placement import Matrix
from clarion.records import NonNegative

if TYPE_CHECKING:
    from clarion import Context
    from clarion.particles._core.kinematics import Kinematics
    from clarion.particles._core.setup import Setup

_CENTRE, _INVERSE_INERTIA, _FREE, _PUSH, _MOTION = 0, slice(1, 4), slice(4, 6), slice(6, 8), slice(8, 10)  # of a Body
_VOLUME, _BODY_SHAPE = 12, (13, 4)
_GENTLE = 0.2  # m/s; slower impacts do not bounce
_STILL = 2e-6  # radii a step; a body that is slower and bears on something stays where it is


class Bodies:
    def __init__(self, ctx: Context, kinematics: Kinematics) -> None:
        self._context, self._kinematics = ctx, kinematics
        self.listed: dict[Collider, Body] = {}  # all of the system's
        self.own: list[Body] = []  # those that this system moves, and does not only meet
        self._borrowed: set[Collider] = set()
        self._shapes: dict[Collider, Shape] = {}
        self._solids: tuple[object, Solids] | None = None
        self._contacts: Contacts | None = None
        self._last_dt = 0.0

    @property
    def nbytes(self) -> int:
        return self._contacts.nbytes + self.buffer.nbytes if self._contacts else 0

    def follow(self, setup: Setup) -> None:
        """Takes the records' settings. Taking the same ones again changes nothing."""
        for record in setup.colliders:
            record._check_body()
        records = [record for record in setup.colliders if is_body(record)]
        if not records and not self.listed:
            return
        self._setup, known = setup, self.listed
        self._shapes = {each: self._shape_of(each) for each in setup.colliders if isinstance(each, FiniteCollider)}
        self.listed = {each: known.get(each) or Body(each, self._shapes[each]) for each in records}
        for record, body in self.listed.items():
            body.follow(body.shape if body.shape.key == self._shapes[record].key else self._shapes[record])
        self._borrowed &= self.listed.keys()
        self._choose_own()

    def share(self, leaders: Mapping[Collider, Body]) -> None:
        """Meets these bodies where another system moves them."""
        for record, body in self.listed.items():
            if record in leaders:
                self.listed[record] = leaders[record]
            elif record in self._borrowed:
                self.listed[record] = copy.copy(body)
        self._borrowed = self.listed.keys() & leaders.keys()
        self._choose_own()

    def poses(self) -> dict[Collider, Matrix]:
        return {record: body.matrix for record, body in self.listed.items()}

    def plan(self) -> None:
        for record, body in self.listed.items():
            self._kinematics.sweeps[record].end, body.fraction = body.matrix, 0.0

    def move(self, dt: float) -> None:
        """Gives each body's collider an end for this step, by supposing that the body keeps its speed."""
        before, fraction = self._kinematics.fractions
        if self.own:
            self._poses = Poses(self.own)
            self._set_ends(self.own, self._poses.moved(self._poses.motions, dt))
        borrowed = [body for record, body in self.listed.items() if record in self._borrowed]
        for reached in {body.fraction for body in borrowed}:
            bodies = [body for body in borrowed if body.fraction == reached]
            if reached == fraction:
                self._set_ends(bodies, [body.matrix for body in bodies])
            else:
                poses = Poses(bodies)
                self._set_ends(bodies, poses.moved(poses.motions, dt * (fraction - reached) / (fraction - before)))

    def begin(self, dt: float) -> None:
        """Applies the forces, and queues the search for contacts."""
        poses, solids, contacts = self._poses, self._table(), self._device()
        free = poses.motions.copy()
        free[:, 0] = accelerated(self._setup.forces, poses.centres, free[:, 0], dt)
        pushes = np.array([body.push for body in self.own]) * dt
        rows = np.zeros((len(self.own), *_BODY_SHAPE), "f4")
        rows[:, _CENTRE, :3], rows[:, _CENTRE, 3] = poses.centres, 1 / poses.masses
        rows[:, _INVERSE_INERTIA, :3], rows[:, _PUSH, :3] = poses.inverse_inertias, pushes
        rows[:, _FREE, :3] = rows[:, _MOTION, :3] = free
        rows[:, _VOLUME, 0] = [body.volume * body.shape.is_closed for body in self.own]
        self.buffer.write_bytes_async(rows.tobytes())

        others = solids.place(self._kinematics.sweeps, dt)
        self._radii = solids.radii[: len(self.own)]
        fastest = float(self._speeds(np.abs(free) + np.abs(pushes)).max())
        gentle = _GENTLE + 2 * float(np.abs(free - poses.motions).max())
        timing = dt / (self._last_dt or dt), (2 * fastest + others) * dt, gentle
        contacts.find(solids, self.buffer, timing, self._kinematics.tree_of)
        self._last_dt, self._is_forced = dt, (free != poses.motions).any(axis=(1, 2))

    def forecast(self) -> None:
        """Queues a first solve of the contacts, with the last step's `push`."""
        self._device().forecast(self.buffer, len(self.own), self._last_dt)

    def starting_motions(self) -> Floats:
        """Returns each body's velocity and spin as the step begins."""
        return self._poses.motions

    def bounds(self) -> tuple[Floats, Floats]:
        """Returns the low and the high corners of boxes round the bodies, as `begin` found them."""
        solids, count = self._table(), len(self.own)
        return solids.middles[:count] - solids.reaches[:count], solids.middles[:count] + solids.reaches[:count]

    def solve(self) -> None:
        """Queues the last solve, which leaves each body's true `motion`, and starts to read it."""
        self._device().finish(self.buffer, len(self.own), self._last_dt)
        self._reading = self.buffer.read_async(size=len(self.own) * 16 * _BODY_SHAPE[0])

    def finish(self) -> None:
        """Waits for the solve, and moves the bodies. The run must then write its parameters again."""
        dt, poses = self._last_dt, self._poses
        rows = self._reading.result().view("f4").reshape(-1, *_BODY_SHAPE)[:, :, :3].astype("f8")
        if not np.isfinite(rows).all():
            raise SimulationError("a body's velocity is no longer finite: look for a huge force, or a tiny density")
        moving, after = rows[:, _MOTION], rows[:, _FREE]
        speeds = np.maximum(self._speeds(moving), self._speeds(after))
        is_held = self._is_forced & (speeds * dt < _STILL * self._radii)
        moving[is_held] = after[is_held] = 0
        after[:, 1] = poses.precessed(after[:, 1], dt)
        ends = poses.moved(moving, dt)
        for body, end, motion, push in zip(self.own, ends, after, rows[:, _PUSH] / dt, strict=True):
            body.matrix, body.motion, body.push, body.fraction = end, motion, push, self._kinematics.fractions[1]
        self._set_ends(self.own, ends)

    def state(self) -> Tree:
        return {
            "each": [body.state() for body in self.listed.values()],
            "contacts": self._contacts.state() if self._contacts else None,
            "last_dt": self._last_dt,
        }

    def restore(self, setup: Setup, state: Tree) -> None:
        self.follow(setup)
        for body, saved in zip(self.listed.values(), state["each"], strict=True):
            body.restore(saved)
        self._last_dt = take(state, "last_dt", NonNegative)
        if state["contacts"] is not None:
            self._table()
            self._device().restore(state["contacts"])

    def _choose_own(self) -> None:
        moves = self._setup.model._moves_bodies
        self.own = [body for record, body in self.listed.items() if moves and record not in self._borrowed]
        self._is_table_stale = True

    def _shape_of(self, record: FiniteCollider) -> Shape:
        known = self._shapes.get(record)
        return known if known and known.key == shape_key(record) else Shape(self._context, record, known)

    def _table(self) -> Solids:
        """Returns the table of solids. It is made again only after a change of the list or of a shape."""
        if self._is_table_stale or self._solids is None:
            setup, records = self._setup, [body.record for body in self.own]
            others = [each for each in setup.colliders if not each.kill and each not in records]
            normals = [each.normal for each in others if isinstance(each, PlaneCollider)]
            key = records, others, normals, setup.model.tank, list(self._shapes.values())
            if self._solids is None or key != self._solids[0]:
                last, self._solids = self._solids, (key, Solids(records, others, setup.model.tank, self._shapes))
                if last and self._contacts and last[1].records != self._solids[1].records:
                    self._contacts.forget()
            self._solids[1].take_surfaces()
            self._is_table_stale = False
        return self._solids[1]

    def _device(self) -> Contacts:
        if self._contacts is None:
            self._contacts = Contacts(self._context)
            self.buffer = self._context.empty(MOST_BODIES * 16 * _BODY_SHAPE[0], "u1")
        return self._contacts

    def _speeds(self, motions: Floats) -> Floats:
        """Returns the greatest speed of any point of each body."""
        sizes = np.sqrt((motions**2).sum(axis=2))
        return np.asarray(sizes[:, 0] + sizes[:, 1] * self._radii)

    def _set_ends(self, bodies: Iterable[Body], ends: Sequence[Matrix]) -> None:
        self._kinematics.move_rigidly([body.record for body in bodies], ends)
