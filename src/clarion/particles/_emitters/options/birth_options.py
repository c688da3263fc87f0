"""An emitter's region, random colours and delay. They lie in the tables, so other emitters carry no room for them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from clarion.particles._emitters.birth_tables import Table
from clarion.particles._emitters.emitters import Emitter
from clarion.particles.checkpoint import Tree
from clarion.particles.placement import Sweep
from clarion.records import revision


class BirthOptions:
    """Follows one emitter's options for one system. Its region sweeps to a new place, as the emitter does."""

    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        self._region = emitter.within
        self._sweep = Sweep(emitter.within) if emitter.within else None
        self._made_from: tuple[object, ...] = ()
        self._table: Table = ()

    def state(self) -> Tree:
        return {"region": self._sweep.state() if self._sweep and self._region is self._emitter.within else None}

    def restore(self, state: Tree) -> None:
        self._region = self._sweep = None
        if state["region"] is not None and (sweep := self.region_sweep()):
            sweep.restore(state["region"])

    def region_sweep(self) -> Sweep | None:
        """Returns the motion of the emitter's region. A region that is new to the emitter starts where it is."""
        if self._region is not self._emitter.within:
            self._region = self._emitter.within
            self._sweep = Sweep(self._region) if self._region else None
        return self._sweep

    def table(self, shape: Table) -> Table:
        """Returns the options of birth_options.cl, then the shape's table. It is the same object until they change."""
        emitter = self._emitter
        sweep, region = self.region_sweep(), emitter.within
        ends = (sweep.start.tobytes(), sweep.end.tobytes(), revision(region)) if sweep and region else ()
        made_from = revision(emitter), ends, id(shape)
        if made_from != self._made_from:
            words = np.concatenate([region._words(sweep.start), region._words(sweep.end)]) if sweep and region else None
            self._table = words, _colors(emitter), _delay(emitter), *shape
            self._made_from, self._shape = made_from, shape  # keeps its id from being reused
        return self._table


def _colors(emitter: Emitter) -> NDArray[np.float32] | None:
    return np.array([len(emitter.colors), *np.ravel(emitter.colors)], "f4") if len(emitter.colors) > 1 else None


def _delay(emitter: Emitter) -> NDArray[np.float32] | None:
    """Returns the struct `DelayTable` of delays.cl."""
    if not emitter._delays():
        return None
    least, gradient = emitter.delay, emitter.delay_gradient
    if any(gradient):
        least -= emitter._least_along(gradient @ emitter.transform[:3, :3])
    return np.array([least, emitter.delay_spread, *gradient, emitter.delay_noise, 1 / emitter.delay_noise_size], "f4")
