"""Samples a system whose births come from events.

The host does not know how many such births there are, so every slot counts as in use. Evenly spaced slots could then
miss every particle.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from clarion import algorithms
from clarion.particles._codegen import programs
from clarion.particles._codegen.source import ROOT
from clarion.particles._output.visitor import Visitor
from clarion.particles._storage.tiling import over_exactly

if TYPE_CHECKING:
    from clarion import Buffer
    from clarion.particles._core.run import Run


class LiveSampler:
    """Keeps the buffers for samples of one size."""

    def __init__(self, run: Run, sample: Buffer) -> None:
        ctx, tile = run.storage.context, run.storage.tiling.tile
        self.sample = sample
        self._program = programs.shared(ctx, ROOT / "_output/live_sample.cl", {"TILE": f"{tile}u"})
        self._ends, self._chosen = ctx.empty(run.storage.tiles, "u4"), ctx.empty(len(sample), "u4")

    def write(self, run: Run, *, with_radii: bool) -> None:
        """Fills the first rows of the sample with particles that are evenly spaced in order of slot."""
        storage, rows = run.storage, len(self.sample)
        over_exactly(self._program.count_tiles, storage.tiles)(storage.free_counts, storage.capacity, self._ends)
        algorithms.scan(self._ends, self._ends, inclusive=True)
        visits = with_radii or not storage.by_slot  # which takes a pass over every particle
        arrays = [storage.arrays["age"], *(None if visits else storage.arrays[axis] for axis in "xyz")]
        choose = over_exactly(self._program.choose_slots, rows)
        choose(self._ends, storage.tiles, storage.pool_end, *arrays, self._chosen, self.sample)
        if visits:
            arguments = {"sample": self.sample, "sample_slots": self._chosen, "sample_rows": rows}
            run.visit(Visitor(ROOT / "_output/chosen_sample.cl", {"SAMPLES_RADII": int(with_radii)}, arguments))
