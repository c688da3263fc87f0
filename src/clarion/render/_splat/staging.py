"""The host's side of tray.cl."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from clarion.compute import Buffer, Context
from clarion.geometry._points import over

_LEAST_PARTICLES = 2**26  # with fewer, each brings so much light that emptying costs more than the tray saves
_FIELD = 2**21
_GROUP = 128
# How often a word is emptied, on average, in the time that it could fill. So it overflows with a chance of 1 in e^64.
_EMPTYINGS = 64


def suits(ctx: Context, count: int) -> bool:
    return ctx.device.kind == "gpu" and count >= _LEAST_PARTICLES


class Tray:
    """Serves one buffer of sums. Its words are zero between frames."""

    def __init__(self, ctx: Context, sums: Buffer, pixels: int) -> None:
        self.sums = sums
        self._mask = 2 ** (pixels - 1).bit_length() - 1
        self._words = ctx.zeros(self._mask + 1, "u8")
        kernel = ctx.program(Path(__file__).with_name("tray.cl"), defines={"WIDE_ATOMICS": 1})["empty_tray"]
        self.empty = over(kernel, pixels, _GROUP).bind(self._words, self._mask, sums, pixels)

    def arguments(self, unit: float) -> dict[str, Any]:
        """For splat.cl, where a particle adds up to `unit` and empties if its 32-bit hash is below a threshold."""
        threshold = int(2**32 * _EMPTYINGS * unit / _FIELD)
        return {"splat_tray": self._words, "splat_tray_mask": self._mask, "splat_empties_below": threshold}
