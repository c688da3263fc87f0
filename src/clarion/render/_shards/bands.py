"""Resolves added light on several CPUs at once, each of which takes a band of the picture's rows."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from clarion.render._film.film import Film
from clarion.render._shards.packed_tiles import PackedTiles
from clarion.render._splat.resolve import AdditiveResolver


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
        (width, height), (columns, rows), cell = film.size, self.glow.grid, self.glow.cell
        edges = [rows * rank // peers.size for rank in range(peers.size + 1)]
        self.keep_to(range(edges[peers.rank], edges[peers.rank + 1]))
        self._cells = [slice(*pair) for pair in itertools.pairwise(edge * columns for edge in edges)]
        self._rows = [slice(*pair) for pair in itertools.pairwise(min(edge * cell, height) for edge in edges)]
        pixels = [range(band.start * width, band.stop * width) for band in self._rows]
        self._tiles = PackedTiles(self, wide_atomics, [pixels[rank] for rank in self._others], pixels[peers.rank])
        self._incoming = film.context.empty(self._tiles.packed.shape, "u8")

    def reduce(self) -> None:
        """Gives each of the other bands' light to its shard, and adds theirs to this band."""
        lengths = self._tiles.pack_parts()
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

    def _share_cells(self) -> None:
        with self.glow.cells.map() as cells, self.glow.histogram.map() as histogram:
            bands, bins = [cells[band].view("u4").reshape(-1) for band in self._cells], len(histogram)
            own = np.concatenate([histogram, bands[self._peers.rank]])
            theirs = {rank: np.empty(bins + len(bands[rank]), "u4") for rank in self._others}
            self._peers.exchange(dict.fromkeys(self._others, own), theirs)
            for rank, words in theirs.items():
                histogram += words[:bins]
                bands[rank][:] = words[bins:]
