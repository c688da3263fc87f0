"""A system's arrays on the device. An optional array is allocated only once something needs it."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Set
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from clarion.errors import DeviceError
from clarion.particles._codegen import programs
from clarion.particles._codegen.module import Array, EngineModule, Instance
from clarion.particles._codegen.source import Recipe, arrays_of, write_program
from clarion.particles._core.uniforms import CLOCK, STEP
from clarion.particles._emitters.schedule import Clock
from clarion.particles._storage.attributes import INTERNAL, storage_module
from clarion.particles._storage.stripes import WHOLE, Stripes
from clarion.particles._storage.tiling import Tiling, over_exactly
from clarion.particles.checkpoint import DeviceRows, Tree, require, take
from clarion.records import Count, NonNegative, Positive
from clarion.types import float32, uint32

if TYPE_CHECKING:
    from clarion import Buffer, Context, Program, ReadEvent
    from clarion.particles._core.setup import Setup

WHITE = 0xFFFFFFFF
NO_ID = 2**64 - 1
_NO_GENERATION = 0xFFFFFFFF  # one before the first
_SLOTS = EngineModule(
    None,
    arrays=(
        Array("age", float32, -math.inf, optional=True),
        Array("generation", uint32, _NO_GENERATION, optional=True),
        Array("lifetime", float32, optional=True),
        Array("color", uint32, optional=True),
    ),
)
_FREE_LIST = EngineModule(Path(__file__).with_name("slots.cl"))


class LaterBirths(NamedTuple):
    """Births whose number only the device knows."""

    total: Buffer  # one uint
    most: int


class Storage:
    """The arrays that the model's modules declare, and the free list of slots.cl."""

    by_slot: ClassVar[bool] = True  # whether positions are indexed by slot

    def __init__(
        self, ctx: Context, capacity: int, tiling: Tiling, setup: Setup, *, pool_end: int, stripes: Stripes = WHOLE
    ) -> None:
        """In a shard, `capacity` and `pool_end` count its own slots. The clock counts those of the whole system."""
        self.stripes, self.whole_capacity = stripes, capacity
        self.context, self.capacity, self.tiling, self.pool_end = ctx, capacity, tiling, pool_end
        self.tiles = max(tiling.tiles(capacity), 1)
        self._model, self.attributes = setup.model, setup.attributes
        self.arrays: dict[str, Buffer | None] = {}
        self.shared: dict[str, Any] = {"lifetime": None, "color": None}  # every particle's value, while not stored
        self.clock = Clock()
        self.high_water = pool_end  # no slot from here on has ever been used
        self._has_removed = False
        self._block = 4096 if tiling.group == 1 else 4 * tiling.group  # tiles
        self._lay_out(frozenset())

        edges = np.arange(self.tiles + 1, dtype="i8") * tiling.tile
        # The number of free slots in each tile, followed by the three `losses` words of storage.cl.
        self.free_counts = ctx.buffer(np.append(np.diff(edges.clip(pool_end, capacity)), [0, 0, 0]).astype("u4"))
        self.has_hidden = False  # whether the clocked pool is known to have hidden a particle
        self.allocated = ctx.zeros(self.tiles + 1, "u4")
        self._dropped = ctx.zeros(1, "u8")
        self._in_pools = ctx.zeros(1, "u4")
        self._counting: tuple[ReadEvent, ReadEvent] | None = None
        self._counted = 0
        self._block_room = ctx.empty(-(-self.tiles // self._block), "u4")

    def _lay_out(self, internal: frozenset[str]) -> None:
        """Declares the arrays, and allocates those that are new and not optional."""
        stored = [each for each in self.attributes if each.stored]
        attributes = [storage_module(stored, internal)] if stored or internal else []
        modules = *self._model._motion_modules(), _SLOTS, *attributes
        instances = [Instance(STEP, "uniforms"), Instance(CLOCK, "clock"), *map(Instance, modules)]
        self._schema = {array.name: array for array in arrays_of(instances)}
        for array in self._schema.values():
            if not array.optional and array.name not in self.arrays:
                self._create(array.name)
        self.arrays = {name: self.arrays.get(name) for name in self._schema}
        self.internal = internal
        constants = {"IS_SORTED": int(not self.by_slot), "STORES_VELOCITY": int(self._model.takes_forces)}
        self.recipe = Recipe(instances, self.attributes, constants)  # what every program starts with
        self.__dict__.pop("_kernels", None)

    @cached_property
    def _kernels(self) -> Program:
        defines = self.tiling.defines | {"LANES": 1, "GROUP": self.tiling.group, "BLOCK": self._block}
        recipe = self.recipe._replace(instances=[*self.recipe.instances, Instance(_FREE_LIST)])
        return programs.shared(self.context, write_program(recipe), defines)

    def store(self, names: Set[str]) -> None:
        """Stores the colour, the lifetime and the internal attributes that are among these names, from now on."""
        for name in names & self.shared.keys():
            self.expect(name, None)
        if (internal := self.internal | (names & INTERNAL.keys())) != self.internal:
            self._lay_out(frozenset(internal))

    @property
    def clocked(self) -> bool:
        return self.arrays["age"] is None

    @property
    def clocked_slots(self) -> int:
        return self.stripes.held(self.clock.size)

    @property
    def whole_high_water(self) -> int:
        """The high-water mark over all shards."""
        return self.high_water

    @property
    def may_have_deaths(self) -> bool:
        """Whether a slot may have been freed other than by a collider."""
        return self._has_removed or self.arrays["lifetime"] is not None or self.shared["lifetime"] != math.inf

    @property
    def tiles_in_use(self) -> int:
        return self.tiling.tiles(self.high_water)

    @property
    def nbytes(self) -> int:
        buffers = [*self.arrays.values(), self.free_counts, self.allocated]
        return sum(buffer.nbytes for buffer in buffers if buffer is not None)

    def _create(self, name: str, value: float | None = None) -> None:
        array, device = self._schema[name], self.context.device
        slots = array.length or self.tiles * self.tiling.tile
        needed = array.type.itemsize * slots + sum(
            buffer.nbytes for buffer in self.arrays.values() if buffer is not None
        )
        refusal = f"capacity: {self.capacity:,} particles do not fit on {device.name}"
        if needed > device.memory:
            raise DeviceError(f"{refusal}, which has {device.memory / 2**30:.1f} GiB")
        try:
            buffer = self.context.empty(slots, array.type)
            buffer.fill(array.fill if value is None else value)
        except DeviceError as error:
            raise DeviceError(f"{refusal}: {error}") from None
        self.arrays[name] = buffer

    def store_ages(self) -> None:
        """Stores the ages and generations from now on, in place of deriving them from the clock."""
        if self.clocked:
            self._create("generation")
            self._create("age")
            launch = over_exactly(self._kernels.unwind_clock, self.clocked_slots)
            launch(
                *self.arrays.values(),
                free_counts=self.free_counts,
                tiles=self.tiles,
                **self.clock.values(),
                **self.stripes._asdict(),
            )

    def expect(self, name: str, value: float | None) -> None:
        """Prepares for births with this lifetime or colour. None means that it varies, so it must be stored."""
        if self.arrays[name] is not None:
            return
        shared = self.shared[name]
        if value is not None and shared in (None, value):
            self.shared[name] = value
        else:
            self._create(name, shared)

    def allocate(self, births: int, later: LaterBirths | None = None) -> None:
        self.high_water = min(self.high_water + births + (later.most if later else 0), self.capacity)
        tiles, group = self.tiles_in_use, self.tiling.group
        blocks = max(-(-tiles // self._block), 1)
        if blocks > 1:
            self._kernels.sum_blocks.over(blocks * group, group=group)(self.free_counts, tiles, self._block_room)
        launch = self._kernels.allocate.over(blocks * group, group=group)
        from_events = (1, later.total) if later else (0, self._block_room)
        launch(self.free_counts, tiles, self._block_room, births, *from_events, self.allocated, self._dropped)

    def insert(self, count: int, attributes: Mapping[str, NDArray[Any]], **columns: NDArray[Any] | None) -> Buffer:
        """Adds the rows that find room. Returns each row's id, which is NO_ID if it has no slot here."""
        ids = self.context.empty(min(count, self.whole_capacity) or 1, "u8")
        ids.fill(NO_ID)
        sources = {name: None if rows is None else self.context.buffer(rows) for name, rows in columns.items()}
        self.allocate(count)
        launch = over_exactly(self._kernels.insert, self.tiles_in_use)
        launch(
            *self.arrays.values(),
            **sources,
            allocated=self.allocated,
            pool_end=self.pool_end,
            ids=ids,
            **self.stripes._asdict(),
        )
        self._scatter(ids, attributes)
        return ids

    def write(self, ids: NDArray[np.uint64], columns: Mapping[str, NDArray[Any]], **motion: NDArray[Any] | None) -> int:
        """Sets the particles with these distinct ids, and returns how many are alive. `columns` has rows by array."""
        self.store_ages()
        self.store(columns.keys())
        targets, alive = self.context.buffer(ids), self.context.zeros(1, "u4")
        sources = {name: None if rows is None else self.context.buffer(rows) for name, rows in motion.items()}
        over_exactly(self._kernels.write_motions, len(ids))(
            *self.arrays.values(), targets, self.indices(), **sources, high_water=self.high_water, alive=alive,
            **self.stripes._asdict(),
        )  # fmt: skip
        self._scatter(targets, columns)
        return int(alive.read()[0])

    def indices(self) -> Buffer | None:
        """Returns where each live slot's position is stored, or None if that is the slot itself."""
        return None

    def _scatter(self, ids: Buffer, columns: Mapping[str, NDArray[Any]]) -> None:
        for name, values in columns.items():
            type = self._schema[name].type
            source = self.context.buffer(values[: len(ids)], type)
            scatter = over_exactly(self._kernels.scatter_rows, len(ids))
            scatter(ids, source, self.arrays[name], type.itemsize, self.stripes.stripe_bits, self.stripes.shards)

    def remove(self, ids: NDArray[np.uint64]) -> int:
        ids = np.unique(ids[ids & np.uint64(0xFFFFFFFF) < self.high_water])
        if not len(ids):
            return 0
        self.store_ages()
        self._has_removed = True
        removed, arrays = self.context.zeros(1, "u4"), self.arrays
        launch = over_exactly(self._kernels.remove_ids, len(ids))
        launch(self.context.buffer(ids), arrays["age"], arrays["generation"], self.free_counts, self.pool_end, removed)
        return int(removed.read()[0])

    def count(self) -> int:
        if self.clocked and not self.clock.size:  # its pool has not been filled
            return 0
        count = self._total(*self._start_count())
        self.has_hidden |= self.clocked and count < self.clocked_slots
        return count

    def read_losses(self) -> ReadEvent:
        """Starts reading the `losses` words, for `note_losses`."""
        return self.free_counts.read_async(offset=self.tiles)

    def note_losses(self, event: ReadEvent) -> int:
        """Waits for the read, and returns the number of lost particles, apart from those that a clocked pool hides."""
        low, high, has_hidden = event.result().tolist()
        self.has_hidden |= bool(has_hidden)
        return int(high << 32 | low)

    def lost(self) -> int:
        """Waits for the device, and returns how many particles were removed because they were not finite."""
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
        launch = over_exactly(self._kernels.count_live, self.tiling.tiles(self.pool_end))
        launch(*self.arrays.values(), self.pool_end, self._in_pools)
        return self._in_pools.read_async(), self.free_counts.read_async()

    def _total(self, in_pools: ReadEvent, free_counts: ReadEvent) -> int:
        free = int(free_counts.result()[: self.tiles].sum(dtype="i8"))
        return int(in_pools.result()[0]) + self.capacity - self.pool_end - free

    def state(self) -> Tree:
        kept = self._saved_arrays()
        return {
            "reach": self.high_water,
            "shared": dict(self.shared),
            "clock": dataclasses.asdict(self.clock),
            "dropped": self.dropped(),
            "lost": self.note_losses(self.read_losses()),
            "has_removed": self._has_removed,
            "arrays": {name: DeviceRows(buffer, *self._saved_form(name)) for name, buffer in kept.items()},
        }

    def restore(self, state: Tree) -> None:
        """Loads a checkpoint into new storage. It checks every value that a kernel would use as an index."""
        self.high_water, self._has_removed = take(state, "reach", Count), take(state, "has_removed", bool)
        require(self.pool_end <= self.high_water <= self.capacity, "the slots in use do not suit the capacity")
        shared, clock, saved = state["shared"], state["clock"], state["arrays"]
        color = take(shared, "color", Annotated[int, Meta(ge=0, le=WHITE)] | None)
        self.shared = {"lifetime": take(shared, "lifetime", Positive | None), "color": color}
        self.clock = Clock(
            take(clock, "size", Count), take(clock, "lifetime", Positive), take(clock, "elapsed", NonNegative)
        )
        require(self.clock.size <= self.pool_end and self.clock.elapsed < math.inf, "the clock does not suit the pool")
        self._dropped.fill(take(state, "dropped", Annotated[int, Meta(ge=0)]))

        require(("age" in saved) == ("generation" in saved), "ages and generations go together")
        require("age" in saved or self.high_water == self.pool_end, "the ages are missing")
        self._count_free_slots(self._load_arrays(saved))
        high, low = divmod(take({"lost": 0} | state, "lost", Annotated[int, Meta(ge=0)]), 2**32)
        self.free_counts.write(np.array([low, high, self.has_hidden], "u4"), self.tiles)

    def _load_arrays(self, saved: Tree) -> NDArray[np.bool_]:
        """Uploads the saved arrays, and returns which slots are alive."""
        self.store(saved.keys() & INTERNAL.keys())
        for array in self._schema.values():
            if array.optional:
                self.arrays[array.name] = None
                if array.name in saved:
                    self._create(array.name)
        alive = np.zeros(self.high_water, bool)
        for name, buffer in self._saved_arrays().items():
            if name in self.internal and name not in saved:  # nothing had needed it yet
                continue
            for first, rows in saved[name].chunks(*self._saved_form(name)):
                if name == "age":
                    require(not np.isnan(rows).any(), "an age is not a number")
                    alive[first : first + len(rows)] = rows >= 0
                self._check_rows(name, rows)
                buffer.write(rows, first)
        return alive

    def _check_rows(self, name: str, rows: NDArray[Any]) -> None:
        if name in ("x", "y", "z") and self.clocked:
            self.has_hidden |= not np.isfinite(rows).all()

    def _saved_arrays(self) -> dict[str, Buffer]:
        return {name: each for name, each in self.arrays.items() if each is not None and not self._schema[name].length}

    def _saved_form(self, name: str) -> tuple[str, tuple[int, ...]]:
        type = self._schema[name].type
        return type.scalar.newbyteorder("<").str, (self.high_water, *type.dtype.shape)

    def _count_free_slots(self, alive: NDArray[np.bool_]) -> None:
        """Rebuilds the free list. It is not saved, as the size of a tile differs between devices."""
        taken = np.zeros((self.tiles_in_use, self.tiling.tile), bool)
        taken.ravel()[self.pool_end : self.high_water] = alive[self.pool_end :]
        free_counts = self.free_counts.read()
        free_counts[: len(taken)] -= taken.sum(axis=1, dtype="u4")
        self.free_counts.write(free_counts)

    def dropped(self) -> int:
        return int(self._dropped.read()[0])
