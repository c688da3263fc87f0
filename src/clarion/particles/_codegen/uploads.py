"""The device's copies of what records hold on the host, such as a rule's arrays."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    from clarion import Context
    from clarion.particles._storage.stripes import Stripes

Made = TypeVar("Made")


class Uploads:
    """One run's copies. Each is kept for as long as every step asks for it."""

    def __init__(self, ctx: Context, capacity: int, whole_capacity: int, stripes: Stripes) -> None:
        """In a shard, `capacity` counts its own slots."""
        self.context, self.capacity, self.whole_capacity, self.stripes = ctx, capacity, whole_capacity, stripes
        self.epoch = 0  # grows with each call of the system, as the user may have written to an image between two
        self._earlier: dict[Hashable, tuple[object, Any]] = {}
        self._asked: dict[Hashable, tuple[object, Any]] = {}

    @property
    def nbytes(self) -> int:
        return sum(getattr(made, "nbytes", 0) for _, made in (self._earlier | self._asked).values())

    def get(self, source: object, make: Callable[[], Made], *key: Hashable) -> Made:
        """Returns what `make` gave for this very `source` object and an equal key."""
        whole_key = id(source), *key
        if whole_key not in self._asked:  # holding the source keeps its id from being used again
            self._asked[whole_key] = self._earlier.get(whole_key) or (source, make())
        return cast("Made", self._asked[whole_key][1])

    def drop_unused(self) -> None:
        """Frees what has not been asked for since the last call."""
        self._earlier, self._asked = self._asked, {}
