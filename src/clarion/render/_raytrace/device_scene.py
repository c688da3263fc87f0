"""The solids as the ray tracer's kernel reads them: a table, and their meshes' data end to end."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from clarion.color import decode_gamma
from clarion.compute import Buffer, Context
from clarion.errors import ArgumentError
from clarion.geometry import BVH, Mesh
from clarion.records import revision
from clarion.render._backdrop.corners import shading_corners
from clarion.render._camera.extent import Bounds, Extent
from clarion.render._raytrace.mesh_textures import MeshTextures
from clarion.render._raytrace.solids import Floor, MeshSolid, Solid, Sphere

MAX_SOLIDS = 256  # every ray is tested against each
GAMMA = 2.2  # closer to sRGB than the other renderers' 2, and its cost is small beside that of a ray

# As in trace.h.
_SHAPES = (MeshSolid, Sphere, Floor)
_MATERIALS = ("matte", "plastic", "metal", "glass")
_ROW = np.dtype(
    [
        ("to_local", "f4", (3, 4)),
        ("color", "f4", 3),
        ("roughness", "f4"),
        ("tile_color", "f4", 3),
        ("ior", "f4"),
        *((name, "f4") for name in ("tile", "fade", "magnitude")),
        *((name, "u4") for name in ("first_mapping", "shape", "material", "first_node", "first_corner")),
    ]
)

_STILL = np.array([np.zeros((3, 4)), np.eye(3, 4)], "f4")  # a Motion

MeshKey = tuple[Mesh, float]  # with its crease angle


class DeviceScene:
    """Keeps the device's copy up to date. Moving a solid or changing its material rewrites only the table."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._table = ctx.zeros(MAX_SOLIDS * _ROW.itemsize, "u1")
        self._motions = ctx.zeros(MAX_SOLIDS * _STILL.nbytes, "u1")
        self._rows = self._earlier_rows = self._motion_bytes = b""
        self._loaded_motions: tuple[bytes, bytes] | None = None
        self._bounds: Bounds | None = None
        self.revision = 0
        """Counts the changes that would show in the picture."""
        self._solids: list[Solid] = []
        self._revisions: list[int] = []
        self._extent: Extent | None = None
        self._pools: list[Buffer | None] = [None] * 3  # nodes, triangles, corners
        self._parts: dict[MeshKey, list[Buffer]] = {}  # kept, so that adding a mesh rebuilds no other
        self._starts: dict[MeshKey, tuple[int, int]] = {}
        self._textures = MeshTextures(ctx)
        self.has_bounces = False

    @property
    def count(self) -> int:
        return len(self._solids)

    @property
    def buffers(self) -> list[Buffer | None]:
        return [self._table, self._motions, *self._pools, self._textures.buffer]

    @property
    def has_textures(self) -> bool:
        return self._textures.buffer is not None

    @property
    def extent(self) -> Extent:
        """Where the solids were when they were first framed, so that the camera does not chase them."""
        if self._extent is None:
            outlines = [solid._framed_points() @ solid.transform[:3, :3].T + solid.position for solid in self._solids]
            points = np.concatenate([np.empty((0, 3)), *outlines]).T
            has_size = points.size and np.ptp(points, axis=1).any()
            self._extent = Extent.covering(points) if has_size else Extent.ball()
        return self._extent

    def forget_extent(self) -> None:
        self._extent = None

    @property
    def bounds(self) -> Bounds | None:
        """A box round the meshes and spheres as they are now, or None if there are none."""
        if self._bounds is None:
            corners = np.concatenate([np.empty((0, 3)), *(solid._corners_now() for solid in self._solids)])
            self._bounds = (corners.min(axis=0), corners.max(axis=0)) if len(corners) else None
        return self._bounds

    def update(self, caller: str, solids: Solid | Sequence[Solid], *, is_later: bool) -> None:
        """Takes the solids as they are now. If time has passed, a change of place since the last call is motion.

        Assigning a setting its present value changes nothing.
        """
        listed = _checked(caller, solids)
        revisions = [revision(solid) for solid in listed]
        if is_later:
            self._earlier_rows = self._rows
        if listed == self._solids and revisions == self._revisions:
            return
        keys = dict.fromkeys((solid.mesh, solid.crease) for solid in listed if isinstance(solid, MeshSolid))
        new_meshes = keys.keys() != self._parts.keys()
        if new_meshes:
            self._load(list(keys))
        if listed != self._solids:
            self.forget_extent()
        rows = np.array([self._row(solid) for solid in listed], _ROW).tobytes()
        changed = rows != self._rows
        if changed and rows:
            self._table.write_async(np.frombuffer(rows, "u1"))
        if listed != self._solids or (changed and not is_later):
            self._earlier_rows = rows
        self._solids, self._revisions, self._rows, self._bounds = listed, revisions, rows, None
        self.has_bounces = any(solid.material in ("metal", "glass") for solid in listed)
        self.revision += changed or new_meshes

    def load_motions(self, wanted: bool) -> bytes:
        """Gives the kernel the solids' motion, or none unless it is `wanted`. The result changes whenever that does."""
        rows = self._rows, self._earlier_rows if wanted else self._rows
        if rows != self._loaded_motions:
            now, earlier = (np.frombuffer(each, _ROW)["to_local"] for each in rows)
            moved = (now != earlier).any(axis=(1, 2))
            motions = np.tile(_STILL, (len(now), 1, 1, 1))
            for index in np.flatnonzero(moved):
                here, there = (np.vstack([each[index], (0, 0, 0, 1)]) for each in (now, earlier))
                motions[index] = (here - there)[:3], np.linalg.solve(there, here)[:3]
            if (data := motions.tobytes()) != self._motion_bytes and data:
                self._motions.write_async(np.frombuffer(data, "u1"))
            self._loaded_motions, self._motion_bytes = rows, data
        return self._motion_bytes

    def _load(self, keys: list[MeshKey]) -> None:
        """Builds the meshes that are new, and gathers all into fresh pools."""
        parts = [self._parts.get(key) or self._built(*key) for key in keys]
        pools: list[Buffer | None] = [None] * 3
        starts = np.cumsum([[0, 0, 0], *([len(buffer) for buffer in part] for part in parts)], axis=0).tolist()
        for kind, first in enumerate(parts[0] if parts else ()):
            pool = pools[kind] = self._ctx.empty(starts[-1][kind], first.type)
            for part, start in zip(parts, starts, strict=False):
                part[kind].copy_to(pool, to=start[kind])
        self._textures.update(mesh for mesh, _ in keys)
        self._pools, self._parts = pools, dict(zip(keys, parts, strict=True))
        self._starts = {key: (start[0], start[1]) for key, start in zip(keys, starts, strict=False)}

    def _built(self, mesh: Mesh, crease: float) -> list[Buffer]:
        bvh = BVH(self._ctx, mesh)
        return [bvh.nodes, bvh.triangles, shading_corners(self._ctx, mesh, crease)]

    def _row(self, solid: Solid) -> tuple[Any, ...]:
        transform, starts, mapping, radius = solid.transform, (0, 0), 0, 0.0
        shape = next(index for index, cls in enumerate(_SHAPES) if isinstance(solid, cls))
        to_local = np.linalg.inv(transform)[:3]
        tile, fade, tile_color = 0.0, 0.0, solid.color
        if isinstance(solid, MeshSolid):
            starts, radius = self._starts[solid.mesh, solid.crease], float(np.abs(solid.mesh.bounds).max())
            mapping = self._textures.start(solid.mesh)
        elif isinstance(solid, Sphere):
            to_local, radius = to_local / solid.radius, solid.radius
        elif isinstance(solid, Floor):
            tile, fade, tile_color = solid.tile, solid.fade, solid.tile_color
        magnitude = radius * np.abs(transform[:3, :3]).max() + np.abs(transform[:3, 3]).max()
        color, tile_color = decode_gamma(solid.color, GAMMA), decode_gamma(tile_color, GAMMA)
        surface = color, solid.roughness, tile_color, solid.ior, tile, fade, magnitude, mapping
        return to_local, *surface, shape, _MATERIALS.index(solid.material), *starts


def _checked(caller: str, solids: Solid | Sequence[Solid]) -> list[Solid]:
    listed: list[Any] = list(solids) if isinstance(solids, list | tuple) else [solids]
    if len(listed) > MAX_SOLIDS:
        raise ArgumentError(f"{caller}: expected at most {MAX_SOLIDS} solids, got {len(listed):,}")
    for solid in listed:
        if not isinstance(solid, _SHAPES):
            raise ArgumentError(f"{caller}: expected a MeshSolid, a Sphere or a Floor, got {type(solid).__name__}")
    return listed
