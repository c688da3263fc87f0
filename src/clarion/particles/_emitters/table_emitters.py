"""Emitters that draw their birthplaces from a table: meshes and pictures."""

from __future__ import annotations

from collections.abc import Hashable, Set
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.errors import ArgumentError
from clarion.files.pictures import as_picture, read_rgba
from clarion.geometry import Mesh
from clarion.particles._codegen.module import EngineModule, Instance
from clarion.particles._codegen.structs import Values
from clarion.particles._emitters.birth_tables import Table
from clarion.particles._emitters.emitters import Emitter, Fillable, Shape, sampler
from clarion.particles._emitters.masks import NO_MASK, Mask, as_mask
from clarion.particles._emitters.mesh_colors import MeshColors
from clarion.particles._emitters.poses import Pose, metric_of, running_shares, surface_pose, vertex_pose
from clarion.particles.checkpoint import Tree, take
from clarion.particles.placement import Matrix, MeshSetting, Sweep, deformed, same_topology
from clarion.records import Convert, Positive, Vector, revision, setting

_MASKS = EngineModule(Path(__file__).with_name("masks.cl"), hooks={"mask_face": "sample_by_mask"}, registers=64)


class MeshEmitter(Fillable, kind="mesh"):
    """A mesh. Particles start just outside it and head along its normals.

    Vertex colours and textures are sampled where each particle is born, so two triangles can show a whole picture.

    Set `vertices`, or a `mesh` with the same triangles, to deform it. Each vertex moves in a straight line over the
    next `step` or `advance`, and births follow the triangles' changing areas. The mesh jumps instead after `teleport`,
    or if its triangles differ. Each new shape costs an upload and a pass over the triangles on the host. With
    `sample="vertices"` it costs several times as much, as the normals are computed again.

    In a `mask`, a pixel's weight is its grey times its opacity. A mask that is zero everywhere gives no births. A
    picture is followed in cells about half a pixel wide, up to two million of them, so a large one is followed more
    coarsely. Making the cells takes up to a second for each new picture, and a mesh that deforms keeps them.
    """

    mesh: MeshSetting = setting(doc="The mesh.", kw_only=False)
    sample: Literal["surface", "vertices"] = setting(default="surface", doc="Evenly over its area, or at its vertices.")
    mask: Annotated[Path | str | NDArray[Any] | None, Convert(as_mask)] = setting(
        default=None,
        doc="Moves the births to where it is bright: a picture, laid by the mesh's uv, or a weight for each vertex.",
    )

    _shape: ClassVar[Shape] = Shape.SURFACE
    _sampler: ClassVar[EngineModule | None] = sampler("mesh_births.cl", "sample_mesh")
    _linear_colors = False  # births store linear light in place of sRGB, as Blender needs

    def __post_init__(self) -> None:
        self._posed: tuple[tuple[object, ...], Pose] | None = None
        self._mask: Mask | None = None
        self._pose(self.mesh, self.transform)

    @property
    def vertices(self) -> NDArray[np.float32]:
        """The mesh's vertices. Set new ones to deform it: they move there over the next step."""
        return self.mesh.vertices

    @vertices.setter
    def vertices(self, value: ArrayLike) -> None:
        self.mesh = deformed("MeshEmitter", self.mesh, value)

    def _settings(self) -> Tree:
        mask = self._laid_mask(self.mesh)
        return super()._settings() | {"mask": mask and mask.saved}

    def _state(self) -> Tree:
        return super()._state() | {"linear_colors": self._linear_colors}

    def _restore(self, state: Tree) -> None:
        super()._restore(state)
        self._linear_colors = take({"linear_colors": False} | state, "linear_colors", bool)

    def _values(self) -> Values:
        if self._posed is None or self._posed[0][:3] != (self.mesh, self.sample, self._laid_mask(self.mesh)):
            self._pose(self.mesh, self.transform)  # refuses a mesh with no area before any system of a world moves
        return {**super()._values(), "shape": int(Shape[self.sample.upper()])}

    def _dimensions(self) -> Vector:
        return 0.0, 0.0, 0.0

    def _extent(self) -> NDArray[Any]:
        return np.asarray(self.mesh.bounds)

    def _has_own_colors(self) -> bool:
        return self.mesh.base_colors is not None or bool(self.mesh.textures)

    def _gives_births(self) -> bool:
        mask = None if self.mask is None else self._laid_mask(self.mesh)
        return self.enabled and not (mask and mask.is_empty)

    def _least_along(self, direction: NDArray[np.float64]) -> float:
        return float((self.mesh.vertices @ direction).min())

    def _instances(self, field: str) -> list[Instance]:
        return super()._instances(field) + [Instance(_MASKS)] * (self.mask is not None)

    def _program_key(self) -> Hashable:
        return super()._program_key(), self.mask is None

    def _needs(self) -> Set[str]:
        return super()._needs() | (set() if self.mask is None else {"kills"})  # an empty mask respawns nothing

    def _laid_mask(self, mesh: Mesh) -> Mask | None:
        """Returns its mask as it lies on this mesh, and caches the last. Raises if they do not go together."""
        on_surface = self.sample == "surface"
        if self.mask is None:
            self._mask = None
        elif self._mask is None or not self._mask.fits(self.mask, mesh, on_surface):
            self._mask = Mask(self.mask, mesh, on_surface)
        return self._mask

    def _pose(self, mesh: Mesh, transform: Matrix) -> Pose:
        """Returns the sampling tables, and caches the last. Raises if there is nothing to emit from."""
        metric, mask = metric_of(transform), self._laid_mask(mesh)
        if self._posed is None or self._posed[0] != (mesh, self.sample, mask, metric):
            weights = None if mask is None or mask.is_empty else mask.weights
            pose = (surface_pose if self.sample == "surface" else vertex_pose)(mesh, metric, weights)
            self._posed = (mesh, self.sample, mask, metric), pose
        return self._posed[1]


class Deformation:
    """Tracks a mesh emitter's change of shape for one system, and builds the table that births sample."""

    def __init__(self, emitter: MeshEmitter) -> None:
        self._emitter, self._mesh, self._sample = emitter, emitter.mesh, emitter.sample
        self._teleports = emitter._teleports
        self._first: Pose | None = None  # the two ends of the last plan
        self._last: Pose | None = None
        self._still_at: object = None  # what the table was made from, if it has only one pose
        self._mask: Mask | None = None  # that `_last` was made with
        self._colors = MeshColors()
        self.table: Table = ()

    def state(self) -> Tree:
        emitter = self._emitter
        jumps = self._teleports != emitter._teleports or self._sample != emitter.sample
        return {"mesh": None if self._mesh is emitter.mesh else self._mesh, "jumps": jumps}

    def restore(self, state: Tree) -> None:
        self._mesh, self._sample = state["mesh"] or self._emitter.mesh, self._emitter.sample
        self._teleports = self._emitter._teleports - take(state, "jumps", bool)
        self._last = self._still_at = None

    @property
    def farthest_move(self) -> float:
        """How far any vertex goes in the planned change, in the emitter's own space."""
        if self._first is None or self._last is None or self._first.vertices is self._last.vertices:
            return 0.0
        moves = self._last.vertices - self._first.vertices
        return float(np.sqrt(np.einsum("ij,ij->i", moves, moves).max()))

    def hold(self, sweep: Sweep) -> None:
        """Builds the table for the starting shape alone, with no motion."""
        emitter = self._emitter
        if emitter.mask is not None and not same_topology(self._mesh, emitter.mesh):  # it fits only the new mesh
            self._mesh = emitter.mesh
        self._first = self._last = emitter._pose(self._mesh, sweep.end)
        self._mask = emitter._mask
        self.table, self._still_at = self._make_table(self._mesh, self._last, self._last), None

    def begin(self, sweep: Sweep) -> None:
        """Plans the way to the emitter's present shape. Call it before the sweep makes its own plan."""
        emitter, before = self._emitter, self._mesh
        version = revision(emitter), emitter._linear_colors
        if version == self._still_at:
            self._teleports = emitter._teleports
            return
        mesh, later = emitter.mesh, emitter._pose(emitter.mesh, emitter.transform)
        if self._teleports != emitter._teleports or self._sample != emitter.sample or not same_topology(mesh, before):
            earlier = later
        elif self._last and self._mask is emitter._mask:
            earlier = self._last
        else:  # only `mesh` is sure to have the uv that the mask was laid by
            keeps_uv = emitter.mask is None or before.uv is mesh.uv
            earlier = emitter._pose(before if keeps_uv else mesh.with_vertices(before.vertices), sweep.end)
        table = self._make_table(mesh, earlier, later)
        if len(table) != len(self.table) or not all(map(_same_field, table, self.table)):
            self.table = table
        self._mesh, self._sample, self._teleports = mesh, emitter.sample, emitter._teleports
        self._first, self._last, self._mask = earlier, later, emitter._mask
        self._still_at = version if earlier is later else None

    def _make_table(self, mesh: Mesh, earlier: Pose, later: Pose) -> Table:
        """Returns the struct `MeshTable` of mesh_births.cl, followed by a `MeshTexture` for each texture."""
        emitter = self._emitter
        on_surface, mask = emitter.sample == "surface", emitter._laid_mask(mesh)
        table: Table = len(later.bounds), *earlier, *later, mesh.triangles if on_surface else None
        table += mask.table if mask else NO_MASK
        return table + self._colors.table(mesh, on_surface=on_surface, stays_linear=emitter._linear_colors)


def _same_field(field: object, other: object) -> bool:
    return field is other or (isinstance(field, int) and isinstance(other, int) and field == other)


class PictureEmitter(Emitter, kind="picture"):
    """A picture in its XY plane, top towards Y. Particles take its pixels' colours and head along its Z axis."""

    picture: Annotated[Path | str | NDArray[Any], Convert(as_picture)] = setting(
        doc="A file or an array. Transparent pixels emit nothing.", kw_only=False
    )
    width: Positive = setting(default=1.0, doc="In metres.", span=(0.1, 10))

    _shape: ClassVar[Shape] = Shape.PICTURE
    _sampler: ClassVar[EngineModule | None] = sampler("picture.cl", "sample_picture")

    def __post_init__(self) -> None:
        self._made_from: object = None
        self._table()

    def _settings(self) -> Tree:
        self._table()
        return super()._settings() | {"picture": self._pixels}

    def _dimensions(self) -> Vector:
        self._table()
        rows, columns = self._pixels.shape[:2]
        return self.width / columns, float(columns), float(rows)

    def _extent(self) -> NDArray[Any]:
        pitch, columns, rows = self._dimensions()
        return np.outer([-0.5, 0.5], [columns * pitch, rows * pitch, 0])

    def _has_own_colors(self) -> bool:
        return True

    def _table(self) -> Table:
        """Returns the struct `PictureTable` of picture.cl. It is the same object until the picture changes."""
        if self._made_from is not self.picture:
            pixels = read_rgba(as_picture(self.picture), "PictureEmitter.picture")
            opacity = pixels[..., 3].ravel()
            if not opacity.any():
                raise ArgumentError("PictureEmitter.picture: every pixel is transparent")
            seen = np.flatnonzero(opacity).astype("u4")
            colors = pixels.view("<u4").ravel()[seen] | np.uint32(0xFF000000)  # opacity already thins the births
            self._rows: Table = len(seen), running_shares(opacity[seen]), np.column_stack([seen, colors])
            self._pixels, self._made_from = pixels, self.picture
        return self._rows
