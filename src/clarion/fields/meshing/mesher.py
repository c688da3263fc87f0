"""Queues the kernels that turn particles into a mesh, and keeps their memory from frame to frame."""

from __future__ import annotations

import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clarion import algorithms
from clarion.errors import DeviceError
from clarion.fields.grid import TILE_SIDE
from clarion.fields.meshing.cases import triangle_table
from clarion.fields.meshing.lattice import Lattice
from clarion.fields.meshing.settings import LEAST_RESOLUTION, Meshing
from clarion.geometry import Bounds, NeighbourGrid
from clarion.types import float4

if TYPE_CHECKING:
    from clarion import Buffer, Context, Launch, Program

# These lengths are in units: the particles' spacing, or a voxel if that is longer.
_BLUR = 0.9  # the standard deviation of the Gaussian round a particle
_LEAST_MARGIN = 2.6  # of tiles round a particle
_REACH = 1.8  # how far a vertex looks for particles
# Each stage's widest blur, and the changes of level between which it fades out. The second only polishes calm parts.
_SMOOTHING_STAGES = (2.1, (0.2, 0.4)), (math.inf, (0.03, 0.15))

_PARTICLE_SUM = 2**16  # what a particle adds to its nodes in all
_SPLINE_VARIANCE = 0.25  # in square voxels
_BLOCK_VOXELS = 3.5  # a particle's nodes lie within 1.5 voxels of it; the rest allows for rounding
_WIDEST_BLUR = 3.3  # voxels; one pass reaches 8
_TILE_ROWS = TILE_SIDE**2
_TILE_BYTES = 3 * 4 * TILE_SIDE**3 + 13 * _TILE_ROWS
_MOST_TILES = 2**22  # so that 32 bits can number the nodes
_MOST_SPANNED_TILES = 2**28


# The arrays of a Mesh by name: a mesher's own buffer, which the next mesh replaces, and how many of its rows are used.
DeviceMesh = dict[str, tuple["Buffer", int]]


class Mesher:
    """Meshes the particles that the caller writes to `positions` and `velocities`.

    A position's w has the bytes of its colour, and one that is not finite is left out. `build` spoils the positions.
    """

    def __init__(self, ctx: Context, capacity: int) -> None:
        self._context, self.capacity = ctx, capacity
        self._program, self._cases = ctx.cached(_program), ctx.buffer(triangle_table().ravel())
        padded = capacity + 3  # sampling.cl loads four particles at a time
        self.positions, self.velocities = ctx.empty(padded, float4), ctx.empty(capacity, float4)
        self._neighbours = NeighbourGrid(ctx, padded, 1, ((0, 0, 0), (1, 1, 1)))
        self._buffers: dict[str, Buffer] = {}

    def build(self, count: int, spacing: float, tank: Bounds | None, settings: Meshing) -> DeviceMesh | None:
        """Meshes the first `count` particles. It waits for their extent, their tiles and the mesh's size."""
        extent = self._extent(count)
        if not np.isfinite(extent).all():
            return None
        voxel = spacing / settings.resolution
        unit = max(spacing, voxel)
        margin = max(_LEAST_MARGIN * unit, 1.2 * settings.smoothing * spacing)
        lattice = Lattice.around(extent, None if tank is None else np.array(tank), voxel, margin)
        if (excess := lattice.tile_count / min(_MOST_SPANNED_TILES, self._context.device.max_allocation // 8)) > 1:
            sides = " by ".join(f"{side:.3g}" for side in extent[1] - extent[0])
            raise _too_large(f"the particles are spread over {sides} m", settings, math.cbrt(excess))
        if (farthest := np.abs(extent).max()) > 2**22 * lattice.voxel.min():  # float32 could not tell nodes apart
            raise DeviceError(f"surface: at {farthest:.3g} m, a particle is too far from the origin for its spacing")
        self._neighbours.configure(_REACH * unit, lattice.bounds)
        self._neighbours.build(self.positions, count)
        # The neighbour grid has its own copy of the positions, so their buffer is free.
        self._over("sort_velocities", count)(*self._sorted, self._neighbours.order, self.velocities, self.positions)
        tiles = self._find_tiles(lattice, count, margin, settings)
        levels = self._level_set(tiles, count, spacing, unit, settings.smoothing * spacing)
        # Through a flat surface, the level falls as a Gaussian's integral does.
        return self._extract(tiles, levels, 0.5 * math.erfc(settings.thickness * spacing / (unit * _BLUR * 2**0.5)))

    def _extent(self, count: int) -> Any:
        corners = self._buffer("low", 1, float4), self._buffer("high", 1, float4)
        algorithms.reduce(self.positions, "min", corners[0], count=count)
        algorithms.reduce(self.positions, "max", corners[1], count=count)
        return np.array([corner.read()[0, :3] for corner in corners], "f8")

    def _find_tiles(self, lattice: Lattice, count: int, margin: float, settings: Meshing) -> _Tiles:
        spanned, device = lattice.tile_count, self._context.device
        numbers, ranks = self._buffer("numbers", spanned, "u4"), self._buffer("ranks", spanned, "u4")
        numbers.fill(0, size=spanned)
        arguments = *lattice.arguments, numbers
        self._over("mark_tiles", count)(*arguments, *self._sorted, margin)
        algorithms.scan(numbers, ranks, inclusive=True, count=spanned)
        used = int(ranks.read(offset=spanned - 1, size=1)[0])
        room = min(_MOST_TILES, device.max_allocation // (5 * TILE_SIDE**3), device.memory // (2 * _TILE_BYTES))
        if used > room:
            # The tiles of a sheet grow only as the square of the resolution.
            raise _too_large(f"its field needs {used * _TILE_BYTES / 2**30:.3g} GiB", settings, math.sqrt(used / room))
        corners = self._buffer("corners", used + 1, "i4", 4)
        self._over("number_tiles", spanned)(*arguments, ranks, corners)
        return _Tiles(self._program, lattice, used * _TILE_ROWS, arguments, corners)

    def _level_set(self, tiles: _Tiles, count: int, spacing: float, unit: float, smoothing: float) -> Buffer:
        first, second, levels = (self._field(name, tiles, "f4", TILE_SIDE) for name in ("first", "second", "levels"))
        voxel = tiles.lattice.voxel
        first.fill(0, size=_TILE_ROWS + tiles.rows)
        self._splat(tiles, count, first)
        widths = np.sqrt((_BLUR * unit / voxel) ** 2 - _SPLINE_VARIANCE)
        tiles.blur(first, second, widths, spacing**3 / (voxel.prod() * _PARTICLE_SUM), logarithms=levels)
        fractions, spare, levels = second, levels, first
        tiles.run("find_levels", fractions, spare, unit, levels)
        blurred = 0.0
        for widest, tolerance in _SMOOTHING_STAGES:
            width = min(smoothing, widest * unit)
            if further := math.sqrt(width**2 - blurred**2):
                passes = math.ceil((further / voxel.min() / _WIDEST_BLUR) ** 2)
                for _ in range(passes):
                    tiles.blur(fractions, spare, further / math.sqrt(passes) / voxel)
                    fractions, spare = spare, fractions
                tiles.run("smooth_levels", fractions, unit, math.hypot(_BLUR, width / unit), tolerance, levels)
            blurred = width
        return levels

    def _splat(self, tiles: _Tiles, count: int, field: Buffer) -> None:
        arguments = *tiles.arguments, *self._sorted, field
        if not self._context.device.prefers_long_loops:
            self._over("splat", count)(*arguments)
            return
        low, per_metre, rows, _ = np.reshape(self._neighbours.layout, (4, 4))[:, 1:3]
        first, last = ((tiles.lattice.tank[:, 1:] - low) * per_metre).clip(0, rows - 1).astype(int)
        side = math.ceil(_BLOCK_VOXELS * (tiles.lattice.voxel[1:] * per_metre).max())
        blocks = (last - first) // side + 1
        launch = self._program.splat_blocks.over(tuple(((blocks[::-1] + 1) // 2).tolist()), (1, 1))
        for parity in np.ndindex(2, 2):
            launch(*arguments, first, blocks, side, parity)

    def _extract(self, tiles: _Tiles, levels: Buffer, surface: float) -> DeviceMesh | None:
        insides, crossings = self._field("insides", tiles, "u1"), self._field("crossings", tiles, "u4")
        totals = self._buffer("totals", tiles.rows + 1, "u8")
        tiles.run("classify", levels, surface, insides)
        tiles.run("count_rows", insides, self._cases, crossings, totals)
        totals.fill(0, offset=tiles.rows, size=1)
        algorithms.scan(totals, totals, count=tiles.rows + 1)
        triangle_count, count = divmod(int(totals.read(offset=tiles.rows, size=1)[0]), 2**32)
        if not count:
            return None
        edges, triangles = self._buffer("edges", count, "u4", 2), self._buffer("triangles", triangle_count, "u4", 3)
        widths = {"vertices": 3, "normals": 3, "velocities": 3, "colors": 4}
        arrays = {name: self._buffer(name, count, "f4", width) for name, width in widths.items()}
        vertices, normals, velocities, colors = arrays.values()
        tiles.run("connect_rows", insides, self._cases, crossings, totals, edges, triangles)
        place, sample = self._over("place_vertices", count), self._over("sample_particles", count)
        place(*tiles.arguments, tiles.corners, insides, levels, surface, count, edges, vertices, normals)
        sample(*self._sorted, self.positions, count, vertices, normals, velocities, colors)
        return {name: (buffer, count) for name, buffer in arrays.items()} | {"triangles": (triangles, triangle_count)}

    @property
    def _sorted(self) -> tuple[Any, ...]:
        return self._neighbours.layout, self._neighbours.starts, self._neighbours.points

    def _over(self, kernel: str, count: int) -> Launch:
        return self._program[kernel].covering(count, _TILE_ROWS)

    def _field(self, name: str, tiles: _Tiles, type: str, *row: int) -> Buffer:
        """Kernels never write the first tile, so it stays empty."""
        return self._buffer(name, _TILE_ROWS + tiles.rows, type, *row)

    def _buffer(self, name: str, length: int, type: Any, *row: int) -> Buffer:
        """A buffer of at least this length. It has room to spare, so that few frames allocate."""
        if name not in self._buffers or len(self._buffers[name]) < length:
            self._buffers.pop(name, None)  # so that the two never count against the device's memory together
            self._buffers[name] = self._context.zeros((length + length // 4, *row), type)
        return self._buffers[name]


class _Tiles(NamedTuple):
    """The tiles near the particles, and launches over their rows."""

    program: Program
    lattice: Lattice
    rows: int
    arguments: tuple[Any, ...]  # for LATTICE_PARAMETERS
    corners: Buffer

    def run(self, kernel: str, *arguments: Any) -> None:
        self.program[kernel].over(self.rows, _TILE_ROWS)(*self.arguments, self.corners, *arguments)

    def blur(
        self, source: Buffer, target: Buffer, widths: Any, per_sum: float = 0, logarithms: Buffer | None = None
    ) -> None:
        """Blurs by these widths in voxels, and spoils the source. `per_sum` scales a source that holds integers."""
        x, y, z = widths.tolist()
        if source.context.device.prefers_long_loops:
            across = self.program.blur_tiles_across.over(self.rows // _TILE_ROWS, 1)
        else:
            across = self.program.blur_across.over(self.rows, _TILE_ROWS)
        across(*self.arguments, self.corners, source, target, *_gaussian(z, per_sum or 1), 2, int(bool(per_sum)))
        across(*self.arguments, self.corners, target, source, *_gaussian(y), 1, 0)
        self.run("blur_along", source, target, *_gaussian(x), logarithms)


@functools.lru_cache(64)
def _gaussian(width: float, total: float = 1) -> tuple[float, tuple[float, ...]]:
    """The weights of a node, and of those 1 to 8 nodes away."""
    taps = [math.exp(-0.5 * (k / width) ** 2) if k < 4 * width else 0 for k in range(1, TILE_SIDE + 1)]
    centre = total / (1 + 2 * sum(taps))
    return centre, tuple(centre * tap for tap in taps)


def _program(ctx: Context) -> Program:
    defines = {"BLUR": f"{_BLUR}f", "PARTICLE_SUM": _PARTICLE_SUM}
    return ctx.program(Path(__file__).with_name("meshing.cl"), defines, cache="auto")


def _too_large(reason: str, settings: Meshing, too_fine: float) -> DeviceError:
    fitting = math.floor(90 * settings.resolution / too_fine) / 100
    advice = f"try a resolution of {fitting:g}" if fitting >= LEAST_RESOLUTION else "use a larger spacing"
    return DeviceError(f"surface: the mesh does not fit the device, as {reason}; {advice}")
