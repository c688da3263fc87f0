"""Resolves added light on several CPUs at once, each of which takes a band of the picture's rows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer
from clarion.render._film.film import Film
from clarion.render._shards.packed_tiles import PackedTiles
from clarion.render._splat.resolve import AdditiveResolver

_EVEN_SHARE = 1 / 3  # of the work, which is taken to lie evenly over the picture; the rest follows the lit pixels


class Peers(Protocol):
    """One shard's links to all the others."""

    rank: int
    size: int

    def exchange(self, sent: Mapping[int, NDArray[Any]], received: Mapping[int, NDArray[Any]], /) -> None:
        """Sends an array to each rank in `sent`, and fills the start of one from each rank in `received`."""


class BandResolver(AdditiveResolver):
    """Rank 0 gets the picture that one device would make. The film is not linear, and the devices work by rows."""

    def __init__(self, film: Film, wide_atomics: bool, peers: Peers) -> None:
        super().__init__(film, wide_atomics)
        self._peers, self._others = peers, [rank for rank in range(peers.size) if rank != peers.rank]
        rows = self.glow.grid[1]
        tallest = min(math.ceil(rows / peers.size / _EVEN_SHARE) + 1, rows) * self.glow.cell
        self._tiles = PackedTiles(self, wide_atomics, len(self._others), tallest * film.size[0])
        self._incoming = film.context.empty(self._tiles.packed.shape, "u8")
        self._edges: list[int] = []
        self._lit_by_row = np.zeros(rows)
        self._divide()

    def _divide(self) -> None:
        """Cuts the rows of cells into bands of about equal work, by the last frame's light."""
        lit, rank, shards = self._lit_by_row, self._peers.rank, self._peers.size
        work = np.cumsum(_EVEN_SHARE / len(lit) + (1 - _EVEN_SHARE) * lit / max(lit.sum(), 1))
        edges = [0, *np.searchsorted(work, work[-1] * np.arange(1, shards) / shards).tolist(), len(lit)]
        if edges == self._edges:
            return
        self._edges, (width, height) = edges, self.film.size
        self.keep_to(range(edges[rank], edges[rank + 1]))
        self._rows = [slice(*pair) for pair in itertools.pairwise(min(edge * self.glow.cell, height) for edge in edges)]
        pixels = [range(band.start * width, band.stop * width) for band in self._rows]
        self._tiles.divide([pixels[other] for other in self._others], pixels[rank])

    def reduce(self, lit: Buffer | None) -> None:
        """Gives each of the other bands' light to its shard, and adds theirs to this band."""
        lengths = self._tiles.pack_parts(lit)
        with self._tiles.packed.map("read") as packed, self._incoming.map("write") as incoming:
            sent = {rank: part[:length] for rank, part, length in zip(self._others, packed, lengths, strict=True)}
            self._peers.exchange(sent, dict(zip(self._others, incoming, strict=True)))
        self._tiles.merge_parts(self._incoming)

    def resolve(self, *settings: Any, **named: Any) -> None:
        super().resolve(*settings, **named)
        with self.film.picture.map() as picture:
            if self._peers.rank:
                self._peers.exchange({0: picture[self._rows[self._peers.rank]]}, {})
            else:
                self._peers.exchange({}, {rank: picture[self._rows[rank]] for rank in self._others})
        self._divide()

    def _share_cells(self) -> None:
        with self.glow.cells.map() as cells, self.glow.histogram.map() as histogram:
            rows, bins = cells.reshape(self.glow.grid[1], -1, 4), len(histogram)
            bands = [rows[top:bottom].view("u4").reshape(-1) for top, bottom in itertools.pairwise(self._edges)]
            own = np.concatenate([histogram, bands[self._peers.rank]])
            theirs = {rank: np.empty(bins + len(bands[rank]), "u4") for rank in self._others}
            self._peers.exchange(dict.fromkeys(self._others, own), theirs)
            for rank, words in theirs.items():
                histogram += words[:bins]
                bands[rank][:] = words[bins:]
            self._lit_by_row = rows[..., 3].sum(axis=1, dtype="f8")
