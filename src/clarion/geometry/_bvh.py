"""A bounding volume hierarchy that is built and refitted on the device."""

from pathlib import Path

from clarion import algorithms
from clarion.compute import Buffer, Context, Program
from clarion.errors import ArgumentError
from clarion.geometry._mesh import Mesh
from clarion.geometry._points import MAX_COORDINATE, Points, as_rows, stride_of
from clarion.geometry._queries import Queries
from clarion.types import float4, float32, int4, uint32

_FAN = 4  # boxes merged into one at each level of the pyramid


def _build_program(ctx: Context) -> Program:
    defines = {"FAN": _FAN, "MAX_COORDINATE": f"{MAX_COORDINATE}f"}
    return ctx.program(Path(__file__).parent / "kernels" / "build.cl", defines, cache="auto")


class BVH(Queries):
    """A bounding volume hierarchy over a mesh's triangles, built and queried on the device.

    Points are an array of shape (n, 3), one point for all, or a `Buffer` of `float3`, `float4` or rows of three floats.
    With a `Buffer`, or with `out`, a query returns buffers and does not wait. `mesh` stays the mesh that was given,
    whatever `refit` does.

    Kernels take `nodes` and `triangles`, which are never replaced, and include `<clarion/bvh.h>`. There, triangles are
    numbered in the order of the tree's leaves, and the corners of triangle `i` are `triangles[3 * i + k].xyz`.

    - `bvh_ray(nodes, triangles, origin, direction, t_max)` gives a `BvhHit` of `t`, `triangle` and `uv`. A miss has
      triangle -1, and keeps `t_max`.
    - `bvh_occluded(nodes, triangles, origin, direction, t_max)` gives whether there is any hit, which is quicker.
    - `bvh_segment(nodes, triangles, start, end)` gives a `BvhHit`.
    - `bvh_closest(nodes, triangles, point, max_distance)` gives a `BvhNearest` of `point`, `distance` and `triangle`,
      which is -1 if none is in reach.
    - `bvh_contains(nodes, triangles, point)` gives whether the point is inside.
    - `bvh_closest_on_triangle(p, a, b, c)` gives a `float3`, even for a triangle with no area.
    - `bvh_original(triangles, i)` gives the triangle's index in `mesh.triangles`.
    - `BVH_WALK(walk, origin, direction, padding);` starts a walk, for your own test of each triangle.
    - `bvh_next(&walk, nodes, t_max)` gives the next triangle whose box, grown by `padding`, the ray may meet, or -1 at
      the end. They come roughly nearest first, and none is missed. `t_max` may shrink between calls.

    The layout of `nodes` may change. So may the header's other names, which all start with `bvh_`, `Bvh` or `BVH_`.
    """

    def __init__(self, ctx: Context, mesh: Mesh) -> None:
        if not isinstance(ctx, Context):
            raise ArgumentError(f"BVH.ctx: expected a Context, got {type(ctx).__name__}")
        if not isinstance(mesh, Mesh):
            raise ArgumentError(f"BVH.mesh: expected a Mesh, got {type(mesh).__name__}")
        self.context, self.mesh = ctx, mesh
        self._count = count = len(mesh.triangles)
        self._now = ctx.buffer(as_rows("mesh", mesh.vertices))
        self._before = ctx.empty(self._now.shape, float32)
        self._swept = False
        self._earlier: Buffer | None = None
        self._indices = ctx.buffer(mesh.triangles)
        self._codes, self._order = ctx.empty(count, uint32), ctx.empty(count, uint32)
        self._runs = ctx.empty(max(count - 1, 1), int4)
        self.nodes = ctx.empty(4 * len(self._runs), float4)
        self.triangles = ctx.empty(3 * count, float4)

        levels, self._top, size = [], 0, count
        while size > 1:
            levels.append((self._top, size))
            self._top, size = self._top + size, -(-size // _FAN)
        self._boxes = ctx.empty(2 * (self._top + 1), float4)

        self._program = program = ctx.cached(_build_program)
        self._merges = [
            program.merge_boxes.covering(-(-size // _FAN)).bind(start=start, count=size, boxes=self._boxes)
            for start, size in levels
        ]
        self._place = program.place_leaves.covering(count).bind(
            count=count, indices=self._indices, triangles=self.triangles, boxes=self._boxes
        )
        self._fit_nodes = program.fit_nodes.covering(2 * len(self._runs)).bind(
            count=count, runs=self._runs, boxes=self._boxes, nodes=self.nodes
        )
        self.rebuild()

    @property
    def earlier(self) -> Buffer:
        """Laid out like `triangles`: their positions before a swept refit, and otherwise the present ones."""
        if self._earlier is None:
            self._earlier = self.context.empty(3 * self._count, float4)
            self._fit_leaves(self._order)
        return self._earlier

    def refit(self, vertices: Points, swept: bool = False) -> None:
        """Moves the vertices to those of an array or a `Buffer`, and fits the boxes to them.

        The tree keeps its shape, so queries stay correct but slow down as neighbouring triangles part. Call `rebuild`
        then. Neither method allocates memory when it is repeated.

        With `swept`, the boxes also cover the last positions, for continuous collision in your own kernels. This
        class's queries see only the new positions.
        """
        given = vertices if isinstance(vertices, Buffer) else as_rows("vertices", vertices)
        if len(given) != len(self._now):
            raise ArgumentError(f"BVH.vertices: expected the mesh's {len(self._now):,} vertices, got {len(given):,}")
        if isinstance(given, Buffer):
            stride = stride_of("vertices", given, self.context)
            self._program.copy_vertices.covering(len(given))(len(given), given, stride, self._before)
        else:
            self._before.write(given)
        if swept and self._earlier is None:
            self._earlier = self.context.empty(3 * self._count, float4)
        self._now, self._before, self._swept = self._before, self._now, bool(swept)
        self._fit_leaves(self._order)
        self._fit_nodes()

    def rebuild(self) -> None:
        """Build the tree again for the latest positions. This changes the leaf order, and keeps a sweep."""
        count = self._count
        self._fit_leaves(None)
        self._program.encode.covering(count)(count, self._boxes, self._top, self._codes, self._order)
        algorithms.sort(self._codes, self._order)
        self._program.find_runs.covering(len(self._runs))(count, self._codes, self._runs)
        self._fit_leaves(self._order)
        self._fit_nodes()

    def __repr__(self) -> str:
        return f"<BVH of {self._count:,} triangles>"

    def _fit_leaves(self, order: Buffer | None) -> None:
        before = self._before if self._swept else self._now
        self._place(order=order, now=self._now, before=before, earlier=self._earlier)
        for merge in self._merges:
            merge()
