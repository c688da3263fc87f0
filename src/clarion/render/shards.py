"""Draws one picture from particles on several devices. It is shared within Clarion, and is not public API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from clarion.render._splat.packed_tiles import Parcels
from clarion.render._splat.splatter import Splatter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from clarion.compute import Context
    from clarion.render import Camera, Look
    from clarion.render._splat.film import AdditiveFilm, OpaqueFilm

__all__ = ["ReductionTree", "ShardSplatter"]


class ReductionTree(Protocol):
    """One shard's links to the others. The root has no parent."""

    @property
    def parent(self) -> int | None: ...

    @property
    def children(self) -> Sequence[int]: ...

    def allgather(self, value: Any, /) -> list[Any]:
        """Every shard's value, by rank."""

    def send(self, rank: int, words: NDArray[np.uint64], /) -> None: ...

    def receive(self, rank: int, /) -> NDArray[np.uint64]: ...


class ShardSplatter(Splatter):
    """Only the root gets the picture. The accumulated values are integers, so the order of merging does not matter."""

    def __init__(self, ctx: Context, size: tuple[int, int], look: Look, camera: Camera, tree: ReductionTree) -> None:
        super().__init__(ctx, size, look, camera)
        self._tree = tree
        self._parcels_of: object = None
        self._wide_atomics = all(tree.allgather(self._wide_atomics))  # They decide the layout.

    def _complete(self, film: AdditiveFilm | OpaqueFilm) -> bool:
        tree = self._tree
        if self._parcels_of != (film, self.size):
            self._parcels, self._parcels_of = Parcels(self._ctx, film, self.size, self._wide_atomics), (film, self.size)
        self._ctx.queue.flush()  # so that the device draws during the wait
        for child in tree.children:
            self._parcels.join(tree.receive(child))
        if tree.parent is not None:
            tree.send(tree.parent, self._parcels.take())
        return tree.parent is None
