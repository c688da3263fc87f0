"""The host's side of volume.cl's `Gas`."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from clarion.color import decode_gamma
from clarion.fields.grid import Grid
from clarion.particles.volumes.grid import GasGrid
from clarion.records import Color, Vector

BLOCK = 4  # cells, as in volume.cl
_SOOT_GLOW = 1.0  # hot smoke of 1 glows as this much flame does
_NO_FADE = 1e4  # as a rate of fading, in cells


class GasLook(NamedTuple):
    """All that a gas's row of the table depends on, besides its grid."""

    color: Color
    closed: tuple[str, ...]
    density: float
    fade: float
    sheet: float
    sun: Vector


def gas_rows(gases: list[GasGrid], looks: list[GasLook]) -> list[dict[str, Any]]:
    """The fields of each gas's struct."""
    rows, first_cell, first_ray = [], 0, 0
    for gas, look in zip(gases, looks, strict=True):
        grid, (low, high) = gas.grid, gas.bounds
        sun = _sun_axes(grid, look.sun, first_cell, first_ray)
        density = look.density * float(look.color[3])
        sharp, sizes = _NO_FADE / grid.cell, np.subtract(high, low)
        # Gas comes in at the bottom, so it does not fade there.
        rates = {
            side + axis: sharp if side + axis in (*look.closed, "-z") else 1 / max(look.fade * size, 1 / sharp)
            for side in "-+"
            for axis, size in zip("xyz", sizes.tolist(), strict=True)
        }
        rows.append(
            {
                "origin": np.add(grid.origin, grid.cell / 2),
                "shape": grid.shape,
                "albedo": np.clip(decode_gamma(look.color), 0, 1),
                "low": low,
                "high": high,
                "fade_low": [rates[f"-{axis}"] for axis in "xyz"],
                "fade_high": [rates[f"+{axis}"] for axis in "xyz"],
                "sun": sun,
                "cell": grid.cell,
                "per_cell": 1 / grid.cell,
                "density": density,
                "soot": _SOOT_GLOW / density if density else 0.0,
                "sheet": look.sheet,
                "first_cell": first_cell,
                "first_block": first_cell // BLOCK**3,
            }
        )
        first_cell, first_ray = first_cell + grid.cells, first_ray + math.prod(sun["rays"])
    return rows


def _sun_axes(grid: Grid, toward_sun: Vector, first_cell: int, first_ray: int) -> dict[str, Any]:
    main = int(np.argmax(np.abs(toward_sun)))
    axes = [*(axis for axis in range(3) if axis != main), main]
    shape = np.take(grid.shape, axes)
    stride = np.take([1, grid.shape[0], grid.shape[0] * grid.shape[1]], axes)
    rows = np.column_stack([np.eye(3), -np.add(grid.origin, grid.cell / 2)])[axes] / grid.cell
    if toward_sun[main] > 0:  # the layers run down the axis
        rows[2] = (0, 0, 0, shape[2] - 1) - rows[2]
        first_cell += int(stride[2] * (shape[2] - 1))
        stride[2] *= -1
    shear = (-np.take(toward_sun, axes[:2]) / abs(toward_sun[main])).astype("f4")
    drift = np.floor(shear * np.float32(shape[2] - 1)).astype(int)
    low = -np.maximum(drift, 0) - 1
    to_world = np.linalg.inv(np.vstack([rows, (0, 0, 0, 1)]))[:3]
    return {
        "rows": rows,
        "corner": to_world @ (*low, 0, 1),
        "across": to_world[:, 0],
        "down": to_world[:, 1],
        "onward": to_world @ (*shear, 1, 0),
        "shape": shape,
        "stride": stride,
        "shear": shear,
        "low": low,
        "rays": tuple((shape[:2] + np.abs(drift) + 2).tolist()),
        "first_cell": first_cell,
        "first_ray": first_ray,
    }


def fill_structs(structs: Any, fields: dict[str, Any]) -> None:
    """Sets the fields of a structured array of one row. A vector of three has room for four."""
    for name, value in fields.items():
        if isinstance(value, dict):
            fill_structs(structs[name], value)
        elif np.ndim(value) == 1:
            structs[name][0, : len(value)] = value
        else:
            structs[name][0] = value
