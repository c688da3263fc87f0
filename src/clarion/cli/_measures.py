"""The measurements of `clarion bench`, made through the public API. Each one's results are checked too.

A figure is the median of three batches after a warm-up, timed by the host's clock until the device has finished. Device
bandwidth counts both the read and the write, and a multiply-add counts as two operations. A launch is of a one-item
kernel with two arguments. A CPU has no bus to cross, so its transfers are copies in memory.
"""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TypeAlias

import numpy as np

from clarion.compute import Context, Device, Program
from clarion.errors import DeviceError

Results: TypeAlias = Iterator[tuple[str, float]]

_LARGEST_BUFFER = 256 << 20  # two of these are larger than nearly every cache
_BATCH_SECONDS = 0.04
_BATCHES = 3
_CHAINS, _STEPS, _SHEAR = 6, 2048, 2**-7


def buffer_bytes(device: Device) -> int:
    return min(_LARGEST_BUFFER, device.max_allocation, device.memory // 8) >> 20 << 20


def measure(ctx: Context) -> Results:
    """Each result's name and value: bytes a second, operations a second, or seconds."""
    lanes = ctx.device.native_float_width if ctx.device.native_float_width in (2, 4, 8, 16) else 1
    defines = {"LANE": f"float{lanes}" if lanes > 1 else "float", "CHAINS": _CHAINS}
    program = ctx.program(Path(__file__).with_name("bench.cl"), defines)
    yield from _transfers(ctx, pinned=False)
    yield from _transfers(ctx, pinned=True)
    yield from _device_memory(ctx, program)
    yield from _arithmetic(ctx, program, lanes)
    yield from _launches(ctx, program)


def _transfers(ctx: Context, pinned: bool) -> Results:
    count, kind = buffer_bytes(ctx.device) // 4, "pinned" if pinned else "pageable"
    sent = np.arange(count, dtype="u4")
    host, buffer = ctx.pinned_array(count, "u4") if pinned else np.empty_like(sent), ctx.zeros(count, "u4")
    host[:] = sent
    up, _ = _time(ctx, partial(buffer.write, host))
    host[:] = 0
    down, _ = _time(ctx, partial(buffer.read, host))
    _check(ctx, np.array_equal(host, sent), f"{kind} transfers")
    yield f"upload_{kind}", buffer.nbytes / up
    yield f"download_{kind}", buffer.nbytes / down


def _device_memory(ctx: Context, program: Program) -> Results:
    values = np.arange(buffer_bytes(ctx.device) // 4, dtype="u4")
    source, target = ctx.buffer(values), ctx.zeros(len(values), "u4")
    seconds, _ = _time(ctx, program.increment[len(values) // 4].bind(source=source, target=target))
    values += 1
    _check(ctx, np.array_equal(target.read(), values), "the memory test")
    yield "device_bandwidth", 2 * source.nbytes / seconds


def _arithmetic(ctx: Context, program: Program, lanes: int) -> Results:
    items = ctx.device.compute_units * (1024 if ctx.device.kind == "cpu" else 16384)
    starts = np.linspace(1, 2, items * lanes, dtype="f4")
    out = ctx.zeros(len(starts), "f4")
    launch = program.spin.over(items, group=2 ** int(np.log2(min(256, program.spin.max_group))))
    seconds, _ = _time(ctx, launch.bind(starts=ctx.buffer(starts), out=out, shear=_SHEAR, steps=_STEPS))
    turn = np.linalg.matrix_power([[1, -_SHEAR], [_SHEAR, 1 - _SHEAR**2]], _STEPS)
    # A single step more or less would move the result by 2e-3 of itself.
    _check(ctx, np.allclose(out.read(), starts * turn[0, 0] * sum(range(_CHAINS + 1)), rtol=3e-4), "the arithmetic")
    yield "float32_rate", 4 * _CHAINS * _STEPS * len(starts) / seconds


def _launches(ctx: Context, program: Program) -> Results:
    total, launch = ctx.zeros(1, "u4"), program.count[1]
    queued, first_calls = _time(ctx, lambda: launch(total, 1))
    waited, more_calls = _time(ctx, lambda: launch(total, 1).wait())
    _check(ctx, total.read()[0] == first_calls + more_calls, "the launches")
    yield "launch", queued
    yield "launch_and_wait", waited


def _time(ctx: Context, work: Callable[[], object]) -> tuple[float, int]:
    """The seconds that one call takes, until the device has finished, and how many calls were made."""

    def batch(size: int) -> float:
        start = perf_counter()
        for _ in range(size):
            work()
        ctx.finish()
        return perf_counter() - start

    batch(1)  # drivers compile and allocate on first use
    size, calls = 1, 2
    while batch(size) < _BATCH_SECONDS:
        size *= 2
        calls += size
    return statistics.median(batch(size) for _ in range(_BATCHES)) / size, calls + _BATCHES * size


def _check(ctx: Context, is_right: bool, what: str) -> None:
    if not is_right:
        raise DeviceError(f"{ctx.device.name} gave wrong results in {what}: its driver or hardware is at fault")
