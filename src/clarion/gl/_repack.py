"""Converts pixels from one layout to another on the device, where OpenGL ES cannot do it as it transfers them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from clarion.compute import Buffer, Context
from clarion.compute.interop import RawMemory
from clarion.gl._formats import Layout
from clarion.types import float32, uchar, uint32, ushort

_UNSIGNED = {1: uchar, 2: ushort, 4: uint32}
# By the kinds of channel before and after. Other pairs need only `copy_bits`.
_KERNELS = {
    ("32f", "16f"): "float_to_half",
    ("8", "32f"): "byte_to_float",
    ("32f", "8"): "float_to_byte",
    ("10_2", "32f"): "word_to_float",
    ("32f", "10_2"): "float_to_word",
    ("32ui", "10_2ui"): "uint_to_word",
}


def repacker(ctx: Context, pixels: int, before: Layout, after: Layout) -> Callable[[RawMemory, RawMemory], None]:
    """A function that queues the conversion of so many pixels from one piece of memory to another."""
    name = _KERNELS.get((before.channel, after.channel), "copy_bits")
    defines = {"SOURCE_BITS": _UNSIGNED[before.scalar_size], "TARGET_BITS": _UNSIGNED[after.scalar_size]}
    launch = ctx.program(Path(__file__).with_name("repack.cl"), defines)[name][pixels]
    counts = () if before.is_packed or after.is_packed else (before.channels, after.channels)

    def view(memory: RawMemory, layout: Layout) -> Buffer:
        scalar = float32 if layout.channel == "32f" and name != "copy_bits" else _UNSIGNED[layout.scalar_size]
        return Buffer(ctx, (pixels * layout.itemsize // layout.scalar_size,), scalar, memory)

    def repack(source: RawMemory, target: RawMemory) -> None:
        launch(view(source, before), view(target, after), *counts)

    return repack
