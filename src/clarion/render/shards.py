"""Draws one picture from particles on several devices. It is shared within Clarion, and is not public API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from clarion.render._shards.bands import BandResolver, Peers
from clarion.render._shards.packed_tiles import PackedTiles
from clarion.render._splat.glow import works_by_rows
from clarion.render._splat.resolve import AdditiveResolver, Resolver
from clarion.render._splat.splatter import Splatter
from clarion.render._splat.staging import PrivatePlanes

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clarion.compute import Buffer, Context
    from clarion.render import Camera, Look

__all__ = ["ReductionTree", "ShardSplatter"]


class ReductionTree(Peers, Protocol):
    """One shard's links to the others. The root has no parent."""

    @property
    def parent(self) -> int | None: ...

    @property
    def children(self) -> Sequence[int]: ...

    def allgather(self, value: Any, /) -> list[Any]:
        """Every shard's value, by rank."""

    def send(self, rank: int, array: NDArray[Any], /) -> None: ...

    def receive(self, rank: int, /) -> NDArray[Any]: ...


class ShardSplatter(Splatter):
    """Only the root gets the picture. The accumulated values are integers, so the order of merging does not matter.

    CPUs share the work on added light by bands. Otherwise the buffers are merged up the tree, and the root resolves
    them, as a GPU does that in less time than one more transfer would take.
    """

    def __init__(self, ctx: Context, size: tuple[int, int], look: Look, camera: Camera, tree: ReductionTree) -> None:
        super().__init__(ctx, size, look, camera)
        self._tree = tree
        self._tiles: PackedTiles | None = None
        self._wide_atomics = all(tree.allgather(self._wide_atomics))  # All shards must use one layout.
        self._has_bands = all(tree.allgather(works_by_rows(ctx))) and tree.size > 1

    def _new_resolver(self) -> Resolver:
        if not (self._has_bands and self.look.mode == "additive") or self._film.linear:
            return super()._new_resolver()
        self._resolver_mode = self.look.mode
        return BandResolver(self._film, self._wide_atomics, self._tree)

    def _read_exposure(self) -> float:
        """The root's, as the other shards meter only while they resolve bands."""
        return float(self._tree.allgather(super()._read_exposure())[0])

    def _merge_mesh_samples(self, samples: Buffer) -> None:
        """Every shard gets all the meshes, as they hide its other particles."""
        words = samples.read()
        covered = np.flatnonzero(words)
        for places, theirs in self._tree.allgather((covered, words[covered])):
            words[places] = np.maximum(words[places], theirs)
        samples.write(words)

    def _share_depth(self) -> None:
        depth, is_root = self._film.depth, self._tree.parent is None
        assert depth is not None
        depth.write(self._tree.allgather(depth.read() if is_root else None)[0])

    def _reduce(self, resolver: Resolver) -> bool:
        if isinstance(resolver, BandResolver):
            staged = self._frame and self._frame.staged
            resolver.reduce(staged.lit if isinstance(staged, PrivatePlanes) else None)
            return True
        tree, tiles = self._tree, self._tiles
        if tiles is None or tiles.resolver is not resolver:
            tiles = self._tiles = PackedTiles(resolver, self._wide_atomics)
        # Additive particles keep their depth in a linear film, and not in the accumulation buffer.
        depth = self._film.depth if self._keeps_layers and isinstance(resolver, AdditiveResolver) else None
        self._ctx.queue.flush()  # so that the device draws during the wait
        for child in tree.children:
            tiles.merge(tree.receive(child))
            if depth is not None:
                depth.write(np.minimum(depth.read(), tree.receive(child)))
        if tree.parent is not None:
            tree.send(tree.parent, tiles.pack())
            if depth is not None:
                tree.send(tree.parent, depth.read())
        return tree.parent is None
