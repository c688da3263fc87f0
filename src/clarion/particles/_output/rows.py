"""Numbers the live slots on the device, so that a reading is packed and ordered as it is written."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion import algorithms
from clarion.particles._codegen import programs
from clarion.particles._codegen.source import ROOT
from clarion.particles._storage.tiling import Tiling

if TYPE_CHECKING:
    from clarion import Buffer, Context, Launch, Program
    from clarion.particles._storage.storage import Storage


class Chunk(NamedTuple):
    first: int  # the first slot
    end: int
    starts: NDArray[np.uint32]  # each block's first row, then the total

    @property
    def live(self) -> int:
        return int(self.starts[-1])


class Rows:
    """Launches rows.cl, and keeps its buffers from one reading to the next."""

    def __init__(self, ctx: Context, tiling: Tiling) -> None:
        self._context = ctx
        self._group, self._block = (1, 4096) if tiling.group == 1 else (min(64, tiling.group), 64)
        self._scratch: dict[str, Buffer] = {}

    def count(self, storage: Storage, first: int, end: int) -> Chunk:
        """Counts the live slots in each block. It blocks until the device has finished."""
        blocks = self._blocks(end - first)
        counts = self._words("counts", blocks + 1)
        self._over("count_blocks", blocks)(*_slots(storage, first, end), counts)
        starts = np.zeros(blocks + 1, "u4")
        np.cumsum(counts.read(size=blocks), out=starts[1:])
        return Chunk(first, end, starts)

    def number(self, storage: Storage, chunk: Chunk, *, by_id: bool) -> Buffer:
        """Returns the output row of each live slot. Slots and rows both count from the start of the chunk."""
        blocks, slots = len(chunk.starts) - 1, _slots(storage, chunk.first, chunk.end)
        starts, rows = self._words("counts", blocks + 1), self._words("rows", blocks * self._block)
        starts.write_async(chunk.starts)
        self._over("number_slots", blocks)(*slots, starts, rows)
        if not by_id:
            return rows
        spans = self._words("spans", 2 * blocks)
        self._over("span_generations", blocks)(*slots, spans)
        found = spans.read(size=2 * blocks)
        least, greatest = int(found[::2].min()), int(found[1::2].max())
        if least < greatest:  # they are in order of slot, so a stable sort by generation puts them in order of id
            keys, listed = self._words("keys", chunk.live), self._words("listed", chunk.live)
            self._over("list_slots", blocks)(*slots, rows, least, keys, listed)
            algorithms.sort(keys, listed, count=chunk.live, bits=(greatest - least).bit_length())
            self._over("renumber", self._blocks(chunk.live))(listed, chunk.live, rows)
        return rows

    @cached_property
    def _program(self) -> Program:
        """It flushes denormals as the gathering visitor does, so that the two agree on which ages are negative."""
        defines: dict[str, object] = {"BLOCK": f"{self._block}u"}
        return programs.shared(self._context, ROOT / "_output/rows.cl", defines, programs.FLUSH_DENORMALS)

    def _blocks(self, slots: int) -> int:
        """Returns how many blocks cover these slots, rounded up to whole work-groups."""
        return -(-slots // (self._block * self._group)) * self._group

    def _over(self, kernel: str, blocks: int) -> Launch:
        return self._program[kernel].over(blocks, group=self._group)

    def _words(self, name: str, count: int) -> Buffer:
        if name not in self._scratch or len(self._scratch[name]) < count:
            self._scratch.pop(name, None)
            self._scratch[name] = self._context.empty(2 * (count * 9 // 16 + 1), "u4")  # room to grow, in pairs
        return self._scratch[name]


def _slots(storage: Storage, first: int, end: int) -> tuple[Any, ...]:
    clock = storage.clock.values()
    cursor = storage.stripes.held(clock["cursor"])
    return storage.arrays["age"], storage.arrays["generation"], cursor, clock["lap"], first, end
