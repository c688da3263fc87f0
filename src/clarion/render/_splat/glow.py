"""The halo round bright light, which additive.cl blurs on a coarse grid."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from clarion.compute import Context
from clarion.render._film.film import FAST_MATH, Film

_BINS = 160  # of the exposure's histogram: 40 octaves
_ROWS = 135  # the glow is computed at about this height, whatever the picture's
_WIDTHS, _STRENGTHS = (0.008, 0.04), (0.16, 0.12)  # of two Gaussians; widths are fractions of the height


def works_by_rows(ctx: Context) -> bool:
    """Whether this device takes additive_rows.cl in place of additive.cl."""
    return ctx.device.prefers_long_loops


class Glow:
    """Blurs `cells` into `light`. The same kernels meter the `histogram`, and adapt the `exposure` to it."""

    def __init__(self, film: Film, wide_atomics: bool) -> None:
        ctx, (width, height) = film.context, film.size
        self.by_rows = works_by_rows(ctx)
        source = Path(__file__).with_name("additive_rows.cl" if self.by_rows else "additive.cl")
        self.program = film.program(source, FAST_MATH, WIDE_ATOMICS=int(wide_atomics), BINS=_BINS)
        self.cell = cell = max(2, round(height / _ROWS))
        """The side of a cell, in pixels."""
        self.grid = grid = (-(-width // cell), -(-height // cell))
        count, weights = grid[0] * grid[1], _weights(height / cell)
        self.exposure, self.histogram = ctx.zeros(2, "f4"), ctx.zeros(_BINS, "u4")
        self.cells, self.light, self.levels = (ctx.empty((count, 4), "f4") for _ in range(3))
        radius, padded_width = len(weights) - 1, -(-grid[0] // 4) * 4
        both = {"grid": grid, "weights": ctx.buffer(weights), "radius": radius, "histogram": self.histogram}
        both |= {"rows": ctx.zeros(padded_width * grid[1] * 8, "f4"), "exposure": self.exposure}
        self._across = {**both, "cells": self.cells, "damping": 1.0}
        self._down, self._radius = {**both, "glow": self.light, "glow_levels": self.levels}, radius
        if self.by_rows:
            self._across["padded"] = ctx.zeros(((padded_width + 2 * radius) * grid[1], 4), "f4")
            self.only_meter = self.over_rows("blur_rows", range(1), self._across)
            self.keep_to(range(grid[1]))
            return
        rows, columns = self.program["blur_rows"], self.program["blur_columns"]
        self.blur_rows = rows.covering(grid).bind(**self._across).without_event()
        self.only_meter = rows.covering((1, 1)).bind(**self._across).without_event()
        self.blur_columns = columns.covering(grid).bind(**self._down).without_event()

    def keep_to(self, rows: range) -> None:
        """Finds only the light that the pixels in these rows of cells need. It is for a device that works by rows."""

        def within(reach: int) -> range:
            return range(max(rows.start - reach, 0), min(rows.stop + reach, self.grid[1]))

        self.blur_rows = self.over_rows("blur_rows", within(1 + self._radius), self._across)
        self.blur_columns = self.over_rows("blur_columns", within(1), self._down)

    def over_rows(self, kernel: str, rows: range, arguments: dict[str, Any]) -> Callable[..., None]:
        """A launch of a kernel of additive_rows.cl, for these rows of cells."""
        return self.program[kernel].over(len(rows), group=1).bind(**arguments, first_row=rows.start).without_event()

    def spread(self, gain: float, strength: float) -> None:
        """Blurs light that has a fixed exposure."""
        self.exposure.fill(1)
        self.blur_rows(blend=0.0, gain=gain, metering=(1.0, 1.0, 0.0))
        self.blur_columns(strength=strength, background=(0.0, 0.0, 0.0))


def _weights(rows: float) -> Any:
    """Each Gaussian's weight by distance in cells, such that a pass along each axis gives its strength."""
    widths = np.array(_WIDTHS) * rows
    distance = np.arange(math.ceil(3 * widths.max()) + 1)[:, None]
    weights = np.exp(-0.5 * (distance / widths) ** 2)
    weights -= weights[-1]  # so that the halo has no edge
    return (weights * np.sqrt(_STRENGTHS) / (2 * weights.sum(axis=0) - weights[0])).astype("f4")
