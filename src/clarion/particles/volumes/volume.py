"""Copies a gas's fields between the device and the host."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.errors import ArgumentError
from clarion.fields.grid import TILE_SIDE
from clarion.particles.volumes.grid import AMBIENT_TEMPERATURE, MARGIN, GasGrid


@dataclasses.dataclass(frozen=True, eq=False)
class Volume:
    """A gas's values at the centres of its cells, as float32 arrays that are indexed [x, y, z]."""

    smoke: NDArray[np.float32]
    """Its density. An emitter gives 1 by default."""
    temperature: NDArray[np.float32]
    """In kelvins. The air around it has `ambient_temperature`."""
    fuel: NDArray[np.float32]
    flame: NDArray[np.float32]
    """How strongly it burns, from 0 to 1."""
    velocity: NDArray[np.float32] | None
    """In m/s, with a last axis of three, if it was asked for."""
    origin: tuple[float, float, float]
    """The low corner of cell (0, 0, 0), in metres."""
    voxel_size: float
    """The side of a cell, in metres."""
    ambient_temperature: float = AMBIENT_TEMPERATURE

    @property
    def centres(self) -> NDArray[np.float64]:
        """The position of each cell's centre, with a last axis of three."""
        cells = np.moveaxis(np.indices(self.smoke.shape), 0, -1)
        return np.asarray(self.origin + (cells + 0.5) * self.voxel_size)


def read_volume(gas: GasGrid, *, velocity: bool, crop: bool) -> Volume:
    low, high = _active_cells(gas) if crop else _all_cells(gas)
    smoke, heat, fuel, flame = np.moveaxis(_block(gas, gas.fields, low, high), -1, 0)
    flow = _block(gas, gas.velocity, low, high)[..., :3] if velocity else None
    x, y, z = (gas.bounds[0] + (low - MARGIN) * gas.grid.cell).tolist()
    return Volume(smoke, heat + np.float32(AMBIENT_TEMPERATURE), fuel, flame, flow, (x, y, z), gas.grid.cell)


def write_volume(gas: GasGrid, given: dict[str, ArrayLike | None]) -> None:
    values = {name: _checked(gas, name, value) for name, value in given.items() if value is not None}
    x, y, z = (slice(MARGIN, MARGIN + count) for count in gas.shape)
    fields, velocity = (each.read().view("f4").reshape(*gas.grid.shape[::-1], 4) for each in (gas.fields, gas.velocity))
    for channel, name in enumerate(("smoke", "temperature", "fuel")):
        if name in values:
            fields[z, y, x, channel] = values[name].T - (AMBIENT_TEMPERATURE if name == "temperature" else 0)
    if "velocity" in values:
        velocity[z, y, x, :3] = values["velocity"].transpose(2, 1, 0, 3)
        gas.written_speed = float(np.linalg.norm(values["velocity"].astype("f8"), axis=-1).max())
    gas.fields.write(fields.reshape(-1, 4))
    gas.velocity.write(velocity.reshape(-1, 4))
    tiles = fields.reshape([size for cells in gas.grid.shape[::-1] for size in (cells // TILE_SIDE, TILE_SIDE)] + [4])
    gas.active.write(tiles.any(axis=(1, 3, 5, 6)).astype("u4").ravel())
    gas.revision += 1


def _checked(gas: GasGrid, name: str, value: ArrayLike) -> NDArray[np.float32]:
    shape = (*gas.shape, 3) if name == "velocity" else gas.shape
    try:
        array = np.broadcast_to(np.asarray(value, "f4"), shape)
    except (TypeError, ValueError):
        raise ArgumentError(f"write_volume: {name} must be numbers that broadcast to the shape {shape}") from None
    if not np.isfinite(array).all():
        raise ArgumentError(f"write_volume: {name} is not finite")
    least = {"velocity": -np.inf, "temperature": AMBIENT_TEMPERATURE}.get(name, 0)
    if array.min() < least:
        raise ArgumentError(f"write_volume: {name} must be at least {least:g}, got {array.min():g}")
    return array


def _all_cells(gas: GasGrid) -> tuple[NDArray[Any], NDArray[Any]]:
    return np.full(3, MARGIN), np.add(gas.shape, MARGIN)


def _active_cells(gas: GasGrid) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns the box of cells round the active tiles, or the first cell alone if there are none."""
    low, high = _all_cells(gas)
    tiles = np.argwhere(gas.active.read().reshape([cells // TILE_SIDE for cells in gas.grid.shape[::-1]]).T)
    if not len(tiles):
        return low, low + 1
    return np.maximum(tiles.min(axis=0) * TILE_SIDE, low), np.minimum((tiles.max(axis=0) + 1) * TILE_SIDE, high)


def _block(gas: GasGrid, field: Any, low: NDArray[Any], high: NDArray[Any]) -> NDArray[np.float32]:
    across, deep, _ = gas.grid.shape
    slices = field[int(low[2]) * across * deep : int(high[2]) * across * deep].read()
    block = slices.view("f4").reshape(-1, deep, across, 4)[:, low[1] : high[1], low[0] : high[0]]
    return np.asarray(block.transpose(2, 1, 0, 3))
