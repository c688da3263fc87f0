"""Blocks of a buffer's elements, and the runs and rectangles of bytes in which OpenCL moves them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pyopencl as cl
from numpy.typing import NDArray

from clarion.compute._devices import quirks
from clarion.compute._memory.transfer import Command, as_bytes
from clarion.compute.checks import Shape, as_shape
from clarion.errors import ArgumentError


class Block:
    """`size` elements from `start`, in an array of `whole` elements of `itemsize` bytes. It never changes."""

    def __init__(self, whole: tuple[int, ...], start: tuple[int, ...], size: tuple[int, ...], itemsize: int) -> None:
        self.start, self.size, self.itemsize = start, size, itemsize
        self.strides = [math.prod(whole[axis + 1 :]) * itemsize for axis in range(len(whole))]
        self.nbytes = math.prod(size) * itemsize
        low = _dot(start, self.strides)
        length = _dot([count - 1 for count in size], self.strides) + itemsize if self.nbytes else 0
        self.span = range(low, low + length)  # from its first byte to its last, with any gaps
        self.is_contiguous = length == self.nbytes

    @property
    def packed(self) -> Block:
        """The same elements as an array of their own."""
        return Block(self.size, (0,) * len(self.size), self.size, self.itemsize)


def block_of(whole: tuple[int, ...], itemsize: int, offset: Shape, size: Shape | None) -> Block:
    """A checked block. Axes that `offset` leaves out start at 0, and those that `size` leaves out run to the end."""
    start = (0,) if type(offset) is int and not offset else as_shape(offset, "offset")
    return checked_block(whole, itemsize, start, () if size is None else as_shape(size, "size"))


@lru_cache(1024)  # each frame moves the same blocks, and working one out costs more than queueing its transfer
def checked_block(whole: tuple[int, ...], itemsize: int, start: tuple[int, ...], counts: tuple[int, ...]) -> Block:
    if max(len(start), len(counts)) > len(whole):
        raise ArgumentError(f"offset {start} and size {counts} have more axes than a buffer of {whole} elements")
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
        run = driver._enqueue_read_buffer if reading else driver._enqueue_write_buffer
        return [(run, (raw, data, block.span.start), block.nbytes)]
    move = driver._enqueue_read_buffer_rect if reading else driver._enqueue_write_buffer_rect
    return [(move, (raw, data, *each), math.prod(each[2])) for each in _rectangles(block, block.packed)]


def copy_commands(source: Any, here: Block, target: Any, there: Block) -> list[Command]:
    if not here.nbytes:
        return []
    run, move = cl._cl._enqueue_copy_buffer, cl._cl._enqueue_copy_buffer_rect
    if here.is_contiguous and there.is_contiguous:
        return [(run, (source, target, here.nbytes, here.span.start, there.span.start), here.nbytes)]
    return [(move, (source, target, *each), math.prod(each[2])) for each in _rectangles(here, there)]


def fill_commands(raw: Any, pattern: bytes, span: range) -> list[Command]:
    if pattern == bytes(len(pattern)):
        pattern = bytes(math.gcd(span.start, len(span), 4))  # drivers are quickest with words
    commands: list[Command] = []
    for start in span[:: quirks.LARGEST_FILL]:
        size = min(quirks.LARGEST_FILL, span.stop - start)
        commands.append((cl._cl._enqueue_fill_buffer, (raw, pattern, start, size), size))
    return commands


def _rectangles(*pair: Block) -> Iterator[tuple[Any, ...]]:
    """The arguments of each rectangular copy: two origins, a region and two pairs of pitches.

    OpenCL's rectangles have three axes, so a block with more takes several.
    """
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
