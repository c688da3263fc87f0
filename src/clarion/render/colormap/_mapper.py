"""Gives each cell of 2D data a colour, on the device."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer, Context, Image, Program
from clarion.compute.checks import as_count
from clarion.errors import ArgumentError, DeviceError
from clarion.render.colormap._cells import CellReader, Cells, has_doubles
from clarion.render.colormap._table import LEVELS, Colormap, color_table
from clarion.types.datatype import as_type

Range: TypeAlias = tuple[float | None, float | None]

_GROUP = 64
_CPU_SEARCHERS, _GPU_SEARCHERS = 256, 16384  # the work-items that look for the extremes


class ColorMapper:
    """Keeps its buffers from call to call. An automatic range is found on the device, so nothing is read back."""

    def __init__(self, ctx: Context) -> None:
        self.context = ctx
        self._reader = CellReader(ctx)
        self._searchers = _CPU_SEARCHERS if ctx.device.kind == "cpu" else _GPU_SEARCHERS
        # Pairs of floats or of doubles, as the data needs.
        self._partial_extremes, self._extremes = ctx.empty((self._searchers, 16), "u1"), ctx.zeros(16, "u1")
        self._table, self._table_bytes = ctx.zeros((LEVELS, 4), "u1"), b""
        self._pixels: Buffer | None = None

    def map(
        self,
        picture: Buffer | Image | NDArray[Any],
        colormap: Colormap | None = None,
        range: Range | None = None,
        channel: int | None = None,
        layer: int | None = None,
    ) -> Buffer:
        """Queues the colouring, and returns (height, width, 4) bytes with straight alpha, which the next call reuses.

        One channel goes through `colormap`. Two are red and green, three are RGB and four are RGBA, unless `channel`
        picks one. `range` is the values at the two ends of the scale; an end that is None follows the data.
        """
        ctx, cells = self.context, self._reader.read(picture, layer)
        first, channels = _chosen_channels(cells, channel)
        if channels == 1:
            self._load_table("viridis" if colormap is None else colormap)
        elif colormap is not None:
            raise ArgumentError(f"colormap: it colours one channel, but the picture has {channels}; give channel=")
        dtype, count = cells.data.dtype, cells.width * cells.height
        program, real = ctx.cached(_program, dtype)
        white = _white(dtype)
        low, high = _ends(range, real) if range is not None else _usual_ends(dtype, channels, white)
        layout = {"data": cells.data, "cells": count, "stride": cells.stride, "first": first, "channels": channels}
        if math.isnan(low) or math.isnan(high):
            self._find_extremes(program, layout, count)
        if self._pixels is None or self._pixels.shape[:2] != (cells.height, cells.width):
            self._pixels = ctx.empty((cells.height, cells.width, 4), "u1")
        program.color_cells.covering(count, _GROUP)(
            **layout, is_bgra=int(cells.is_bgra), low=low, high=high, opaque=white, extremes=self._extremes,
            table=self._table, pixels=self._pixels,
        )  # fmt: skip
        return self._pixels

    def _load_table(self, colormap: Colormap) -> None:
        table = color_table(colormap)
        if (contents := table.tobytes()) != self._table_bytes:
            self._table.write(table)
            self._table_bytes = contents

    def _find_extremes(self, program: Program, layout: dict[str, Any], count: int) -> None:
        searchers, partial = self._searchers, self._partial_extremes
        share = -(-count // searchers)
        # A CPU's work-item reads cells that are adjacent. On a GPU, adjacent work-items do.
        spacing, step = (share, 1) if self.context.device.kind == "cpu" else (1, searchers)
        program.find_extremes.covering(searchers, _GROUP)(
            **layout, searchers=searchers, share=share, spacing=spacing, step=step, partial=partial
        )
        group = min(_GROUP, program.join_extremes.max_group)
        program.join_extremes.over(group, group)(partial, searchers, self._extremes)


def _program(ctx: Context, dtype: np.dtype[Any]) -> tuple[Program, np.dtype[Any]]:
    """The kernels for one type of number, and the type that they compute in."""
    scalar = np.dtype("u1") if dtype.kind == "b" else np.empty(0, dtype).real.dtype
    if scalar == np.float64 and not has_doubles(ctx):
        raise DeviceError(f"{ctx.device.name} cannot compute with float64, as it lacks cl_khr_fp64: use float32")
    # A float cannot tell large integers apart.
    real = np.dtype("f8" if has_doubles(ctx) and not np.can_cast(scalar, "f4") else "f4")
    defines = {
        "SCALAR": as_type(scalar).name,
        "IS_HALF": int(scalar == np.float16),
        "IS_COMPLEX": int(dtype.kind == "c"),
        "IN_DOUBLES": int(real == np.float64),
        "LEVELS": LEVELS,
        "GROUP": _GROUP,
    }
    return ctx.program(Path(__file__).with_name("colormap.cl"), defines), real


def _chosen_channels(cells: Cells, channel: int | None) -> tuple[int, int]:
    """The first channel to show, and how many."""
    if channel is None:
        return 0, cells.channels
    if (first := as_count(channel, "channel")) >= cells.channels:
        raise ArgumentError(f"channel: the picture has channels 0 to {cells.channels - 1}, not {first}")
    return first, 1


def _white(dtype: np.dtype[Any]) -> float:
    """The value of a full colour channel. Wide integers are mostly the result of arithmetic on bytes."""
    if dtype.kind not in "iu":
        return 1.0
    return float(np.iinfo(dtype).max) if dtype.itemsize <= 2 else 255.0


def _usual_ends(dtype: np.dtype[Any], channels: int, white: float) -> tuple[float, float]:
    return (0.0, white) if channels > 2 or dtype.kind == "b" else (math.nan, math.nan)


def _ends(range: Any, real: np.dtype[Any]) -> tuple[float, float]:
    """A range as the kernel takes it, with NaN for an end that follows the data."""
    largest = float(np.finfo(real).max)
    try:
        low, high = range
        if all(end is None or abs(float(end + 0)) <= largest for end in (low, high)):
            low, high = (math.nan if end is None else float(end) for end in (low, high))
            if low != high:
                return low, high
    except (TypeError, ValueError, OverflowError):
        pass
    raise ArgumentError(f"range: expected two different finite numbers, either of which may be None, got {range!r}")
