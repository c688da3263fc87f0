"""Queues the kernels that find and solve the bodies' contacts, and keeps their impulses from step to step."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from clarion.particles._bodies.solids import CLOSED_MESH, Solids
from clarion.particles._codegen import programs
from clarion.particles.checkpoint import Tree, require, take
from clarion.records import Count
from clarion.types import float4

if TYPE_CHECKING:
    from clarion import Buffer, Context
    from clarion.geometry import BVH

MOST_BODIES = 64
_BINS = 48  # the most contacts of a pair: one for each octant of the smaller solid and each of six ways to face
_CONTACT_FLOATS = 28
_HERE = Path(__file__).parent


class Contacts:
    def __init__(self, ctx: Context) -> None:
        self._context = ctx
        defines = {"BINS": _BINS, "MOST_BODIES": MOST_BODIES}
        self._find = programs.shared(ctx, _HERE / "find_contacts.cl", defines).find_contacts
        self._solver = programs.shared(ctx, _HERE / "solve_contacts.cl", defines)
        self._group = 1 if ctx.device.prefers_long_loops else min(256, ctx.device.max_group)
        self._places: dict[tuple[int, int], int] = {}  # of the last step's pairs
        self._solids: Solids | None = None
        self._tables: tuple[Buffer, ...] = ()
        self._found, self._spare = self._new_lists(8), self._new_lists(8)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self._found, *self._spare, *self._tables))

    def find(
        self, solids: Solids, bodies: Buffer, timing: tuple[float, float, float], tree_of: Callable[[Any], BVH]
    ) -> None:
        """`timing` is as in find_contacts.cl. It also starts the bodies' contacts from their last impulses."""
        ctx, pairs = self._context, [(first, second) for first, second in solids.pairs(timing[1]).tolist()]
        if solids is not self._solids:
            self._solids = solids
            self._tables = ctx.empty(len(solids.packed()), "u1"), ctx.buffer(solids.points.reshape(-1, 4), float4)
        rows = [(*pair, self._places.get(pair, -1)) for pair in pairs]
        self._places = {pair: place for place, pair in enumerate(pairs)}
        if not pairs:
            return
        if len(self._spare[1]) < len(pairs):
            self._spare = self._new_lists(2 * len(pairs))
        earlier, (contacts, counts, listed, _), (table, points) = self._found, self._spare, self._tables
        self._found, self._spare = self._spare, earlier
        table.write_bytes_async(solids.packed())
        listed.write_bytes_async(np.array(rows, "i4").tobytes())
        shared = table, bodies, points, listed, *earlier[:2], contacts, counts, timing
        meshes = [second if solids.kinds[second] >= CLOSED_MESH else -1 for _, second in pairs]
        starts = [place for place, mesh in enumerate(meshes) if not place or mesh != meshes[place - 1]]
        for start, end in zip(starts, [*starts[1:], len(pairs)], strict=True):
            tree = tree_of(solids.records[meshes[start]]) if meshes[start] >= 0 else None
            buffers = (tree.nodes, tree.triangles) if tree else (None, None)
            self._find.over((end - start) * self._group, self._group)(*shared, start, *buffers)

    def forecast(self, bodies: Buffer, count: int, dt: float) -> None:
        if self._places:
            self._solve("forecast_contacts", bodies, count, dt)

    def finish(self, bodies: Buffer, count: int, dt: float) -> None:
        self._solve("finish_contacts", bodies, count, dt)

    def forget(self) -> None:
        """Drops the last impulses, as the solids are now numbered differently."""
        self._places = {}

    def state(self) -> Tree:
        if not (count := len(self._places)):
            return {"pairs": []}
        counts = self._found[1].read()[:count]
        contacts = self._found[0].read().view("f4").reshape(-1, _BINS, _CONTACT_FLOATS)[:count]
        return {"pairs": list(self._places), "counts": counts, "contacts": contacts[np.arange(_BINS) < counts[:, None]]}

    def restore(self, state: Tree) -> None:
        self._places = {pair: place for place, pair in enumerate(take(state, "pairs", list[tuple[Count, Count]]))}
        if count := len(self._places):
            counts = np.asarray(state["counts"], "i4").reshape(count)
            require(((counts >= 0) & (counts <= _BINS)).all(), "a pair of bodies has too many contacts")
            contacts = np.zeros((count, _BINS, _CONTACT_FLOATS), "f4")
            contacts[np.arange(_BINS) < counts[:, None]] = state["contacts"]
            self._found = self._new_lists(count)
            self._found[0].write(contacts.view("u1").ravel())
            self._found[1].write(counts)

    def _solve(self, kernel: str, bodies: Buffer, count: int, dt: float) -> None:
        contacts, counts, _, loaded = self._found
        self._solver[kernel].over(1, 1)(bodies, count, contacts, counts, len(self._places), loaded, dt)

    def _new_lists(self, pairs: int) -> tuple[Buffer, Buffer, Buffer, Buffer]:
        """Returns room for the contacts, their number for each pair, the pairs, and the list of loaded contacts."""
        ctx = self._context
        contacts = ctx.empty(pairs * _BINS * _CONTACT_FLOATS * 4, "u1")
        return contacts, ctx.empty(pairs, "i4"), ctx.empty(pairs * 12, "u1"), ctx.empty(1 + pairs * _BINS, "i4")
