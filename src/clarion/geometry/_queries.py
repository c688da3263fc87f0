"""The part of a BVH that answers queries from Python."""

import math
import numbers
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from clarion.compute import Buffer, Context, Program
from clarion.errors import ArgumentError
from clarion.geometry._points import Points, as_rows, stride_of
from clarion.types import DataType, float2, float3, float32, int32, uchar


class Hits(NamedTuple):
    """For each ray: where along it the hit is, the mesh's triangle, and the weights of its second and third corners.

    A miss has an infinite `t` and triangle -1.
    """

    t: Any
    triangle: Any
    uv: Any


class Nearest(NamedTuple):
    """For each point: how far the mesh is, on which triangle, and where.

    A point that is out of reach has an infinite distance, triangle -1 and its own position.
    """

    distance: Any
    triangle: Any
    point: Any


class Queries:
    """Arrays in give arrays out. With a Buffer among the points, or with `out`, results stay in Buffers."""

    context: Context
    nodes: Buffer
    triangles: Buffer

    def rays(self, origins: Points, directions: Points, t_max: float = math.inf, *, out: Hits | None = None) -> Hits:
        """The first hit at `origin + t * direction`, for t from 0 to `t_max`. Either may be one point for all."""
        points = {"origins": origins, "directions": directions}
        return Hits(*self._query("trace", points, (0, _limit("t_max", t_max)), (float32, int32, float2), out))

    def segments(self, starts: Points, ends: Points, *, out: Hits | None = None) -> Hits:
        """The first hit on each segment, with t from 0 at its start to 1 at its end."""
        return Hits(*self._query("trace", {"starts": starts, "ends": ends}, (1, 1.0), (float32, int32, float2), out))

    def closest(self, points: Points, max_distance: float = math.inf, *, out: Nearest | None = None) -> Nearest:
        """The closest point of the surface, if there is one within `max_distance`."""
        limit = _limit("max_distance", max_distance)
        return Nearest(*self._query("closest", {"points": points}, (limit,), (float32, int32, float3), out))

    def contains(self, points: Points, *, out: Buffer | None = None) -> Any:
        """Whether each point is inside a closed mesh, whatever its winding: booleans, or a Buffer of `uchar`.

        It counts crossings along three axes and takes the majority, so a small hole is usually forgiven. Space that is
        enclosed twice is outside. A point on the surface may fall on either side.
        """
        (inside,) = self._query("contains", {"points": points}, (), (uchar,), None if out is None else (out,))
        return inside if isinstance(inside, Buffer) else inside.view(bool)

    @cached_property
    def _queries(self) -> Program:
        return self.context.program(Path(__file__).parent / "kernels" / "queries.cl")

    def _query(
        self,
        kernel: str,
        points: dict[str, Points],
        settings: tuple[float, ...],
        types: tuple[DataType, ...],
        out: tuple[Any, ...] | None,
    ) -> tuple[Any, ...]:
        buffers = {
            name: given if isinstance(given, Buffer) else self.context.buffer(as_rows(name, given))
            for name, given in points.items()
        }
        lengths = {len(buffer) for buffer in buffers.values()} - {1}
        if len(lengths) > 1:
            got = " and ".join(f"{len(buffer):,} {name}" for name, buffer in buffers.items())
            raise ArgumentError(f"BVH: expected as many of each, or one for all, got {got}")
        count = lengths.pop() if lengths else 1
        inputs: list[Buffer | int] = []
        for name, buffer in buffers.items():
            inputs += [buffer, stride_of(name, buffer, self.context) * (len(buffer) > 1)]
        results = tuple(self.context.empty(count, type) for type in types) if out is None else out
        _check_results(results, types, count)
        self._queries[kernel].covering(count)(self.nodes, self.triangles, count, *inputs, *settings, *results)
        if out is not None or any(isinstance(given, Buffer) for given in points.values()):
            return results
        return tuple(result.read() for result in results)


def _limit(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not float(value) >= 0:
        raise ArgumentError(f"BVH.{name}: expected a number of 0 or more, got {value!r}")
    return min(float(value), 3e38)


def _check_results(results: object, types: tuple[DataType, ...], count: int) -> None:
    given = results if isinstance(results, tuple) else ()
    found = [(each.type, each.nbytes) if isinstance(each, Buffer) else None for each in given]
    if found != [(type, count * type.itemsize) for type in types]:
        raise ArgumentError(f"BVH.out: expected Buffers of {count:,} elements, of {', '.join(map(str, types))}")
