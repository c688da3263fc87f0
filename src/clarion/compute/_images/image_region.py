"""A box of an image's pixels."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from clarion.compute._memory.transfer import Command
from clarion.compute.checks import Shape, as_shape
from clarion.errors import ArgumentError


class Region(NamedTuple):
    """`size` pixels from `start`, with the width first. `origin` and `region` are the same on OpenCL's three axes."""

    start: tuple[int, ...]
    size: tuple[int, ...]
    pixel_bytes: int

    @property
    def origin(self) -> tuple[int, ...]:
        return (*self.start, 0, 0)[:3]

    @property
    def region(self) -> tuple[int, ...]:
        return (*self.size, 1, 1)[:3]

    @property
    def nbytes(self) -> int:
        return math.prod(self.size) * self.pixel_bytes

    def commands(self, enqueue: Any, *arguments: Any) -> list[Command]:
        """The command that moves these pixels. An empty region has none, as OpenCL would refuse it."""
        return [(enqueue, arguments, self.nbytes)] if self.nbytes else []


def region_of(whole: tuple[int, ...], pixel_bytes: int, offset: Shape | None, size: Shape | None) -> Region:
    """A checked region. Without a size, it runs to the image's far corner."""
    start = (0,) * len(whole) if offset is None else as_shape(offset, "offset")
    rest = tuple([limit - first for first, limit in zip(start, whole, strict=False)])
    counts = tuple([max(count, 0) for count in rest]) if size is None else as_shape(size, "size")
    if not len(start) == len(counts) == len(whole) or any(n > room for n, room in zip(counts, rest, strict=True)):
        raise ArgumentError(f"pixels of size {counts} at offset {start} do not fit an image of size {whole}")
    return Region(start, counts, pixel_bytes)
