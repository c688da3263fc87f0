"""One share of a system whose particles do not interact. The shards hold between them what one device would."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._core.system import System
from clarion.particles._storage.storage import LaterBirths, Storage
from clarion.particles._storage.stripes import Stripes
from clarion.particles._storage.tiling import Tiling, over_exactly

if TYPE_CHECKING:
    from clarion import Context, ReadEvent
    from clarion.particles._core.setup import Setup

__all__ = ["Shard"]

Exchange = Callable[[Any], list[Any]]  # takes this shard's value, waits, and gives every shard's in order


class Shard(System):
    """One device's part of a system. Every shard must make the same calls in the same order.

    The exceptions are `count`, `read` and `visit`, which see only this shard's particles.
    `capacity`, `dropped` and `sample` refer to the whole system.
    """

    def __init__(self, ctx: Context, capacity: int, *, shard: int, shards: int, exchange: Exchange, **parts: Any):
        self._stripes, self._exchange = Stripes.of(capacity, shard, shards), exchange
        super().__init__(ctx, capacity, **parts)

    def _sample(self, count: int, *, with_radii: bool) -> ReadEvent:
        return cast("ReadEvent", _JoinedSample(super()._sample(count, with_radii=with_radii), self._exchange))

    def _new_storage(self, setup: Setup, pooled: int) -> Storage:
        if not self._model.can_shard:
            raise ArgumentError(f"model: {type(self._model).__name__} cannot be shared among devices")
        return _ShardStorage(self._context, self._capacity, self._tiling, setup, pooled, self._stripes, self._exchange)


class _JoinedSample:
    def __init__(self, own: ReadEvent, exchange: Exchange) -> None:
        self._own, self._exchange = own, exchange

    def result(self) -> NDArray[np.float32]:
        joined, *others = self._exchange(self._own.result())
        for rows in others:
            joined = np.where(joined[:, 3:] > 0, joined, rows)
        return cast("NDArray[np.float32]", joined)


class _ShardStorage(Storage):
    """The n-th birth takes the n-th free slot of the whole system, so shards exchange their stripes' counts."""

    def __init__(
        self,
        ctx: Context,
        capacity: int,
        tiling: Tiling,
        setup: Setup,
        pooled: int,
        stripes: Stripes,
        exchange: Exchange,
    ) -> None:
        super().__init__(ctx, stripes.held(capacity), tiling, setup, pool_end=stripes.held(pooled), stripes=stripes)
        self.whole_capacity, self._whole_high_water, self._exchange = capacity, pooled, exchange
        self._stripe_tiles = (1 << stripes.stripe_bits) // tiling.tile
        self._rounds = -(-capacity // (stripes.shards << stripes.stripe_bits))  # the most stripes that a shard has
        self._free, self._starts = ctx.empty(self._rounds, "u4"), ctx.empty(self._rounds, "u4")
        self._dropped_births = 0

    @property
    def whole_high_water(self) -> int:
        return self._whole_high_water

    def allocate(self, births: int, later: LaterBirths | None = None) -> None:
        self._whole_high_water = min(self._whole_high_water + births, self.whole_capacity)
        self.high_water = self.stripes.held(self._whole_high_water)
        counts = self.free_counts, self.tiles_in_use, self._stripe_tiles
        over_exactly(self._kernels.sum_stripes, self._rounds)(*counts, self._free)
        free = np.stack(self._exchange(self._free.read()), axis=1)  # a row for each round, so in order of slot
        ends = np.cumsum(free, dtype="i8").reshape(free.shape)
        placed = min(int(ends[-1, -1]), births)
        self._starts.write_async(np.minimum(ends - free, placed)[:, self.stripes.shard].astype("u4"))
        over_exactly(self._kernels.allocate_stripes, self._rounds)(*counts, self._starts, placed, self.allocated)
        self._dropped_births += births - placed

    def dropped(self) -> int:
        return self._dropped_births
