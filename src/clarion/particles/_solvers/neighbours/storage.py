"""Storage for particles that are kept in the order of the neighbour grid."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer
from clarion.particles._codegen.module import Array, EngineModule
from clarion.particles._storage.storage import Storage
from clarion.particles._storage.tiling import over_exactly
from clarion.particles.checkpoint import Tree, require
from clarion.types import float4, uint32

ENTRIES = EngineModule(
    Path(__file__).with_name("entries.cl"),
    arrays=(
        Array("entry_positions", float4, math.nan),
        Array("entry_velocities", float4),
        Array("appended", uint32, length=1),
    ),
    hooks={
        "on_birth": "append_entry",
        "read_motion": "read_entry",
        "write_position": "write_entry_position",
        "write_velocity": "write_entry_velocity",
    },
)
_SLOT_BITS = np.uint32(0x7FFFFFFF)  # masks off the FRESH bit of entries.cl


class SortedStorage(Storage):
    """Holds the arrays of entries.cl, and checks their slot numbers when a checkpoint is loaded."""

    by_slot: ClassVar[bool] = False

    def indices(self) -> Buffer | None:
        entries = self.context.zeros(self.high_water or 1, "u4")
        over_exactly(self._kernels.find_entries, self.high_water)(self.arrays["entry_positions"], entries)
        return entries

    def _load_arrays(self, saved: Tree) -> NDArray[np.bool_]:
        require("age" in saved, "the ages are missing")
        self._listed, self._entries = np.zeros(self.high_water, bool), 0
        alive = super()._load_arrays(saved)
        require(self._entries == np.count_nonzero(self._listed), "two particles share a slot")
        require(self.may_have_deaths or not (self._listed & ~alive).any(), "a particle's slot is free")
        del self._listed
        return alive

    def _check_rows(self, name: str, rows: NDArray[Any]) -> None:
        if name == "entry_positions":
            slots = rows.view("<u4")[~np.isnan(rows[:, 0]), 3] & _SLOT_BITS
            require((slots < self.high_water).all(), "a particle's slot is out of range")
            self._listed[slots] = True
            self._entries += len(slots)
