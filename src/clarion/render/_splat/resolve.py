"""The passes that resolve an accumulation buffer into the film.

A resolver owns its accumulation buffer, laid out as accumulation.cl describes, and leaves it clear for the next frame.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clarion.render._camera.camera import View
from clarion.render._film.film import FAST_MATH, Film
from clarion.render._look import Look
from clarion.render._splat.glow import Glow

_ADAPTATION = 0.4  # the exposure's time constant, in seconds
_RUN = 16  # as in additive_rows.cl


class Metering(NamedTuple):
    """How the automatic exposure behaves."""

    dimmest: float = 0.12  # below this brightness it stops rising, so that what fades out is seen to fade
    rise: float = 1.0  # how quickly it rises, as a share of how quickly it falls
    enough: float = 0.0  # with fewer lit pixels than this, it adapts more slowly


_USUAL_METERING = Metering()


class AdditiveResolver:
    """Meters the light for the automatic exposure, and adds a glow."""

    plane = 0

    def __init__(self, film: Film, wide_atomics: bool) -> None:
        self.film, self.glow, size = film, Glow(film, wide_atomics), film.size
        self.accum = film.context.zeros(2 * math.prod(size), "u8")
        glow, frame = self.glow, {"accum": self.accum, "size": size}
        self._gathering = {**frame, "cell": glow.cell, "cells": glow.cells, "histogram": glow.histogram}
        self._resolving = {**frame, "exposure": glow.exposure, "grid": glow.grid, "glow": glow.light, **film.arguments}
        if glow.by_rows:
            lit_runs = film.context.zeros((glow.grid[1], -(-size[0] // _RUN)), "u1")
            self._gathering["lit_runs"] = self._resolving["lit_runs"] = lit_runs
            self.keep_to(range(glow.grid[1]))
            return
        resolving = {**self._resolving, "per_cell": 1 / glow.cell}
        self._gather = glow.program["gather"].covering(glow.grid).bind(**self._gathering).without_event()
        plain, over = (glow.program[name].covering(size) for name in ("resolve", "resolve_over"))
        self._resolve = plain.bind(**resolving, glow_levels=glow.levels).without_event()
        self._resolve_over = over.bind(**resolving).without_event()

    def keep_to(self, rows: range) -> None:
        """Gathers and resolves only these rows of the glow's cells. It is for a device that works by rows."""
        glow, cell = self.glow, self.glow.cell
        glow.keep_to(rows)
        self._gather = glow.over_rows("gather", rows, self._gathering)
        band = rows.start * cell, min(rows.stop * cell, self.film.size[1])
        unused = {"background": (0.0, 0.0, 0.0), "backdrop": None}  # each call gives one of them
        resolve = glow.program["resolve"].over(len(rows) + 1, group=1)
        bound = resolve.bind(**self._resolving, **unused, glow_levels=glow.levels, cell=cell, band=band)
        self._resolve = self._resolve_over = bound.without_event()

    def read_exposure(self) -> float:
        return float(self.glow.exposure.read()[0])

    def write_exposure(self, exposure: float) -> None:
        self.glow.exposure.write(np.full(2, exposure, "f4"))

    def resolve(
        self, look: Look, view: View, unit: float, seconds: float, backdrop: Film | None = None,
        metering: Metering | None = None,
    ) -> None:  # fmt: skip
        """`unit` is what a white particle accumulates. The exposure adapts by `seconds`."""
        glow, per_unit, gain, background = self.glow, 1 / unit, look.exposure, look.background[:3]
        self._gather(per_unit=per_unit)
        self._share_cells()
        meter, blend = glow.blur_rows if look.glow else glow.only_meter, -math.expm1(-seconds / _ADAPTATION)
        metering = metering or _USUAL_METERING
        if not look.auto_exposure:  # The meter keeps an exposure of 1, and the glow is linear, so that layers add up.
            glow.exposure.fill(1)
            meter(blend=0.0, gain=gain, damping=0.0, metering=metering)
        else:
            meter(blend=blend, gain=gain, metering=metering)
        glow.blur_columns(strength=look.glow, background=background)
        if backdrop is None:
            self._resolve(per_unit=per_unit, gain=gain, background=background)
        else:
            self._resolve_over(per_unit=per_unit, gain=gain, backdrop=backdrop.picture, **self.film.over(backdrop))

    def _share_cells(self) -> None:
        """The hook where shards that each gathered a band get the whole picture's cells and histogram."""


class OpaqueResolver:
    """Shades each pixel by how deep it lies among its neighbours."""

    def __init__(self, film: Film, wide_atomics: bool) -> None:
        program = film.program(Path(__file__).with_name("opaque.cl"), FAST_MATH, WIDE_ATOMICS=int(wide_atomics))
        self.film, self._pixels = film, math.prod(film.size)
        self.plane = 0
        """Where this frame's plane starts in `accum`."""
        self.accum = film.context.zeros(2 * self._pixels, "u8")
        self._resolve = program["resolve"].covering(film.size).bind(accum=self.accum, size=film.size, **film.arguments)

    def resolve(
        self, look: Look, view: View, unit: float, seconds: float, backdrop: Film | None = None,
        metering: Metering | None = None,
    ) -> None:  # fmt: skip
        self._resolve(
            plane=self.plane,
            focal=view.focal,
            gain=look.exposure,
            background=look.background[:3],
            backdrop=None if backdrop is None else backdrop.picture,
            **self.film.over(backdrop),
        )
        self.plane = self._pixels - self.plane


Resolver = AdditiveResolver | OpaqueResolver
