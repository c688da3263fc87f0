"""The passes that develop a frame's sums into a picture, one class for each mode.

A film owns its sums, laid out as sums.cl describes. Developing leaves them clear for the next frame.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from clarion.compute import Buffer, Context
from clarion.render._camera.camera import View
from clarion.render._launches import QUICK_MATH, over_grid
from clarion.render._look import Look

_BINS = 160  # of the exposure's histogram: 40 octaves
_ADAPTATION = 0.4  # the exposure's time constant, in seconds
_GLOW_ROWS = 135  # the glow is worked out at about this height, whatever the picture's
_GLOW_WIDTHS, _GLOW_STRENGTHS = (0.008, 0.04), (0.16, 0.12)  # of two Gaussians; widths are parts of the height


def _develops_by_rows(ctx: Context) -> bool:
    return ctx.device._takes_cpu_tilings


class AdditiveFilm:
    """Meters the light, adds a glow and applies the tone curve."""

    plane = 0

    def __init__(self, ctx: Context, wide_atomics: bool) -> None:
        self._ctx = ctx
        defines = {"WIDE_ATOMICS": int(wide_atomics), "BINS": _BINS}
        self._program = ctx.program(Path(__file__).with_name("additive.cl"), defines=defines, options=QUICK_MATH)
        self._exposure = ctx.zeros(2, "f4")
        self._histogram = ctx.zeros(_BINS, "u4")

    def load(self, size: tuple[int, int], picture: Buffer) -> None:
        """Allocates for a picture of this size."""
        ctx, program = self._ctx, self._program
        width, height = size
        cell = max(2, round(height / _GLOW_ROWS))
        grid = (-(-width // cell), -(-height // cell))
        count = grid[0] * grid[1]
        self.sums = ctx.zeros(2 * width * height, "u8")
        cells, rows = ctx.empty((count, 4), "f4"), ctx.zeros((count, 8), "f4")
        glow = {name: ctx.empty((count, 4), "f4") for name in ("glow", "displayed_glow")}
        weights = _glow_weights(height / cell)
        blur = {"grid": grid, "weights": ctx.buffer(weights), "reach": len(weights) - 1, "rows": rows}
        blur |= {"histogram": self._histogram, "exposure": self._exposure}
        frame = {"sums": self.sums, "size": size}
        last = {**frame, "exposure": self._exposure, "grid": grid, "picture": picture}

        def bound(name: str, over: tuple[int, int], **arguments: Any) -> Callable[..., None]:
            return over_grid(program[name], over).bind(**arguments).without_event()

        self._gather = bound("gather", grid, **frame, cell=cell, cells=cells, histogram=self._histogram)
        self._blur_rows = bound("blur_rows", grid, **blur, cells=cells)
        self._only_meter = bound("blur_rows", (1, 1), **blur, cells=cells)
        self._blur_columns = bound("blur_columns", grid, **blur, **glow)
        self._develop = (
            program["develop_runs"].over(height, group=1).bind(**last, **glow, cell=cell).without_event()
            if _develops_by_rows(ctx)
            else bound("develop", size, **last, **glow, per_cell=1 / cell)
        )
        self._develop_over = bound("develop_over", size, **last, glow=glow["glow"], per_cell=1 / cell)

    def read_exposure(self) -> float:
        return float(self._exposure.read()[0])

    def write_exposure(self, exposure: float) -> None:
        self._exposure.write(np.full(2, exposure, "f4"))

    def develop(self, look: Look, view: View, unit: float, seconds: float, backdrop: Buffer | None = None) -> None:
        per_unit, gain, background = 1 / unit, look.exposure, look.background[:3]
        self._gather(per_unit=per_unit)
        (self._blur_rows if look.glow else self._only_meter)(blend=-math.expm1(-seconds / _ADAPTATION), gain=gain)
        self._blur_columns(strength=look.glow, background=background)
        if backdrop is None:
            self._develop(per_unit=per_unit, gain=gain, background=background)
        else:
            self._develop_over(per_unit=per_unit, gain=gain, backdrop=backdrop)


def _glow_weights(rows: float) -> Any:
    """Each Gaussian's weight by distance in cells, such that a pass along each axis gives its strength."""
    widths = np.array(_GLOW_WIDTHS) * rows
    distance = np.arange(math.ceil(3 * widths.max()) + 1)[:, None]
    weights = np.exp(-0.5 * (distance / widths) ** 2)
    weights -= weights[-1]  # so that the halo has no edge
    return (weights * np.sqrt(_GLOW_STRENGTHS) / (2 * weights.sum(axis=0) - weights[0])).astype("f4")


class OpaqueFilm:
    """Shades each pixel by how deep it lies among its neighbours."""

    def __init__(self, ctx: Context, wide_atomics: bool) -> None:
        self._ctx = ctx
        defines = {"WIDE_ATOMICS": int(wide_atomics)}
        self._program = ctx.program(Path(__file__).with_name("opaque.cl"), defines=defines, options=QUICK_MATH)

    def load(self, size: tuple[int, int], picture: Buffer) -> None:
        """Allocates for a picture of this size."""
        self._pixels = size[0] * size[1]
        self.plane = 0  # where this frame's sums start
        self.sums = self._ctx.zeros(2 * self._pixels, "u8")
        self._develop = over_grid(self._program["develop"], size).bind(sums=self.sums, size=size, picture=picture)

    def develop(self, look: Look, view: View, unit: float, seconds: float, backdrop: Buffer | None = None) -> None:
        self._develop(
            plane=self.plane, focal=view.focal, gain=look.exposure, background=look.background[:3], backdrop=backdrop
        )
        self.plane = self._pixels - self.plane
