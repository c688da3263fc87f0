"""The passes that resolve an accumulation buffer into the film.

A resolver owns its accumulation buffer, laid out as accumulation.cl describes, and leaves it clear for the next frame.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clarion.compute import Context
from clarion.render._camera.camera import View
from clarion.render._film.film import FAST_MATH, Film
from clarion.render._look import Look
from clarion.render._splat.glow import Glow

_ADAPTATION = 0.4  # the exposure's time constant, in seconds


class Metering(NamedTuple):
    """How the automatic exposure behaves."""

    dimmest: float = 0.12  # below this brightness it stops rising, so that what fades out is seen to fade
    rise: float = 1.0  # how quickly it rises, as a share of how quickly it falls
    enough: float = 0.0  # with fewer lit pixels than this, it adapts more slowly


_USUAL_METERING = Metering()


def _resolves_by_rows(ctx: Context) -> bool:
    return ctx.device.prefers_long_loops


class AdditiveResolver:
    """Meters the light for the automatic exposure, and adds a glow."""

    plane = 0

    def __init__(self, film: Film, wide_atomics: bool) -> None:
        self.film, ctx, size = film, film.context, film.size
        halo = Glow(film, wide_atomics)
        program, cell, grid, self._exposure = halo.program, halo.cell, halo.grid, halo.exposure
        width, height = size
        self.accum = ctx.zeros(2 * width * height, "u8")
        glow = {"glow": halo.light, "glow_levels": halo.levels}
        frame = {"accum": self.accum, "size": size}
        resolve = {**frame, "exposure": self._exposure, "grid": grid, **film.arguments}

        def bound(name: str, over: tuple[int, int], **arguments: Any) -> Callable[..., None]:
            return program[name].covering(over).bind(**arguments).without_event()

        self._gather = bound("gather", grid, **frame, cell=cell, cells=halo.cells, histogram=halo.histogram)
        self._blur_rows, self._only_meter, self._blur_columns = halo.blur_rows, halo.only_meter, halo.blur_columns
        self._resolve = (
            program["resolve_rows"].over(height, group=1).bind(**resolve, **glow, cell=cell).without_event()
            if _resolves_by_rows(ctx)
            else bound("resolve", size, **resolve, **glow, per_cell=1 / cell)
        )
        self._resolve_over = bound("resolve_over", size, **resolve, glow=glow["glow"], per_cell=1 / cell)

    def read_exposure(self) -> float:
        return float(self._exposure.read()[0])

    def write_exposure(self, exposure: float) -> None:
        self._exposure.write(np.full(2, exposure, "f4"))

    def resolve(
        self, look: Look, view: View, unit: float, seconds: float, backdrop: Film | None = None,
        metering: Metering | None = None,
    ) -> None:  # fmt: skip
        """`unit` is what a white particle accumulates. The exposure adapts by `seconds`."""
        per_unit, gain, background = 1 / unit, look.exposure, look.background[:3]
        self._gather(per_unit=per_unit)
        meter, blend = self._blur_rows if look.glow else self._only_meter, -math.expm1(-seconds / _ADAPTATION)
        metering = metering or _USUAL_METERING
        if not look.auto_exposure:  # The meter keeps an exposure of 1, and the glow is linear, so that layers add up.
            self._exposure.fill(1)
            meter(blend=0.0, gain=gain, damping=0.0, metering=metering)
        else:
            meter(blend=blend, gain=gain, metering=metering)
        self._blur_columns(strength=look.glow, background=background)
        if backdrop is None:
            self._resolve(per_unit=per_unit, gain=gain, background=background)
        else:
            self._resolve_over(per_unit=per_unit, gain=gain, backdrop=backdrop.picture, **self.film.over(backdrop))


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
