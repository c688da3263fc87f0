"""Refuses a grid that does not fit on the device, and says which spacing would."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from clarion.errors import DeviceError

if TYPE_CHECKING:
    from clarion import Device
    from clarion.fields.grid import Grid

_MOST_CELLS = 2**29  # so that an int holds a cell's index, with room to spare
_USABLE_MEMORY = 0.9


class Needs(NamedTuple):
    grid: Grid
    cell_bytes: int
    widest_bytes: int  # what a cell takes in the largest buffer
    particle_bytes: int


def require_room(
    name: str, device: Device, capacity: int, needs_at: Callable[[float], Needs], spacing: float, largest: float
) -> None:
    """`needs_at` takes a spacing, which may be as much as `largest`."""

    def fits(spacing: float) -> bool:
        grid, cell_bytes, widest_bytes, particle_bytes = needs_at(spacing)
        whole = grid.cells * cell_bytes + capacity * particle_bytes
        most_cells = min(_MOST_CELLS, device.max_allocation // widest_bytes)
        return grid.cells <= most_cells and whole <= _USABLE_MEMORY * device.memory

    if fits(spacing):
        return
    cells = " by ".join(f"{side:,}" for side in needs_at(spacing).grid.shape)
    while spacing < largest and not fits(spacing):
        spacing = float(f"{spacing * 1.06:.2g}")
    remedy = f"a spacing of {spacing:g} would" if fits(spacing) else "lower the capacity, or shrink the bounds"
    raise DeviceError(
        f"{name}: a grid of {cells} cells and {capacity:,} particles do not fit on {device.name}; {remedy}"
    )
