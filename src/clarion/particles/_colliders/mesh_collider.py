"""Collision with triangle meshes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.geometry import BVH, Mesh
from clarion.particles._codegen import programs
from clarion.particles._codegen.module import EngineModule, KernelModule, layouts
from clarion.particles._colliders.colliders import FiniteCollider, shape_module
from clarion.particles._storage.tiling import Tiling
from clarion.particles.checkpoint import Tree, take
from clarion.particles.placement import Matrix, MeshSetting, Sweep, deformed, same_topology
from clarion.records import setting
from clarion.types import float4, float32

if TYPE_CHECKING:
    from clarion import Buffer, Context

_ROUNDINGS = 4e-6  # about 32 units in the last place of a float
_MOST_WIDE_NODES = 2**20  # of 256 bytes; mesh_lanes.cl packs a word's place in the tree into 28 bits


_MODULE = shape_module(
    "mesh",
    "check_lanes",
    "narrow_phase_lanes",
    uniforms={"centre": float32[3], "reach": float32[3], **dict.fromkeys(("skin", "shape_from", "shape_to"), float32)},
    buffers=dict.fromkeys(("nodes", "triangles", "earlier"), float4),
)
# Only a CPU takes the wide tree. On a GPU, 24 more arguments could pass the limit of 1 KiB.
_WIDE_MODULE = dataclasses.replace(_MODULE, buffers={**_MODULE.buffers, "wide": float4})
_BATCH_SWEEP = EngineModule(Path(__file__).with_name("batch_sweep.cl"), hooks={"sweep_lanes": "sweep_batch"})


class MeshCollider(FiniteCollider, kind="mesh"):
    """A mesh that particles cannot cross from either side. It may be open, thin or wound any way.

    It has no solid inside, so a particle that is born in it stays in it. Each triangle is tested as a slab a few
    roundings thick, so that nothing slips through an edge. The thickness is in the mesh's own space: a `scale` of 1,000
    to 1 makes it millimetres one way.

    Each system builds its own BVH of the mesh. Moving the collider leaves the BVH untouched. New `vertices`, or a
    `mesh` with the same triangles, cost an upload and a refit. A refit keeps the tree's shape, so steps slow down as
    the mesh strays far from its first form. A mesh with other triangles gets a new BVH, and jumps there without pushing
    particles, as any change does after `teleport`.

    A CPU tests several particles at once while every collider stands still and no mesh has over 2^20 triangles. That is
    faster, and takes 256 more bytes a triangle.

    On a GPU, a system with a capacity of 2^19 or more steps the particles near a mesh in a second pass. That is faster,
    and takes up to 6 more bytes a slot, or 10 with an `EventEmitter`. Delays, whitewater and your own `KernelModule`
    keep to one pass.

    As a rigid body, a mesh may have several parts and cavities, and is drawn in its own colours. An open one weighs
    what it would with its holes capped. A flat one has no mass, and is refused.
    """

    mesh: MeshSetting = setting(doc="The mesh.", kw_only=False)
    inside: bool = setting(
        default=False, doc="Whether a closed mesh holds a fluid. If not, fluid put in it is dropped."
    )

    _module: ClassVar[KernelModule | None] = _MODULE

    @property
    def vertices(self) -> NDArray[np.float32]:
        """The mesh's vertices. Set new ones to deform it: they move there over the next step, sweeping particles."""
        return self.mesh.vertices

    @vertices.setter
    def vertices(self, value: ArrayLike) -> None:
        self.mesh = deformed("MeshCollider", self.mesh, value)

    def _shape_module(self, tiling: Tiling) -> KernelModule | None:
        return _WIDE_MODULE if tiling.walks_wide else _MODULE

    def _shared_modules(self, tiling: Tiling) -> tuple[EngineModule, ...]:
        return (_BATCH_SWEEP,) if tiling.walks_wide else ()

    def _extent(self) -> NDArray[Any]:
        return np.asarray(self.mesh.bounds)


class MeshBuffers:
    """One system's copy of a mesh collider on the device, and the change of shape that it is going through."""

    def __init__(self, ctx: Context, collider: MeshCollider, tiling: Tiling) -> None:
        self._context, self._collider = ctx, collider
        self._mesh, self._teleports = collider.mesh, collider._teleports
        self._tree = BVH(ctx, self._mesh)
        self.fit = object()
        """A token that is replaced whenever the tree's boxes change."""
        self._walks_wide = tiling.walks_wide
        self._wide: Buffer | None = None  # made when it is next needed
        self._deforming = False
        self._extent = collider._extent()
        self._fractions = 0.0, 0.0
        self._still_at: Matrix | None = None
        self._planned: tuple[Matrix, Matrix, bytes] | None = None

    def state(self) -> Tree:
        """It saves the mesh that the tree was built from too, as a refit keeps that order and the order breaks ties."""
        return {
            "mesh": None if self._mesh is self._collider.mesh else self._mesh,
            "built_from": None if self._tree.mesh is self._mesh else self._tree.mesh,
            "deforming": self._deforming,
            "fractions": self._fractions,
            "jumps": self._teleports != self._collider._teleports,
        }

    def restore(self, state: Tree) -> None:
        self._mesh = state["mesh"] or self._collider.mesh
        built_from = state["built_from"] or self._mesh
        if built_from is not self._tree.mesh:
            self._tree = BVH(self._context, built_from)
        if built_from is not self._mesh:
            self._tree.refit(self._mesh.vertices)
        self._extent, self._still_at, self._wide = np.asarray(self._mesh.bounds), None, None
        self.fit = object()
        self._deforming, self._fractions = take(state, "deforming", bool), take(state, "fractions", tuple[float, float])
        self._teleports = self._collider._teleports - take(state, "jumps", bool)

    def begin(self) -> None:
        """Plans the way to the collider's present shape."""
        before, mesh = self._mesh, self._collider.mesh
        jumps = self._teleports != self._collider._teleports
        if mesh is before and not self._deforming:
            self._teleports = self._collider._teleports
            return
        if same_topology(mesh, before):
            self._deforming = mesh is not before and not jumps
            self._tree.refit(mesh.vertices, swept=self._deforming)
        else:
            self._tree, self._deforming = BVH(self._context, mesh), False
        corners = np.concatenate([mesh.bounds, before.bounds if self._deforming else mesh.bounds])
        self._extent = np.stack([corners.min(axis=0), corners.max(axis=0)])
        self._still_at = self._wide = None
        self.fit = object()
        self._mesh, self._teleports, self._fractions = mesh, self._collider._teleports, (0.0, 0.0)

    def move(self, fraction: float) -> None:
        self._fractions = self._fractions[1], fraction

    @property
    def built_from(self) -> Mesh:
        return self._tree.mesh

    @property
    def is_deforming(self) -> bool:
        return self._deforming

    @property
    def tree(self) -> BVH:
        return self._tree

    @property
    def arrays(self) -> tuple[Buffer | None, ...]:
        """The buffers of the collider's module, in order."""
        arrays = self._tree.nodes, self._tree.triangles, self._tree.earlier if self._deforming else None
        return (*arrays, self._widened()) if self._walks_wide else arrays

    def _widened(self) -> Buffer | None:
        """Returns the tree of wide_tree.cl, or None if the mesh is deforming or huge."""
        count = len(self._tree.nodes) // 4
        if self._wide is None and not self._deforming and count <= _MOST_WIDE_NODES:
            self._wide = self._context.empty(512 + 16 * count, float4)
            kernel = programs.shared(self._context, Path(__file__).with_name("wide_tree.cl"), {"WIDENS": 1}).widen
            kernel.over(-(-count // 256) * 256, group=1)(self._tree.nodes, count, self._wide)
        return self._wide

    def packed(self, sweep: Sweep) -> bytes:
        """Packs the module's uniforms. They are worked out again only while something moves."""
        if self._planned and self._planned[0] is sweep.start and self._planned[1] is sweep.end:
            return self._planned[2]
        moves = self._deforming or sweep.start is not sweep.end
        if moves or self._still_at is not sweep.end:
            matrices = np.array([[sweep.start, sweep.end]])
            self._packed = _packed_shapes([self], matrices, np.linalg.inv(matrices[..., :3, :3]))[0]
            self._still_at = None if moves else sweep.end
        return self._packed

    @staticmethod
    def pack_together(
        meshes: Sequence[MeshBuffers], sweeps: Sequence[Sweep], matrices: Matrix, inverses: Matrix
    ) -> None:
        """Works out what `packed` will return for these sweeps, given each one's two matrices and their inverses."""
        for mesh, sweep, data in zip(meshes, sweeps, _packed_shapes(meshes, matrices, inverses), strict=True):
            mesh._planned = sweep.start, sweep.end, data


def _packed_shapes(meshes: Sequence[MeshBuffers], matrices: Matrix, inverses: Matrix) -> list[bytes]:
    """Packs the fields of the C struct that depend on the shape and its motion."""
    extents, sizes = np.array([mesh._extent for mesh in meshes]), np.abs(matrices[..., :3, :])
    reaches = np.abs(extents).max(axis=1).astype("f8")[:, None, :, None]
    # How large the roundings of world coordinates are, seen from the mesh's own space.
    roundings = np.abs(inverses[..., :3, :3]) @ (sizes[..., :3] @ reaches + sizes[..., 3:])
    skins = (_ROUNDINGS * roundings.max(axis=(1, 2, 3))).astype("f4")[:, None]
    rows = np.hstack([extents.mean(axis=1), (extents[:, 1] - extents[:, 0]) / 2 + 8 * skins, skins]).tolist()
    layout = layouts(_MODULE)[1]
    return [layout.pack_in_order(*row, *mesh._fractions) for mesh, row in zip(meshes, rows, strict=True)]
