"""A colour map, given by name or by stops, as a table of colours."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.records import Color, Fraction, checked
from clarion.types.convert import describe

Colormap: TypeAlias = str | Sequence[Any] | Mapping[float, Any] | NDArray[Any]

LEVELS = 256


def color_table(colormap: Colormap) -> NDArray[np.uint8]:
    """(LEVELS, 4) bytes from a name, from evenly spaced colours, or from colours by their place from 0 to 1."""
    if isinstance(colormap, str):
        return _named(colormap)
    if not isinstance(colormap, Sequence | Mapping | np.ndarray) or getattr(colormap, "ndim", 1) == 0:
        raise ArgumentError(f'colormap: expected a name such as "magma", or colours, got {describe(colormap)}')
    if len(colormap) < 2:
        raise ArgumentError(f"colormap: expected at least two colours, got {len(colormap)}")
    if isinstance(colormap, Mapping):
        stops = [(checked("colormap: a stop's place", Fraction, place), color) for place, color in colormap.items()]
    else:
        stops = list(zip(np.linspace(0, 1, len(colormap)), colormap, strict=True))
    places, colors = zip(*sorted((place, checked("colormap", Color, color)) for place, color in stops), strict=True)
    levels = np.linspace(0, 1, LEVELS)
    return _as_bytes(np.column_stack([np.interp(levels, places, channel) for channel in np.transpose(colors)]))


@functools.cache
def _named(name: str) -> NDArray[np.uint8]:
    import cmap

    try:
        # The full name, since cmap warns of a short one that several of its collections have.
        full_name = cmap.Colormap.catalog().resolve(name.removesuffix("_r"))
    except KeyError:
        raise ArgumentError(
            f"colormap: none is named {name!r}; try viridis, magma, inferno, plasma, cividis, turbo, coolwarm, "
            "twilight or gray, or give a list of colours"
        ) from None
    return _as_bytes(cmap.Colormap(full_name + "_r" * name.endswith("_r"))(np.linspace(0, 1, LEVELS)))


def _as_bytes(colors: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(np.round(colors * 255), np.uint8)
