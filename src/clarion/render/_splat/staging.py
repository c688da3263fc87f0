"""The host's side of staging.cl."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from clarion.compute import Buffer, Context

_LEAST_PARTICLES = 2**26  # with fewer, each brings so much light that flushing costs more than staging saves
_FIELD = 2**21
_GROUP = 128
# How often a word is flushed, on average, in the time that it could fill. So it overflows with a chance of 1 in e^64.
_FLUSHES = 64


def is_worthwhile(ctx: Context, count: int) -> bool:
    return ctx.device.kind == "gpu" and count >= _LEAST_PARTICLES


class StagingBuffer:
    """Feeds one accumulation buffer. Its words are zero between frames."""

    def __init__(self, ctx: Context, accum: Buffer, pixels: int) -> None:
        self.accum = accum
        self._mask = 2 ** (pixels - 1).bit_length() - 1
        self._words = ctx.zeros(self._mask + 1, "u8")
        kernel = ctx.program(Path(__file__).with_name("staging.cl"), defines={"WIDE_ATOMICS": 1})["flush_staging"]
        self.flush = kernel.covering(pixels, _GROUP).bind(self._words, self._mask, accum, pixels)

    def arguments(self, unit: float) -> dict[str, Any]:
        """For splat.cl, where a particle adds up to `unit` and flushes if its 32-bit hash is below a threshold."""
        threshold = int(2**32 * _FLUSHES * unit / _FIELD)
        return {"splat_staging": self._words, "splat_staging_mask": self._mask, "splat_flushes_below": threshold}
