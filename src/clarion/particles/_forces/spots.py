"""The particles' spots on a goal's target. A kernel finds them when the target changes, so a step only reads them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.geometry import Mesh
from clarion.geometry.texture_layout import LINEAR_FLOATS
from clarion.particles._codegen import programs
from clarion.particles._emitters.birth_tables import BirthTables, Table
from clarion.particles._emitters.poses import UNSTRETCHED, running_shares, triangle_areas
from clarion.particles._storage.stripes import Stripes

if TYPE_CHECKING:
    from clarion import Buffer, Context

_GROUP = 64  # a whole number of the blocks in spot_layout.cl


class Spots:
    """One system's spots for one goal."""

    def __init__(self, ctx: Context, capacity: int, stripes: Stripes) -> None:
        slots = -(-max(capacity, 1) // _GROUP) * _GROUP
        self._buffer, self._tables, self._stripes = ctx.empty(4 * slots, "f4"), BirthTables(ctx), stripes
        program = programs.shared(ctx, Path(__file__).with_name("spots.cl"), {"LANES": 1, "SERIAL_TILES": 0})
        self._place = program.place_spots.over(slots, min(_GROUP, ctx.device.max_group))
        self._table: Table = ()

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes

    def on(self, table: Table) -> Buffer:
        """Returns the spots on the target that has this `TargetTable`."""
        if table is not self._table:
            self._tables.update([table])
            self._place(self._tables.buffer, *self._stripes, self._buffer)
            self._table = table
        return self._buffer


def picture_table(pixels: NDArray[np.uint8], as_light: bool) -> Table:
    """Returns the struct `TargetTable` of spots.cl. Pixels get spots in proportion to their opacity."""
    rows, columns = pixels.shape[:2]
    opacity = pixels[..., 3].ravel()
    seen = np.flatnonzero(opacity).astype("u4")
    if not len(seen):
        raise ArgumentError("Goal.target: every pixel is transparent")
    seen = seen[_morton_order(np.array(np.divmod(seen, columns)))]
    channels = pixels.reshape(-1, 4)[seen]
    if as_light:
        channels = np.rint(LINEAR_FLOATS * 255).astype("u1")[channels]
    colors = channels.view("<u4")[:, 0] | np.uint32(0xFF000000)  # opacity already thins the spots
    return len(seen), running_shares(opacity[seen]), np.column_stack([seen, colors]), columns, rows


def mesh_rows(mesh: Mesh) -> Table:
    """Returns the start of a mesh's `TargetTable`. Triangles get spots by area; a cloud's points get equal shares."""
    places, weights = np.array(mesh.vertices.T, "f8", order="C"), np.ones(len(mesh.vertices))
    if len(mesh.triangles):
        places, weights = places[:, mesh.triangles].mean(axis=2), triangle_areas(places, mesh.triangles, UNSTRETCHED)
        if not weights.any():
            raise ArgumentError("Goal.target: the mesh's triangles have no area")
    order = _morton_order(places).astype("u4")
    return len(order), running_shares(weights[order]), order, 0, 0


def _morton_order(places: NDArray[Any]) -> NDArray[np.intp]:
    """Returns the order of some points along Morton's curve. `places` has a row for each axis."""
    places = places - places.min(axis=1, keepdims=True)
    cells = (places * (1023 / (places.max() or 1))).astype("u2")
    numbers = np.arange(1024, dtype="u4")
    spread = sum((numbers >> bit & 1) << len(places) * bit for bit in range(10))
    return np.argsort(sum(np.take(spread, row) << axis for axis, row in enumerate(cells)), kind="stable")
