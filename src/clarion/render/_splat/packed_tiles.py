"""Moves an accumulation buffer from one device to another, without its zero words."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.render._splat.resolve import OpaqueResolver, Resolver

_TILE = 32  # pixels, one for each bit of a mask


class PackedTiles:
    """For one resolver. Both devices must have the same mode, size and `wide_atomics`."""

    def __init__(self, resolver: Resolver, wide_atomics: bool) -> None:
        self.resolver, ctx, pixels = resolver, resolver.film.context, math.prod(resolver.film.size)
        self._tiles = -(-pixels // _TILE)
        opaque = isinstance(resolver, OpaqueResolver)
        defines = {"WIDE_ATOMICS": int(wide_atomics), "OPAQUE": int(opaque), "TILE": _TILE}
        program = ctx.program(Path(__file__).with_name("packed_tiles.cl"), defines=defines)
        self._packed, self._length = ctx.empty(2 * self._tiles + len(resolver.accum), "u8"), ctx.empty(1, "u4")
        both = {"accum": resolver.accum, "pixels": pixels, "packed": self._packed}
        self._pack = program["pack"].over(self._tiles).bind(**both, length=self._length)
        self._merge = program["merge"].over(self._tiles).bind(**both)

    def pack(self) -> NDArray[np.uint64]:
        """Blocks until the frame is drawn. It leaves the accumulation buffer clear for the next."""
        self._length.fill(2 * self._tiles)
        self._pack(plane=self.resolver.plane)
        return self._packed.read(size=int(self._length.read()[0]))

    def merge(self, packed: NDArray[np.uint64]) -> None:
        """Adds what `pack` gave on another device to this frame."""
        self._packed.write(packed)
        self._merge(plane=self.resolver.plane)
