"""The buffers and passes that turn a liquid's particles into smooth depths and thicknesses."""

from __future__ import annotations

import math
from pathlib import Path

from clarion.compute import Buffer, Context, Program
from clarion.render._camera.camera import View, target_distance
from clarion.render._film.film import FAST_MATH

_THICKNESS_ROWS = 180  # thickness is accumulated at about this height, whatever the picture's
# Each pass's angle in degrees, and the spacings between its taps. Fine passes hide the coarse ones' streaks.
_PASSES = ((0, 0.9), (90, 0.9), (45, 0.6), (135, 0.6), (0, 0.25), (90, 0.25), (45, 0.1), (135, 0.1))
_WIDE_PASSES, _WIDER = 4, 1.8  # these also flatten the drops that ride on a calm pool
_SOURCE = Path(__file__).with_name("liquid_smooth.cl")


def _program(ctx: Context) -> Program:
    return ctx.program(_SOURCE, options=FAST_MATH, cache="auto")


class Thickness:
    """How much liquid lies along each of a grid of rays. Particles add to `accum`, and `resolve` fills `metres`."""

    def __init__(self, ctx: Context, size: tuple[int, int]) -> None:
        program, shape = ctx.cached(_program), size[::-1]
        self.size, self.accum, self.metres = size, ctx.zeros(shape, "u4"), ctx.zeros(shape, "f4")
        both = {"accum": self.accum, "size": size, "rows": ctx.empty(shape, "f4")}
        self._rows = program["blur_rows"].covering(size).bind(**both)
        self._columns = program["blur_columns"].covering(size).bind(**both, thickness=self.metres)

    def resolve(self, step: float) -> None:
        """`step` is the metres that 1 in `accum` stands for. It leaves `accum` clear."""
        self._rows()
        self._columns(step=step)


class SunMap(Thickness):
    """Thickness along the sun's rays, which gives the shadow, and the `gain` in light that gives caustics."""

    def __init__(self, ctx: Context, size: tuple[int, int]) -> None:
        super().__init__(ctx, size)
        self.gain = ctx.zeros(size[::-1], "f4")
        focus = ctx.cached(_program)["focus"]
        self.focus = focus.covering(size).bind(thickness=self.metres, size=size, gain=self.gain)


class ScreenSurface:
    """The liquid as the camera sees it. Particles fill `keys`, from which `resolve` fills `surface`."""

    def __init__(self, ctx: Context, size: tuple[int, int]) -> None:
        program, (width, height) = ctx.cached(_program), size
        self.cell = max(1, round(height / _THICKNESS_ROWS))
        self.thickness = Thickness(ctx, (-(-width // self.cell), -(-height // self.cell)))
        self._ctx = ctx
        self.dye: list[Thickness] = []
        """If particles colour the liquid: its thickness weighted by how much it absorbs of red, green and blue."""
        self._sums: dict[int, Buffer] = {}
        self.keys = ctx.zeros((height, width), "u4")
        self.surface, spare = (ctx.empty((height, width, 2), "f4") for _ in range(2))
        self._unpack = program["unpack"].covering(size).bind(keys=self.keys, size=size, surface=self.surface)
        self._passes = []
        for index, (degrees, stride) in enumerate(_PASSES):
            along = (stride * math.cos(math.radians(degrees)), stride * math.sin(math.radians(degrees)))
            source, to = (spare, self.surface) if index % 2 else (self.surface, spare)
            self._passes.append(program["smooth"].covering(size).bind(source=source, size=size, stride=along, to=to))
        wet = {"thickness": self.thickness.metres, "cells_across": self.thickness.size[0], "cell": self.cell}
        self._closings = [
            program["close_holes"].covering(size).bind(source=source, size=size, way=way, **wet, to=to)
            for source, way, to in [(self.surface, (1, 0), spare), (spare, (0.5**0.5, 0.5**0.5), self.surface)]
        ]

    def keep_dye(self, is_dyed: bool) -> None:
        if is_dyed != bool(self.dye):
            self.dye = [Thickness(self._ctx, self.thickness.size) for _ in range(3 * is_dyed)]

    def cleared_sums(self, each: int) -> Buffer:
        """Returns this many zeroed integers for each pixel. They are allocated when they are first asked for."""
        if each not in self._sums:
            self._sums[each] = self._ctx.empty((*self.keys.shape, each), "u4")
        self._sums[each].fill(0)
        return self._sums[each]

    def resolve(self, spacing: float, view: View, step: float, *, is_irregular: bool) -> None:
        """Particles that lie irregularly have their holes closed, and take a round of wider passes first."""
        for each in self.thickness, *self.dye:
            each.resolve(step)
        self._unpack()
        if is_irregular:
            for close in self._closings:
                close(spacing=spacing, focal=view.focal, usual_depth=target_distance(view))
            for smooth in self._passes[:_WIDE_PASSES]:
                smooth(spacing=spacing * _WIDER, focal=view.focal)
        for smooth in self._passes:
            smooth(spacing=spacing, focal=view.focal)
