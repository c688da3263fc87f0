"""The host's side of density.cl."""

from __future__ import annotations

import itertools
import math
from pathlib import Path

from clarion.compute import Context
from clarion.geometry import Bounds

_LEVELS, _MARGIN = 4, 2  # as in density.cl


class DensityPyramid:
    """Grids over a box. Clear `cells`, let the particles add to them, and then call `coarsen`."""

    def __init__(self, ctx: Context, box: Bounds, cell: float) -> None:
        self.cell = cell
        sides = [(high - low) / cell for low, high in zip(*box, strict=True)]
        shapes = [[max(math.ceil(side / 2**k), 1) + 2 * _MARGIN for side in sides] for k in range(_LEVELS)]
        *starts, total = itertools.accumulate(map(math.prod, shapes), initial=0)
        levels = [(*shape, start) for shape, start in zip(shapes, starts, strict=True)]
        self.cells = ctx.empty(total, "i4")
        self.layout = {"levels": levels, "origin": box[0], "per_cell": 1 / cell}
        kernel = ctx.program(Path(__file__).with_name("coarsen.cl"))["coarsen"]
        self._coarsenings = [
            kernel.covering(coarse[:3]).bind(cells=self.cells, fine=fine, coarse=coarse)
            for fine, coarse in itertools.pairwise(levels)
        ]

    def coarsen(self) -> None:
        for launch in self._coarsenings:
            launch()
