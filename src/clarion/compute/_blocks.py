"""Blocks of a buffer's elements, and the runs and rectangles of bytes in which OpenCL moves them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyopencl as cl
from numpy.typing import NDArray

from clarion.compute._sizes import Shape, as_shape
from clarion.compute._transfer import Command, as_bytes
from clarion.errors import ArgumentError


class Block(NamedTuple):
    """`size` elements from `start`, in an array of `whole` elements of `itemsize` bytes."""

    whole: tuple[int, ...]
    start: tuple[int, ...]
    size: tuple[int, ...]
    itemsize: int

    @property
    def strides(self) -> list[int]:
        return [math.prod(self.whole[axis + 1 :]) * self.itemsize for axis in range(len(self.whole))]

    @property
    def nbytes(self) -> int:
        return math.prod(self.size) * self.itemsize

    @property
    def span(self) -> range:
        """From its first byte to its last, with any gaps."""
        if self.size == self.whole:
            return range(self.nbytes)
        first, last = self.start, [start + count - 1 for start, count in zip(self.start, self.size, strict=True)]
        low, high = (_dot(corner, self.strides) for corner in (first, last))
        return range(low, high + self.itemsize if self.nbytes else low)

    @property
    def is_contiguous(self) -> bool:
        return self.size == self.whole or len(self.span) == self.nbytes

    @property
    def packed(self) -> Block:
        """The same elements as an array of their own."""
        return Block(self.size, (0,) * len(self.size), self.size, self.itemsize)


def block_of(whole: tuple[int, ...], itemsize: int, offset: Shape, size: Shape | None) -> Block:
    """Axes that `offset` leaves out start at 0, and those that `size` leaves out run to the end."""
    if type(offset) is int and not offset and size is None:
        return Block(whole, (0,) * len(whole), whole, itemsize)
    start, counts = as_shape(offset, "offset"), () if size is None else as_shape(size, "size")
    if max(len(start), len(counts)) > len(whole):
        raise ArgumentError(f"offset {offset} and size {size} have more axes than a buffer of {whole} elements")
    start += (0,) * (len(whole) - len(start))
    counts += tuple([max(limit - first, 0) for first, limit in zip(start, whole, strict=True)][len(counts) :])
    if any(first + count > limit for first, count, limit in zip(start, counts, whole, strict=True)):
        if len(whole) == 1:
            raise ArgumentError(f"{counts[0]:,} rows at offset {start[0]:,} do not fit a buffer of {whole[0]:,}")
        raise ArgumentError(f"{counts} elements at offset {start} do not fit a buffer of {whole}")
    return Block(whole, start, counts, itemsize)


def overlap(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def host_commands(raw: Any, block: Block, array: NDArray[Any], *, reading: bool) -> list[Command]:
    """The commands that move a block to or from a contiguous array."""
    if not block.nbytes:
        return []
    data, driver = as_bytes(array), cl._cl
    if block.is_contiguous:
        run: Any = driver._enqueue_read_buffer if reading else driver._enqueue_write_buffer
        start = block.span.start
        return [(lambda queue, **options: run(queue, raw, data, start, **options), block.nbytes)]
    move = driver._enqueue_read_buffer_rect if reading else driver._enqueue_write_buffer_rect
    return [_command(move, raw, data, each) for each in _rectangles(block, block.packed)]


def copy_commands(source: Any, here: Block, target: Any, there: Block) -> list[Command]:
    if not here.nbytes:
        return []
    if here.is_contiguous and there.is_contiguous:
        run = source, target, here.nbytes, here.span.start, there.span.start
        return [(lambda queue, **options: cl._cl._enqueue_copy_buffer(queue, *run, **options), here.nbytes)]
    return [_command(cl._cl._enqueue_copy_buffer_rect, source, target, each) for each in _rectangles(here, there)]


def _command(enqueue: Any, first: Any, second: Any, rectangle: tuple[Any, ...]) -> Command:
    return lambda queue, **options: enqueue(queue, first, second, *rectangle, **options), math.prod(rectangle[2])


def _rectangles(*pair: Block) -> Iterator[tuple[Any, ...]]:
    """Two origins, a region and two pairs of pitches. OpenCL's rectangles have three axes, so further ones loop."""
    axes = [(pair[0].itemsize, 1, 1)]  # a count, and its stride on each side; the innermost first
    for count, *strides in reversed(list(zip(pair[0].size, pair[0].strides, pair[1].strides, strict=True))):
        inner, *inner_strides = axes[-1]
        if strides == [inner * stride for stride in inner_strides]:
            axes[-1] = (inner * count, inner_strides[0], inner_strides[1])
        elif count > 1:
            axes.append((count, strides[0], strides[1]))
    region, outer = (*[axis[0] for axis in axes], 1, 1)[:3], axes[3:]
    pitches = [(*[axis[side] for axis in axes[1:]], 0, 0)[:2] for side in (1, 2)]
    for index in itertools.product(*[range(axis[0]) for axis in outer]):
        starts = [block.span.start + _dot(index, [axis[side] for axis in outer]) for side, block in enumerate(pair, 1)]
        yield *[_origin(start, *pitch) for start, pitch in zip(starts, pitches, strict=True)], region, *pitches


def _origin(start: int, row_pitch: int, slice_pitch: int) -> tuple[int, int, int]:
    z, start = divmod(start, slice_pitch) if slice_pitch else (0, start)
    y, x = divmod(start, row_pitch)
    return x, y, z


def _dot(counts: Any, strides: list[int]) -> int:
    return int(sum(count * stride for count, stride in zip(counts, strides, strict=True)))
