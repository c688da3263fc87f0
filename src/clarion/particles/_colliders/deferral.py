"""The host's side of deferral.cl: the list of particles that may touch a mesh, and the grids that find them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarion.particles._codegen import programs
from clarion.particles._codegen.module import EngineModule, Instance
from clarion.particles._colliders.mesh_collider import MeshBuffers
from clarion.particles._storage.storage import Storage

if TYPE_CHECKING:
    from clarion import Buffer, Program

DEFERRAL = EngineModule(Path(__file__).with_name("deferral.cl"))
DEFERRAL_POINTERS = 3  # in DEFERRAL_PARAMETERS

_LEAST_CAPACITY = 2**19  # with fewer particles, a second launch costs more than it saves
_LEAST_SIDE, _MOST_SIDE = 8, 256  # of a grid, in cells
_SLOTS_FOR_A_DEFORMING_CELL = 16  # such a grid is made again for each new shape
_GRID_BYTES = 48  # of a DistanceGrid
_GROUP = 64
_SLOTS_FOR_A_WORK_ITEM = 8


def may_defer(storage: Storage, instances: Sequence[Instance]) -> bool:
    """Returns whether a step with meshes gains from two passes, and its modules can move a particle twice."""
    tiling = storage.tiling
    if not (storage.by_slot and tiling.lanes == 1 and tiling.group > 1 and storage.capacity >= _LEAST_CAPACITY):
        return False
    return all(isinstance(each.module, EngineModule) and not each.module.writes_while_moving for each in instances)


class Deferral:
    def __init__(self, storage: Storage) -> None:
        self._storage, self._context = storage, storage.context
        # The first step sizes all but the count.
        self._count, self._entries, self._grids, self._scratch = (self._context.empty(1, "u4") for _ in range(4))
        self._meshes: Sequence[MeshBuffers | None] = ()
        self._fits: dict[int, object] = {}  # what each collider's grid was made from
        self._side = 0

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self._count, self._entries, self._grids, self._scratch))

    def prepare(self, meshes: Sequence[MeshBuffers | None], *, has_event_births: bool) -> tuple[Buffer, ...]:
        """Returns DEFERRAL_PARAMETERS for the coming step. `meshes` has None for each collider of another kind."""
        words = self._storage.capacity * (1 + has_event_births)
        if len(self._entries) < words:
            self._entries = self._context.empty(words, "u4")
        numbers = [number for number, mesh in enumerate(meshes) if mesh]
        if meshes != self._meshes:
            self._meshes, self._fits = meshes, {}
            self._side = _side_for(self._storage.capacity / len(numbers))
            self._grids = self._context.empty(len(meshes) * _GRID_BYTES + len(numbers) * self._side**3, "u1")
            self._scratch = self._context.empty(self._side**3, "u1")
        for place, number in enumerate(numbers):
            mesh = meshes[number]
            if mesh and self._fits.get(number) is not mesh.fit:
                cells = self._storage.high_water / (len(numbers) * _SLOTS_FOR_A_DEFORMING_CELL)
                side = _side_for(cells) if mesh.is_deforming else self._side
                self._build(mesh.tree.nodes, number, len(meshes) * _GRID_BYTES + place * self._side**3, side)
                self._fits[number] = mesh.fit
        self._count.fill(0)
        return self._grids, self._count, self._entries

    def finish(self, program: Program, arguments: Sequence[Buffer | None], visitors: Mapping[str, Any]) -> None:
        """Queues the second pass. Only the device knows the list's length, so work-items stride through it."""
        group = min(_GROUP, self._storage.tiling.group)
        groups = -(-self._storage.high_water // (group * _SLOTS_FOR_A_WORK_ITEM))
        program.step_deferred.over(groups * group, group=group)(*arguments, **visitors)

    def _build(self, nodes: Buffer, number: int, start: int, side: int) -> None:
        program = programs.shared(self._context, Path(__file__).with_name("distance_grid.cl"), {"BUILDS_GRIDS": 1})
        program.mark_occupied.covering(side**3)(nodes, self._grids, number, start, side, self._scratch)
        source, target = (self._scratch, 0), (self._grids, start)
        for axis in range(3):
            program.spread_distances.covering(side**3)(*source, *target, side, side**axis)
            source, target = target, source


def _side_for(cells: float) -> int:
    return min(max(int(cells ** (1 / 3)), _LEAST_SIDE), _MOST_SIDE)
