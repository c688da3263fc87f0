"""Names a gas's fields as Blender's Principled Volume expects them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.io.vdb._file import Grid, write_grids
from clarion.particles import Volume

_VELOCITY_MARGIN = 2  # voxels round the gas, in which motion blur looks for it


def write_volumes(path: Path, volumes: Sequence[Volume]) -> None:
    """Writes `density`, `temperature`, `flame` and `velocity`. The second volume's are `density_2` and so on."""
    suffixes = [f"_{number}" * (number > 1) for number in range(1, len(volumes) + 1)]
    write_grids(path, [grid for pair in zip(volumes, suffixes, strict=True) for grid in _grids(*pair)])


def _grids(volume: Volume, suffix: str) -> Iterator[Grid]:
    place = volume.origin, volume.voxel_size
    yield Grid(f"density{suffix}", volume.smoke, *place)
    is_warm = volume.temperature != volume.ambient_temperature  # Cycles would make even cold air glow faintly.
    yield Grid(f"temperature{suffix}", volume.temperature, *place, where=is_warm)
    yield Grid(f"flame{suffix}", volume.flame, *place)
    if volume.velocity is not None:  # Clear air moves too, and would be most of the file.
        holds = (volume.smoke != 0) | (volume.flame != 0) | is_warm
        yield Grid(f"velocity{suffix}", volume.velocity, *place, where=_dilated(holds))


def _dilated(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    for axis in [0, 1, 2] * _VELOCITY_MARGIN:
        rows = mask.swapaxes(0, axis)
        rows[1:] |= rows[:-1]
        rows[:-1] |= rows[1:]
    return mask
