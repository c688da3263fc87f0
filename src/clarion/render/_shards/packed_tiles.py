"""Moves an accumulation buffer from one device to another, without its empty pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer
from clarion.render._splat.resolve import OpaqueResolver, Resolver
from clarion.render._splat.staging import STRETCH

_TILE = 32  # pixels, one for each bit of a mask


class PackedTiles:
    """For one resolver. All devices must have the same mode, size and `wide_atomics`.

    It packs and merges so many `parts` at once, each of at most `longest` pixels. By default that is the whole picture.
    """

    def __init__(self, resolver: Resolver, wide_atomics: bool, parts: int = 1, longest: int | None = None) -> None:
        self.resolver, ctx, pixels = resolver, resolver.film.context, math.prod(resolver.film.size)
        opaque, longest = isinstance(resolver, OpaqueResolver), longest or pixels
        defines = {"WIDE_ATOMICS": int(wide_atomics), "OPAQUE": int(opaque), "TILE": _TILE, "STRETCH": STRETCH}
        self._program = ctx.program(Path(__file__).with_name("packed_tiles.cl"), defines=defines)
        stride = _tiles(longest) + 2 * longest
        self.packed = ctx.empty((parts, stride), "u8")
        """A row for each part."""
        self._lengths, self._ranges = ctx.empty(parts, "u4"), ctx.empty((parts, 2), "u4")
        self._both = {"accum": resolver.accum, "pixels": pixels, "stride": stride}
        self.divide([range(longest)] * parts, range(longest))

    def divide(self, given: Sequence[range], kept: range) -> None:
        """Sets the pixels of each part that is packed, and those into which all parts are merged."""
        self._headers = np.array([_tiles(len(part)) for part in given], "u4")
        self._ranges.write_async(np.array([(part.start, part.stop) for part in given], "u4"))
        pack = self._program["pack"].covering((int(self._headers.max()), len(given)), (64, 1))
        self._pack = pack.bind(**self._both, ranges=self._ranges, packed=self.packed, lengths=self._lengths)
        merge = self._program["merge"].covering(tiles := _tiles(len(kept)))
        self._merge = merge.bind(**self._both, start=kept.start, tiles=tiles, parts=len(given))

    def pack_parts(self, lit: Buffer | None = None) -> list[int]:
        """Fills `packed` once the frame is drawn, and returns its rows' lengths. Those pixels are left clear.

        `lit` is that of the private planes, if the frame was drawn with them.
        """
        self._lengths.write_async(self._headers)
        self._pack(plane=self.resolver.plane, lit=lit)
        return [int(length) for length in self._lengths.read()]

    def merge_parts(self, packed: Buffer) -> None:
        """Adds rows that other devices have packed to this frame. The buffer has the shape of `packed`."""
        self._merge(plane=self.resolver.plane, packed=packed)

    def pack(self) -> NDArray[np.uint64]:
        """The whole picture, as an array."""
        (length,) = self.pack_parts()
        return self.packed.read(size=(1, length))

    def merge(self, packed: NDArray[np.uint64]) -> None:
        """Adds what `pack` gave on another device to this frame."""
        self.packed.write(packed, offset=(0, 0))
        self.merge_parts(self.packed)


def _tiles(pixels: int) -> int:
    return -(-pixels // _TILE)
