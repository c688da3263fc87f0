"""Where a system's emitters and colliders are, and what shape they have, in each step of a planned motion."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clarion.particles._codegen.module import layouts
from clarion.particles._colliders.colliders import COLLIDERS, Collider, packed_rigid_motions
from clarion.particles._colliders.mesh_collider import MeshBuffers, MeshCollider
from clarion.particles._core.setup import Setup
from clarion.particles._emitters.birth_tables import BirthTables, Table
from clarion.particles._emitters.emitters import Emitter
from clarion.particles._emitters.options.birth_options import BirthOptions
from clarion.particles._emitters.table_emitters import Deformation, MeshEmitter, PictureEmitter
from clarion.particles._storage.tiling import Tiling
from clarion.particles.checkpoint import Tree, require
from clarion.particles.placement import Matrix, Placed, Sweep

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.geometry import BVH

_NO_COLLIDER = bytes(sum(layout.nbytes for layout in layouts(COLLIDERS)))  # a placeholder, as C has no empty arrays


class Kinematics:
    def __init__(self, ctx: Context, tiling: Tiling) -> None:
        self._context, self._tiling = ctx, tiling
        self.sweeps: dict[Placed, Sweep] = {}
        self.tables = BirthTables(ctx)
        self.fractions = 0.0, 0.0  # of the planned motion, at the two ends of this step
        self._packed: dict[Placed, tuple[object, object, bytes]] = {}
        self._meshes: dict[Placed, MeshBuffers] = {}
        self._deformations: dict[Placed, Deformation] = {}
        self._options: dict[Emitter, BirthOptions] = {}
        self._regions: list[Sweep] = []  # of the emitters, in the planned motion
        self._motions: list[Sweep | MeshBuffers] = []  # all that it moves
        self._plans_motion = True
        self._has_bodies = False
        self.is_still = False  # whether nothing can move or change its table until a record is assigned to

    def follow(self, setup: Setup) -> bool:
        """Starts to follow new records, and forgets those that are no longer listed. Returns whether any changed."""
        placed = [*setup.emitters, *setup.colliders]
        if placed == list(self.sweeps):
            return False
        self._meshes = {
            record: self._meshes.get(record) or MeshBuffers(self._context, record, self._tiling)
            for record in setup.colliders
            if isinstance(record, MeshCollider)
        }
        self._deformations = {
            record: self._deformations.get(record) or Deformation(record)
            for record in setup.emitters
            if isinstance(record, MeshEmitter)
        }
        self._options = {record: self._options.get(record) or BirthOptions(record) for record in setup.emitters}
        self.sweeps = {record: self.sweeps.get(record) or Sweep(record) for record in placed}
        self._packed = {}
        return True

    def free(self, bodies: Sequence[Collider]) -> None:
        """Leaves the motion of these colliders to the run. One that is no longer a body jumps to its own place."""
        for record, sweep in self.sweeps.items():
            if sweep.is_free != (record in bodies):
                self.sweeps[record] = Sweep(record)
                self.sweeps[record].is_free = record in bodies
        self._has_bodies = bool(bodies)

    def move_rigidly(self, bodies: Sequence[Collider], ends: Sequence[Matrix]) -> None:
        """Sets where these bodies end this step. They are packed together, as one by one they would bound a step."""
        moving = []
        for record, end in zip(bodies, ends, strict=True):
            sweep = self.sweeps[record]
            sweep.end = end
            moving += [(record, sweep)] * (end is not sweep.start)
        if not moving:
            return
        matrices = np.array([(sweep.start, sweep.end) for _, sweep in moving])
        inverses = np.linalg.inv(matrices)
        for (record, sweep), data in zip(moving, packed_rigid_motions(matrices, inverses), strict=True):
            self._packed[record] = sweep.start, sweep.end, data
        if rows := [row for row, (record, _) in enumerate(moving) if record in self._meshes]:
            meshes, sweeps = [self._meshes[moving[row][0]] for row in rows], [moving[row][1] for row in rows]
            MeshBuffers.pack_together(meshes, sweeps, matrices[rows], inverses[rows])

    def tree_of(self, collider: Collider) -> BVH:
        return self._meshes[collider].tree

    def settle(self, emitters: Sequence[Emitter]) -> None:
        """Makes the emitters' present places their places at time zero.

        An emitter with `inherit` keeps its earlier place unless it was teleported, so that its first move has a speed.
        """
        for emitter in emitters:
            self._options[emitter] = BirthOptions(emitter)
            if not emitter.inherit or self.sweeps[emitter].jumps:
                self.sweeps[emitter] = Sweep(emitter)
                if isinstance(emitter, MeshEmitter):
                    self._deformations[emitter] = Deformation(emitter)
        for record, deformation in self._deformations.items():
            deformation.hold(self.sweeps[record])

    def plan(self, *, may_move: bool) -> None:
        """Plans the motion of each record to its present place and shape, over the coming steps."""
        self.fractions = 0.0, 0.0
        if self.is_still and not may_move:
            return
        for emitter, deformation in self._deformations.items():  # first, as it refuses a mesh with no area
            deformation.begin(self.sweeps[emitter])
        self._regions = []
        for options in self._options.values():
            if sweep := options.region_sweep():
                self._regions.append(sweep)
        self._motions = [*self.sweeps.values(), *self._meshes.values(), *self._regions]
        for motion in self._motions:
            motion.begin()
        self.is_still = False
        self._plans_motion = bool(self._meshes or self._deformations or self._regions or self._has_bodies) or may_move

    def move(self, fraction: float) -> None:
        """Goes on to the step that ends at this fraction of the planned motion."""
        self.fractions = self.fractions[1], fraction
        if self.is_still:
            return
        for motion in self._motions:
            motion.move(fraction)
        self.is_still = not self._plans_motion
        if self._regions:  # their tables hold this step's two ends
            self.update_tables(list(self._options))

    def update_tables(self, emitters: Sequence[Emitter]) -> None:
        self.tables.update(list(map(self._table, emitters)))

    def mesh_of(self, collider: Collider) -> MeshBuffers | None:
        return self._meshes.get(collider)

    def mesh_buffers(self) -> list[Buffer | None]:
        return [array for mesh in self._meshes.values() for array in mesh.arrays]

    def packed_motion(self, record: Placed) -> bytes:
        sweep = self.sweeps[record]
        start, end, data = self._packed.get(record, (None, None, b""))
        if start is not sweep.start or end is not sweep.end:
            data = record._motion(sweep.start, sweep.end)
            self._packed[record] = sweep.start, sweep.end, data
        return data

    def packed_colliders(self, colliders: Sequence[Collider]) -> list[bytes]:
        """Packs the array of `Collider` structs, followed by each collider's shape."""
        common: list[bytes] = []
        shapes: list[bytes] = []
        for collider in colliders:
            common += collider._packed_surface(), self.packed_motion(collider)
            shapes.append(collider._packed())
            if mesh := self._meshes.get(collider):
                shapes.append(mesh.packed(self.sweeps[collider]))
        return common + shapes or [_NO_COLLIDER]

    def inherits_velocity(self, emitter: Emitter) -> bool:
        """Whether births take any velocity from the emitter's motion in this step."""
        sweep, deformation = self.sweeps[emitter], self._deformations.get(emitter)
        moves = sweep.start is not sweep.end or (deformation is not None and deformation.farthest_move > 0)
        return bool(emitter.inherit) and moves

    def travel(self, record: Placed, until: float | None = None) -> float:
        """Estimates the farthest that the record's transform moves any of its points in this step.

        With `until`, that is for a coming step, which ends at this fraction of the planned motion.
        """
        sweep = self.sweeps[record]
        start, end = (sweep.start, sweep.end) if until is None else (sweep.end, sweep.end_at(until))
        if start is end:
            return 0.0
        extent = record._extent()
        corner = np.append(np.zeros(3) if extent is None else np.abs(extent).max(axis=0), 1)
        return float(np.linalg.norm(np.abs(end - start) @ corner))

    def state(self, setup: Setup) -> Tree:
        return {
            "sweeps": states_of(self.sweeps, [*setup.emitters, *setup.colliders]),
            "obstacles": states_of(self._meshes, setup.colliders),
            "deformations": states_of(self._deformations, setup.emitters),
            "options": states_of(self._options, setup.emitters),
        }

    def restore(self, setup: Setup, state: Tree) -> None:
        restore_each(self.sweeps, [*setup.emitters, *setup.colliders], state["sweeps"])
        restore_each(self._meshes, setup.colliders, state["obstacles"])
        meshes = [record for record in self.sweeps if isinstance(record, MeshCollider)]
        shaped = [record for record in self.sweeps if isinstance(record, MeshEmitter)]
        unchanged = [{"mesh": None, "jumps": False} if record in shaped else None for record in setup.emitters]
        restore_each(self._deformations, setup.emitters, state.get("deformations", unchanged))  # Clarion 0.1 had none
        for emitter, saved in zip(setup.emitters, state.get("options", ()), strict=False):  # nor any options
            if saved is not None:
                self._options[emitter].restore(saved)
        require(meshes == list(self._meshes) and shaped == list(self._deformations), "a record's state is missing")

    def _table(self, emitter: Emitter) -> Table:
        if deformation := self._deformations.get(emitter):
            shape = deformation.table
        else:
            shape = emitter._table() if isinstance(emitter, PictureEmitter) else ()
        return self._options[emitter].table(shape) if emitter._options else shape


def states_of(followers: dict[Any, Any], records: Sequence[Placed]) -> list[Tree | None]:
    """Returns each record's state, or None if it has none yet, as when it was listed after the last step."""
    return [followers[record].state() if record in followers else None for record in records]


def restore_each(followers: dict[Any, Any], records: Sequence[Placed], states: list[Tree | None]) -> None:
    for record, state in zip(records, states, strict=True):
        if state is None:
            followers.pop(record, None)
        else:
            followers[record].restore(state)
