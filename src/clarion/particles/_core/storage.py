"""A system's arrays on the device, each kept only while something needs it."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from clarion.errors import DeviceError
from clarion.particles._codegen import programs
from clarion.particles._codegen.layout import KERNELS, Tiling, over_any
from clarion.particles._core.stripes import WHOLE, Stripes
from clarion.particles._emitters.schedule import Clock
from clarion.particles.checkpoint import DeviceRows, Tree, require, take
from clarion.records import Count, NonNegative, Positive
from clarion.types import float4

if TYPE_CHECKING:
    from clarion import Buffer, Context, ReadEvent

WHITE = 0xFFFFFFFF
_NO_GENERATION = 0xFFFFFFFF  # one before the first
_FRESH = 0x80000000  # as in storage.cl
_UNUSED = {"age": -math.inf, "generation": _NO_GENERATION}
_SLOT_ARRAYS = "age", "generation", "lifetime", "color"
_SEPARATE, _ENTRIES = ("x", "y", "z", "vx", "vy", "vz"), ("entry_positions", "entry_velocities", "excess", "appended")
_TYPES: dict[str, Any] = {"generation": "u4", "color": "u4", "entry_positions": float4, "entry_velocities": float4}


class Storage:
    """The arrays of storage.cl, and the books of free slots."""

    def __init__(
        self,
        ctx: Context,
        capacity: int,
        tiling: Tiling,
        motion: Sequence[str],
        *,
        pool_end: int,
        stripes: Stripes = WHOLE,
    ) -> None:
        """`motion` names the arrays in which the model keeps it. In a shard, only the clock counts others' slots."""
        self.stripes, self._whole_capacity = stripes, capacity
        crowd = motion[0] in _ENTRIES
        self.context, self.capacity, self.tiling, self.pool_end = ctx, capacity, tiling, pool_end
        self.tiles = max(tiling.tiles(capacity), 1)
        self.arrays: dict[str, Buffer | None] = dict.fromkeys((*(_ENTRIES if crowd else _SEPARATE), *_SLOT_ARRAYS))
        self.shared: dict[str, Any] = {"lifetime": None, "color": None}  # the one value of an array not stored
        self.clock = Clock()
        self.reach = pool_end  # no slot from here on has ever been used
        self._has_removed = False
        for name in motion:
            self._allocate(name, math.nan if name == "entry_positions" else 0)
        if crowd:
            self.arrays["appended"] = ctx.zeros(1, "u4")

        edges = np.arange(self.tiles + 1, dtype="i8") * tiling.tile
        # Each tile's free slots, and then the words of `losses` in storage.cl.
        self.free_counts = ctx.buffer(np.append(np.diff(edges.clip(pool_end, capacity)), [0, 0, 0]).astype("u4"))
        self.has_hidden = False  # whether the clocked pool is known to have hidden a particle
        self.allocated = ctx.zeros(self.tiles + 1, "u4")
        self._dropped = ctx.zeros(1, "u8")
        self._in_pools = ctx.zeros(1, "u4")
        self._counting: tuple[ReadEvent, ReadEvent] | None = None
        self._counted = 0
        self._block = 4096 if tiling.group == 1 else 4 * tiling.group  # tiles
        self._block_room = ctx.empty(-(-self.tiles // self._block), "u4")
        defines = {"TILE": f"{tiling.tile}u", "GROUP": tiling.group, "BLOCK": self._block, "CROWD": crowd}
        self._kernels = programs.shared(ctx, KERNELS / "_core/slots.cl", defines)

    @property
    def clocked(self) -> bool:
        return self.arrays["age"] is None

    @property
    def clocked_slots(self) -> int:
        return self.stripes.held(self.clock.size)

    @property
    def whole_reach(self) -> int:
        """`reach`, over all shards."""
        return self.reach

    @property
    def may_have_deaths(self) -> bool:
        """Whether a slot may have been freed other than by a collider."""
        return self._has_removed or self.arrays["lifetime"] is not None or self.shared["lifetime"] != math.inf

    @property
    def tiles_in_use(self) -> int:
        return self.tiling.tiles(self.reach)

    @property
    def nbytes(self) -> int:
        buffers = [*self.arrays.values(), self.free_counts, self.allocated]
        return sum(buffer.nbytes for buffer in buffers if buffer is not None)

    def _allocate(self, name: str, value: float) -> None:
        slots, device = self.tiles * self.tiling.tile, self.context.device
        needed = 4 * slots + sum(buffer.nbytes for buffer in self.arrays.values() if buffer is not None)
        refusal = f"capacity: {self.capacity:,} particles do not fit on {device.name}"
        if needed > device.memory:
            raise DeviceError(f"{refusal}, which has {device.memory / 2**30:.1f} GiB")
        try:
            buffer = self.context.empty(slots, _TYPES.get(name, "f4"))
            buffer.fill(value)
        except DeviceError as error:
            raise DeviceError(f"{refusal}: {error}") from None
        self.arrays[name] = buffer

    def store_ages(self) -> None:
        """Leaves the clock, for good."""
        if self.clocked:
            self._allocate("generation", _NO_GENERATION)
            self._allocate("age", -math.inf)
            launch = over_any(self._kernels.unwind_clock, self.clocked_slots)
            launch(
                **self.arrays,
                free_counts=self.free_counts,
                tiles=self.tiles,
                **self.clock.values(),
                **self.stripes._asdict(),
            )

    def expect(self, name: str, value: float | None) -> None:
        """Gets ready for births with this lifetime or colour, or with varied ones if it is None."""
        if self.arrays[name] is not None:
            return
        shared = self.shared[name]
        if value is not None and shared in (None, value):
            self.shared[name] = value
        else:
            self._allocate(name, shared or 0)

    def allocate(self, births: int) -> None:
        self.reach = min(self.reach + births, self.capacity)
        tiles, group = self.tiles_in_use, self.tiling.group
        blocks = max(-(-tiles // self._block), 1)
        if blocks > 1:
            self._kernels.sum_blocks.over(blocks * group, group=group)(self.free_counts, tiles, self._block_room)
        launch = self._kernels.allocate.over(blocks * group, group=group)
        launch(self.free_counts, tiles, self._block_room, births, self.allocated, self._dropped)

    def insert(self, count: int, **columns: NDArray[Any] | None) -> NDArray[np.uint64]:
        """Adds the rows that find room, and returns their ids."""
        ids = self.context.empty(min(count, self._whole_capacity) or 1, "u8")
        ids.fill(2**64 - 1)
        sources = {name: None if rows is None else self.context.buffer(rows) for name, rows in columns.items()}
        self.allocate(count)
        launch = over_any(self._kernels.insert, self.tiles_in_use)
        launch(
            **self.arrays,
            **sources,
            allocated=self.allocated,
            pool_end=self.pool_end,
            ids=ids,
            **self.stripes._asdict(),
        )
        given: NDArray[np.uint64] = ids.read()
        return np.extract(given != np.uint64(2**64 - 1), given)

    def remove(self, ids: NDArray[np.uint64]) -> int:
        ids = np.unique(ids[ids & np.uint64(0xFFFFFFFF) < self.reach])
        if not len(ids):
            return 0
        self.store_ages()
        self._has_removed = True
        removed, arrays = self.context.zeros(1, "u4"), self.arrays
        launch = over_any(self._kernels.remove_ids, len(ids))
        launch(self.context.buffer(ids), arrays["age"], arrays["generation"], self.free_counts, self.pool_end, removed)
        return int(removed.read()[0])

    def count(self) -> int:
        if self.clocked and not self.clock.size:  # its pool has not been filled
            return 0
        count = self._total(*self._start_count())
        self.has_hidden |= self.clocked and count < self.clocked_slots
        return count

    def read_losses(self) -> ReadEvent:
        """Starts a read for `note_losses`."""
        return self.free_counts.read_async(offset=self.tiles)

    def note_losses(self, event: ReadEvent) -> int:
        """Waits for the read, and gives the lost particles that have been counted. Hidden ones are not among them."""
        low, high, has_hidden = event.result().tolist()
        self.has_hidden |= bool(has_hidden)
        return int(high << 32 | low)

    def lost(self) -> int:
        """Waits, and gives how many particles have been removed because they were not finite."""
        counted = self.note_losses(self.read_losses())
        return counted + (self.clocked_slots - self.count() if self.clocked else 0)

    def recent_count(self) -> int:
        if self.clocked and not self.has_hidden:
            return self.clocked_slots
        if self._counting and all(event.done for event in self._counting):
            self._counted, self._counting = self._total(*self._counting), None
        self._counting = self._counting or self._start_count()
        return self._counted

    def _start_count(self) -> tuple[ReadEvent, ReadEvent]:
        self._in_pools.fill(0)
        launch = over_any(self._kernels.count_live, self.tiling.tiles(self.pool_end))
        launch(*self.arrays.values(), self.pool_end, self._in_pools)
        return self._in_pools.read_async(), self.free_counts.read_async()

    def _total(self, in_pools: ReadEvent, free_counts: ReadEvent) -> int:
        free = int(free_counts.result()[: self.tiles].sum(dtype="i8"))
        return int(in_pools.result()[0]) + self.capacity - self.pool_end - free

    def state(self) -> Tree:
        kept = {name: buffer for name, buffer in self.arrays.items() if buffer is not None and name != "appended"}
        return {
            "reach": self.reach,
            "shared": dict(self.shared),
            "clock": dataclasses.asdict(self.clock),
            "dropped": self.dropped(),
            "lost": self.note_losses(self.read_losses()),
            "has_removed": self._has_removed,
            "arrays": {name: DeviceRows(buffer, *self._saved_form(name)) for name, buffer in kept.items()},
        }

    def restore(self, state: Tree) -> None:
        """Fills a new storage. Whatever a kernel would index with is checked here."""
        self.reach, self._has_removed = take(state, "reach", Count), take(state, "has_removed", bool)
        require(self.pool_end <= self.reach <= self.capacity, "the slots in use do not suit the capacity")
        shared, clock, saved = state["shared"], state["clock"], state["arrays"]
        color = take(shared, "color", Annotated[int, Meta(ge=0, le=WHITE)] | None)
        self.shared = {"lifetime": take(shared, "lifetime", Positive | None), "color": color}
        self.clock = Clock(
            take(clock, "size", Count), take(clock, "lifetime", Positive), take(clock, "elapsed", NonNegative)
        )
        require(self.clock.size <= self.pool_end and self.clock.elapsed < math.inf, "the clock does not suit the pool")
        self._dropped.fill(take(state, "dropped", Annotated[int, Meta(ge=0)]))

        crowd = "appended" in self.arrays
        require(("age" in saved) == ("generation" in saved), "ages and generations go together")
        require("age" in saved or (self.reach == self.pool_end and not crowd), "the ages are missing")
        self.arrays |= dict.fromkeys(_SLOT_ARRAYS)
        for name in _SLOT_ARRAYS:
            if name in saved:
                self._allocate(name, _UNUSED.get(name, 0))
        alive = np.zeros(self.reach, bool)
        listed = np.zeros(self.reach if crowd else 0, bool)
        entries = 0
        for name, buffer in self.arrays.items():
            if buffer is None or name == "appended":
                continue
            for first, rows in saved[name].chunks(*self._saved_form(name)):
                if name == "age":
                    require(not np.isnan(rows).any(), "an age is not a number")
                    alive[first : first + len(rows)] = rows >= 0
                elif name in ("x", "y", "z") and self.clocked:
                    self.has_hidden |= not np.isfinite(rows).all()
                elif name == "entry_positions":
                    slots = rows.view("<u4")[~np.isnan(rows[:, 0]), 3] & np.uint32(_FRESH - 1)
                    require((slots < self.reach).all(), "a particle's slot is out of range")
                    listed[slots] = True
                    entries += len(slots)
                buffer.write(rows, first)
        require(entries == np.count_nonzero(listed), "two particles share a slot")
        require(not crowd or self.may_have_deaths or not (listed & ~alive).any(), "a particle's slot is free")
        self._count_vacancies(alive)
        high, low = divmod(take({"lost": 0} | state, "lost", Annotated[int, Meta(ge=0)]), 2**32)
        self.free_counts.write(np.array([low, high, self.has_hidden], "u4"), self.tiles)

    def _saved_form(self, name: str) -> tuple[str, tuple[int, ...]]:
        kind = _TYPES.get(name, "f4")
        return ("<f4", (self.reach, 4)) if kind is float4 else (f"<{kind}", (self.reach,))

    def _count_vacancies(self, alive: NDArray[np.bool_]) -> None:
        """They are not saved, as tiles differ between devices."""
        taken = np.zeros((self.tiles_in_use, self.tiling.tile), bool)
        taken.ravel()[self.pool_end : self.reach] = alive[self.pool_end :]
        free_counts = self.free_counts.read()
        free_counts[: len(taken)] -= taken.sum(axis=1, dtype="u4")
        self.free_counts.write(free_counts)

    def dropped(self) -> int:
        return int(self._dropped.read()[0])
