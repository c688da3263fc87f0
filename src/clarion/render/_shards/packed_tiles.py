"""Moves an accumulation buffer from one device to another, without its empty pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer
from clarion.render._splat.resolve import OpaqueResolver, Resolver

_TILE = 32  # pixels, one for each bit of a mask


class PackedTiles:
    """For one resolver. All devices must have the same mode, size and `wide_atomics`.

    It packs each of the `given` ranges of pixels, and merges as many parts into the `kept` one. By default, both are
    the whole picture. Every device's longest range must be as long.
    """

    def __init__(
        self, resolver: Resolver, wide_atomics: bool, given: Sequence[range] = (), kept: range | None = None
    ) -> None:
        self.resolver, ctx, pixels = resolver, resolver.film.context, math.prod(resolver.film.size)
        given, kept = given or [range(pixels)], range(pixels) if kept is None else kept
        longest = max(map(len, [*given, kept]))
        self._tiles = tiles = -(-longest // _TILE)
        opaque = isinstance(resolver, OpaqueResolver)
        defines = {"WIDE_ATOMICS": int(wide_atomics), "OPAQUE": int(opaque), "TILE": _TILE}
        program, stride = ctx.program(Path(__file__).with_name("packed_tiles.cl"), defines=defines), tiles + 2 * longest
        self.packed = ctx.empty((len(given), stride), "u8")
        """A row for each of the given ranges."""
        self._lengths, ranges = ctx.empty(len(given), "u4"), np.array([(r.start, r.stop) for r in given], "u4")
        both = {"accum": resolver.accum, "pixels": pixels, "tiles": tiles, "stride": stride}
        pack = program["pack"].covering((tiles, len(given)), (64, 1))
        self._pack = pack.bind(**both, ranges=ctx.buffer(ranges), packed=self.packed, lengths=self._lengths)
        self._merge = program["merge"].covering(tiles).bind(**both, start=kept.start, parts=len(given))

    def pack_parts(self) -> list[int]:
        """Fills `packed` once the frame is drawn, and returns its rows' lengths. The given ranges are left clear."""
        self._lengths.fill(self._tiles)
        self._pack(plane=self.resolver.plane)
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
