"""The knots of a system's trails on the device, laid out as knots.cl describes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clarion.errors import DeviceError
from clarion.particles._output.visitor import Visitor
from clarion.particles.checkpoint import DeviceRows, Tree

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.particles._core.run import Run
    from clarion.particles._storage.storage import Storage

KNOT = np.dtype([("position", "f4", 3), ("size", "f4"), ("time", "i8"), ("color", "u1", 4), ("kind", "u4")])
KNOT_START = 2
_RING_WORDS = 5
# A system's trails share about this many intervals, and each has a number within these limits.
# Checkpoints depend on all four numbers.
_INTERVALS, _FEWEST_INTERVALS, _MOST_INTERVALS = 2**17, 15, 120
_SPARE_KNOTS = 5  # for a trail's two ends, and for a change of particle
_LONGEST = 1e9  # seconds, which keeps the microseconds within 64 bits


def history_of(system: System) -> History | None:
    """Returns None if the system has taken no step with a trail."""
    return system._run.trails


def microseconds(seconds: float) -> int:
    return round(min(seconds, _LONGEST) * 1e6)


class History:
    """A part of a run. It is kept by the system, and not by a renderer, so that every step and checkpoint has it."""

    def __init__(self, storage: Storage) -> None:
        self._storage, ctx, slots = storage, storage.context, max(storage.capacity, 1)
        self._intervals = min(max(_INTERVALS // max(storage.whole_capacity, 1), _FEWEST_INTERVALS), _MOST_INTERVALS)
        self.ring_size = self._intervals + _SPARE_KNOTS
        device, nbytes = ctx.device, slots * self.ring_size * KNOT.itemsize
        refusal = (
            f"trail: the paths of {slots:,} particles need {nbytes / 2**30:.1f} GiB, which does not fit on "
            f"{device.name}. Lower the capacity, or use `streak`, which needs no memory"
        )
        if nbytes > device.max_allocation or nbytes + storage.nbytes > device.memory:
            raise DeviceError(refusal)
        try:
            self.knots = ctx.zeros((slots * self.ring_size, KNOT.itemsize // 4), "u4")
            self.rings = ctx.zeros((slots, _RING_WORDS), "u4")
        except DeviceError as error:
            raise DeviceError(f"{refusal}: {error}") from None
        self.visitor = Visitor(Path(__file__).with_name("record.cl"))

    @property
    def slots(self) -> int:
        """How many slots may have knots."""
        return self._storage.high_water

    @property
    def nbytes(self) -> int:
        return self.knots.nbytes + self.rings.nbytes

    def record(self, run: Run, dt: float) -> None:
        """Call after each step."""
        self.visitor.arguments = {
            "trail_knots": self.knots,
            "trail_rings": self.rings,
            "trail_ring_size": self.ring_size,
            "trail_now": microseconds(run.time),
            "trail_interval": max(microseconds(run.setup.appearance.trail / self._intervals), 1),
            "trail_dt": dt,
        }
        run.visit(self.visitor)

    def state(self) -> dict[str, DeviceRows]:
        return {
            "knots": DeviceRows(self.knots, "<u4", (self.slots * self.ring_size, self.knots.shape[1])),
            "rings": DeviceRows(self.rings, "<u4", (self.slots, _RING_WORDS)),
        }

    def restore(self, state: Tree) -> None:
        """Call once the storage is restored. No value needs a check, as the kernels wrap every index into its ring."""
        for name, rows in self.state().items():
            for first, chunk in state[name].chunks(rows.dtype, rows.shape):
                rows.buffer.write(chunk, first)
