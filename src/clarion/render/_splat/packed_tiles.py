"""Takes a film's sums off one device and joins them to those on another. It is all that shards know of sums."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Context
from clarion.render._splat.film import AdditiveFilm, OpaqueFilm

_RUN = 32  # pixels, one for each bit of a mask


class Parcels:
    """For one film, once it is loaded. Both ends must have the same mode, size and `wide_atomics`."""

    def __init__(
        self, ctx: Context, film: AdditiveFilm | OpaqueFilm, size: tuple[int, int], wide_atomics: bool
    ) -> None:
        self._film, self._pixels = film, size[0] * size[1]
        self._runs = -(-self._pixels // _RUN)
        defines = {"WIDE_ATOMICS": int(wide_atomics), "OPAQUE": int(isinstance(film, OpaqueFilm)), "RUN": _RUN}
        program = ctx.program(Path(__file__).with_name("parcels.cl"), defines=defines)
        self._parcel, self._length = ctx.empty(2 * self._runs + len(film.sums), "u8"), ctx.empty(1, "u4")
        self._pack = (
            program["pack"].over(self._runs).bind(pixels=self._pixels, parcel=self._parcel, length=self._length)
        )
        self._join = program["join"].over(self._runs).bind(pixels=self._pixels, parcel=self._parcel)

    def take(self) -> NDArray[np.uint64]:
        """Waits for the frame's sums, and leaves the film clear for the next."""
        self._length.fill(2 * self._runs)
        self._pack(sums=self._film.sums, plane=self._film.plane)
        return self._parcel.read(size=int(self._length.read()[0]))

    def join(self, parcel: NDArray[np.uint64]) -> None:
        """Adds what `take` gave elsewhere to this frame's sums."""
        self._parcel.write(parcel)
        self._join(sums=self._film.sums, plane=self._film.plane)
