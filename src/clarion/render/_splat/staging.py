"""The host's side of staging.cl and private_planes.cl."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from clarion.compute import Buffer, Context

_LEAST_PARTICLES = 2**26  # with fewer, each brings so much light that flushing costs more than staging saves
_FIELD = 2**21
_GROUP = 128
# How often a word is flushed, on average, in the time that it could fill. So it overflows with a chance of 1 in e^64.
_FLUSHES = 64
_LEAST_CPU_PARTICLES = 2**19
STRETCH = 64  # pixels, as in private_planes.cl
_STRETCHES_EACH = 256  # that a work-item flushes


def kind_for(ctx: Context, count: int, pixels: int) -> type[Staging] | None:
    """What repays its cost for so many particles, if anything does."""
    device = ctx.device
    if not device.prefers_long_loops:
        return StagingBuffer if device.kind == "gpu" and count >= _LEAST_PARTICLES else None
    words = device.compute_units * pixels
    is_worthwhile = count >= max(_LEAST_CPU_PARTICLES, words / 4)
    return PrivatePlanes if is_worthwhile and 8 * words <= device.max_allocation / 4 else None


class StagingBuffer:
    """Feeds one accumulation buffer on a GPU. Its words are zero between frames."""

    defines: ClassVar = {"SPLAT_STAGING": 1}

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


class PrivatePlanes:
    """Feeds one accumulation buffer on a CPU. Its words are zero between frames."""

    defines: ClassVar = {"SPLAT_PRIVATE_PLANES": 1}

    def __init__(self, ctx: Context, accum: Buffer, pixels: int) -> None:
        self.accum, planes, stretches = accum, ctx.device.compute_units, -(-pixels // STRETCH)
        words, marks = ctx.zeros(planes * stretches * STRETCH, "u8"), ctx.zeros(planes * stretches, "u1")
        self.lit = ctx.zeros(stretches, "u1")
        """After a flush, 0 for each stretch of pixels in which the frame has no light."""
        self._arguments = {"splat_words": words, "splat_marks": marks, "splat_planes": planes}
        self._arguments["splat_holders"] = ctx.zeros(planes, "u4")
        program = ctx.program(Path(__file__).with_name("private_planes.cl"), defines={"WIDE_ATOMICS": 1}, cache="auto")
        launch = program["flush_planes"].over(-(-stretches // _STRETCHES_EACH), group=1)
        self.flush = launch.bind(words, marks, planes, accum, pixels, _STRETCHES_EACH, self.lit)

    def arguments(self, unit: float) -> dict[str, Any]:
        return self._arguments


Staging = StagingBuffer | PrivatePlanes
