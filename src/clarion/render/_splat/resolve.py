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

_BINS = 160  # of the exposure's histogram: 40 octaves
_ADAPTATION = 0.4  # the exposure's time constant, in seconds
_GLOW_ROWS = 135  # the glow is computed at about this height, whatever the picture's
_GLOW_WIDTHS, _GLOW_STRENGTHS = (0.008, 0.04), (0.16, 0.12)  # of two Gaussians; widths are fractions of the height


class Metering(NamedTuple):
    """How the automatic exposure behaves."""

    dimmest: float = 0.12  # below this brightness it stops rising, so that what fades out is seen to fade
    rise: float = 1.0  # how quickly it rises, as a share of how quickly it falls
    enough: float = 0.0  # with fewer lit pixels than this, it adapts more slowly


def _resolves_by_rows(ctx: Context) -> bool:
    return ctx.device.prefers_long_loops


class AdditiveResolver:
    """Meters the light for the automatic exposure, and adds a glow."""

    plane = 0

    def __init__(self, film: Film, wide_atomics: bool) -> None:
        self.film, ctx, size = film, film.context, film.size
        source = Path(__file__).with_name("additive.cl")
        program = film.program(source, FAST_MATH, WIDE_ATOMICS=int(wide_atomics), BINS=_BINS)
        self._exposure, histogram = ctx.zeros(2, "f4"), ctx.zeros(_BINS, "u4")
        width, height = size
        cell = max(2, round(height / _GLOW_ROWS))
        grid = (-(-width // cell), -(-height // cell))
        count = grid[0] * grid[1]
        self.accum = ctx.zeros(2 * width * height, "u8")
        cells, rows = ctx.empty((count, 4), "f4"), ctx.zeros((count, 8), "f4")
        glow = {name: ctx.empty((count, 4), "f4") for name in ("glow", "glow_levels")}
        weights = _glow_weights(height / cell)
        blur = {"grid": grid, "weights": ctx.buffer(weights), "radius": len(weights) - 1, "rows": rows}
        blur |= {"histogram": histogram, "exposure": self._exposure}
        frame = {"accum": self.accum, "size": size}
        resolve = {**frame, "exposure": self._exposure, "grid": grid, **film.arguments}

        def bound(name: str, over: tuple[int, int], **arguments: Any) -> Callable[..., None]:
            return program[name].covering(over).bind(**arguments).without_event()

        self._gather = bound("gather", grid, **frame, cell=cell, cells=cells, histogram=histogram)
        self._blur_rows = bound("blur_rows", grid, **blur, cells=cells, metering=Metering(), damping=1.0)
        self._only_meter = bound("blur_rows", (1, 1), **blur, cells=cells, metering=Metering(), damping=1.0)
        self._blur_columns = bound("blur_columns", grid, **blur, **glow)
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
        if not look.auto_exposure:  # The meter keeps an exposure of 1, and the glow is linear, so that layers add up.
            self._exposure.fill(1)
            meter(blend=0.0, gain=gain, damping=0.0)
        elif metering is None:
            meter(blend=blend, gain=gain)
        else:
            meter(blend=blend, gain=gain, metering=metering)
        self._blur_columns(strength=look.glow, background=background)
        if backdrop is None:
            self._resolve(per_unit=per_unit, gain=gain, background=background)
        else:
            self._resolve_over(per_unit=per_unit, gain=gain, backdrop=backdrop.picture, **self.film.over(backdrop))


def _glow_weights(rows: float) -> Any:
    """Each Gaussian's weight by distance in cells, such that a pass along each axis gives its strength."""
    widths = np.array(_GLOW_WIDTHS) * rows
    distance = np.arange(math.ceil(3 * widths.max()) + 1)[:, None]
    weights = np.exp(-0.5 * (distance / widths) ** 2)
    weights -= weights[-1]  # so that the halo has no edge
    return (weights * np.sqrt(_GLOW_STRENGTHS) / (2 * weights.sum(axis=0) - weights[0])).astype("f4")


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
