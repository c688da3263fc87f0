"""Keeps the fields that describe the tank and the colliders on a grid."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from clarion.fields.grid import Grid
from clarion.particles._codegen.module import EngineModule
from clarion.particles._colliders.colliders import Collider, is_body
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.records import revision

if TYPE_CHECKING:
    from clarion import Context, Launch, Program
    from clarion.geometry import Bounds
    from clarion.particles._core.run import Run
    from clarion.particles._core.solver import Step

SOLIDS = EngineModule(Path(__file__).with_name("cells.cl"), registers=None)
"""The module that a model must list among its step modules."""

_SLIVER = 1e-3  # of a cell; a side of the tank that is this near a face lies on it


class Solids:
    """The walls at the start of a step. They follow from that step's colliders alone, so a checkpoint needs none.

    Colliders that kill are not walls. solids.cl has what kernels need to read the fields.
    """

    bytes_per_cell: ClassVar[int] = 55

    def __init__(self, ctx: Context, grid: Grid, *, has_capacity: bool = True) -> None:
        self._grid, cells = grid, grid.cells
        self.open = ctx.zeros(3 * cells, "f4")
        """The share of each face that is outside all solids (Batty 2007). It is 0 where a thin wall parts two cells."""
        self.wall_velocity = ctx.empty(3 * cells, "f4")
        """The nearest wall's velocity along each face's axis. It is 0 beyond two cells."""
        self.walls = ctx.empty(3 * cells, "u4")
        """That wall's normal as three signed bytes, and then its collider's index, TANK_WALL or NO_WALL."""
        self.capacity = ctx.empty(cells if has_capacity else 1, "f4")
        """The share of each cell's trilinear kernel that liquid on its side of the walls can fill, if it is wanted."""
        self.wall_flags = ctx.zeros(cells, "u1")  # whitewater may read this and `open` before the first update
        self.clearance = ctx.empty(cells, "u1")
        """A lower bound, in whole cells, on the distance from any part of a cell to any collider during the step."""
        self.wall_offsets = ctx.empty(4 * cells, "f2")
        """For each cell, in cells: how far its nearest collider deforms in the step, and then the distance to it."""
        self.cell_walls = ctx.empty(cells, "u4")
        """That collider's normal and index, as in `walls`."""
        self.wall_links = ctx.zeros(cells, "u1")
        """What the walls leave of the links through each cell's low faces; see links.cl."""
        self.arguments = (
            self.open, self.wall_velocity, self.walls, self.capacity if has_capacity else None, self.wall_flags,
            self.clearance, self.wall_offsets, self.cell_walls, self.wall_links, ctx.zeros(2 * grid.tiles, "u8"),
        )  # fmt: skip
        """The arguments for a kernel's SOLID_PARAMETERS."""
        self.tank: tuple[float, ...] = ()
        """The tank's high corner in grid coordinates, after the first update."""
        self.dirty = ctx.empty(grid.tiles, "u1")
        """Whether each tile was redone in the last update that changed anything."""
        self._program: Program | None = None
        self._layout: object = None
        self._poses: list[object] = []

    @property
    def nbytes(self) -> int:
        return sum(buffer.nbytes for buffer in (*self.arguments, self.dirty) if buffer is not None)

    def update(self, step: Step, run: Run, tank: Bounds | None = None) -> bool:
        """Redoes the tiles near each collider that moves, has just stopped, or has been changed.

        Returns whether there were any. The tank is the model's, unless one is given.
        """
        colliders, tank = run.setup.colliders, tank or run.setup.model.tank
        assert tank is not None
        layout, poses = (tank, *colliders), [_resting_pose(run, each) for each in colliders]
        everything = layout != self._layout
        before = [None] * len(poses) if everything else self._poses
        changed = _mask(pose is None or pose != last for pose, last in zip(poses, before, strict=True))
        if not (changed or everything):
            return False
        if everything or step.program is not self._program:
            self._bind(step.program, tank[1])
        # The mesh that the tree was built from stands for all its deformations, and survives a checkpoint.
        meshes = [run.kinematics.mesh_of(each) for each in colliders]
        closed = _mask(mesh is not None and mesh.built_from.closed for mesh in meshes)
        containers = _mask(isinstance(each, MeshCollider) and each.inside for each in colliders)
        masks = changed, closed, containers, _mask(map(is_body, colliders))
        common = *step.arguments, *self.arguments, self._grid.layout, self.dirty, *masks
        self._measure(*common, int(everything), self.tank)
        self._weigh(*common, _mask(mesh is not None for mesh in meshes) & ~closed, self.tank)
        self._survey()
        self._layout, self._poses = layout, poses
        return True

    def _bind(self, program: Program, high: Iterable[float]) -> None:
        grid = self._grid
        ends = [(end - start) / grid.cell for end, start in zip(high, grid.origin, strict=True)]
        self.tank = tuple(round(end) if abs(end - round(end)) < _SLIVER else end for end in ends)
        self._measure: Launch = grid.over_tiles(program.measure_walls)
        self._weigh: Launch = grid.over_tiles(program.weigh_faces)
        self._survey = grid.over_tiles(program.survey_cells).bind(*self.arguments, grid.layout, self.dirty, self.tank)
        self._program = program


def _resting_pose(run: Run, collider: Collider) -> object:
    """Returns all that a still collider's walls depend on, or None if it moves in this step."""
    sweep, mesh = run.kinematics.sweeps[collider], run.kinematics.mesh_of(collider)
    if sweep.start is not sweep.end or is_body(collider) or (mesh is not None and mesh.is_deforming):
        return None
    return revision(collider), sweep.end.tobytes()


def _mask(bits: Iterable[bool]) -> int:
    return sum(1 << number for number, bit in enumerate(bits) if bit)
