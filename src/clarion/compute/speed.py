"""A brief measurement of a device's speed. It is cached on disk, so that defaults chosen from it never vary."""

from __future__ import annotations

import json
import math
import os
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from clarion.compute._context import Context
from clarion.compute._debug import mode
from clarion.compute._devices.device import Device
from clarion.compute._launch.kernel import Kernel
from clarion.compute._launch.launch import Launch
from clarion.compute._programs import cache
from clarion.errors import ClarionWarning, DeviceError
from clarion.files.atomic import atomic_write

__all__ = ["Speed", "speed_of"]

_METHOD = "speed 1"  # change this to have every device measured again
_DEFINES = {"SPLATS": 16, "PIXEL_BITS": 18, "STEPS": 256}
_STREAM_BYTES = 256 << 20  # more than a GPU's cache holds
_ITEMS_FOR_A_UNIT = 8192


class Speed(NamedTuple):
    """Rates per second. On a CPU only `splats` is measured, and the others are 0."""

    splats: float  # particles added to a picture
    traffic: float = 0.0  # bytes read and written
    arithmetic: float = 0.0  # float32 operations


@lru_cache
def speed_of(device: Device) -> Speed:
    """The device's speed with this driver. It is measured the first time, and read from the cache after that."""
    path = cache.path_for(cache.targets([device]), _METHOD, [str(_units(device))], ".speed")
    if path is None:
        return measure(device)
    with cache.locked(path):  # two measurements at once would slow each other, and disagree
        if (speed := _load(path, device)) is None:
            speed = measure(device)
            _store(path, speed, device)
    return speed


def measure(device: Device) -> Speed:
    """Measure in a new context, so as neither to wait for the caller's work nor to show in a profile."""
    if mode.simulates(device._raw):
        raise DeviceError("Oclgrind's speed cannot be measured: give a particle count, of a few hundred")
    wide = all(f"cl_khr_int64_{kind}_atomics" in device.extensions for kind in ("base", "extended"))
    items = _units(device) * _ITEMS_FOR_A_UNIT
    with Context(device) as ctx:
        program = ctx.program(Path(__file__).with_name("speed.cl"), _DEFINES | {"WIDE_ATOMICS": wide}, cache=False)
        splat = partial(_over(program.splat, items), ctx.zeros(2 << _DEFINES["PIXEL_BITS"], "u8"))
        splats = items * _DEFINES["SPLATS"]
        if device.kind != "gpu":
            clock = partial(_core_time, _units(device)) if device.kind == "cpu" else time.perf_counter
            return Speed(splats / _seconds(ctx, splat, clock, 0.03))
        words = ctx.zeros(min(_STREAM_BYTES, device.memory // 16, device.max_allocation) >> 20 << 18, "u4")
        stream = partial(_over(program.stream, len(words) // 4), words)
        multiply_add = partial(_over(program.multiply_add, items), ctx.empty(items, "f4"), 2**-7)
        amounts = (splats, splat), (2 * words.nbytes, stream), (items * _DEFINES["STEPS"] * 32, multiply_add)
        return Speed(*(amount / _seconds(ctx, work, time.perf_counter, 0.002) for amount, work in amounts))


def _seconds(ctx: Context, work: Callable[[], object], clock: Callable[[], float], shortest: float) -> float:
    """The least time that `work` took, in batches of at least `shortest` seconds.

    A GPU's batches are short and many, so that some run at its full clock rate, between other programs' turns.
    """
    work()  # drivers compile and allocate on first use
    ctx.finish()
    size, times, began = 1, list[float](), clock()
    while len(times) < 3 or clock() - began < 0.1:
        start = clock()
        for _ in range(size):
            work()
        ctx.finish()
        if (seconds := clock() - start) < shortest:
            size = math.ceil(size * 1.1 * shortest / max(seconds, shortest / 8))  # a coarse clock may give 0
        else:
            times.append(seconds / size)
    return min(times)


def _core_time(cores: int) -> float:
    """A clock for a CPU device: this process's CPU time, which does not grow when other programs take the cores.

    A little wall time keeps the clock running for a driver that works in another process.
    """
    return time.process_time() / cores + time.perf_counter() / 50


def _over(kernel: Kernel, items: int) -> Launch:
    kernel._invoker.wrap = None  # the cost of checked mode must not be remembered as the device's
    return kernel.over(items, group=2 ** (min(256, kernel.max_group).bit_length() - 1))


def _units(device: Device) -> int:
    """The usable compute units. A CPU's driver may count cores that this process is not allowed to use."""
    if device.kind == "gpu" or not hasattr(os, "sched_getaffinity"):
        return device.compute_units
    return min(device.compute_units, len(os.sched_getaffinity(0)))


def _load(path: Path, device: Device) -> Speed | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        speed = Speed(**json.loads(path.read_bytes())["speed"])
        if all(0 < rate < math.inf for rate in (speed if device.kind == "gpu" else speed[:1])):
            return speed
    return None


def _store(path: Path, speed: Speed, device: Device) -> None:
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with atomic_write(path) as temporary:
            temporary.write_text(json.dumps({"device": device.name, "speed": speed._asdict()}))
    except OSError as error:
        warnings.warn(
            f"the device's speed cannot be kept in {path.parent} ({error.strerror}), so another run may have another "
            "particle count: give the count, or set CLARION_CACHE to another folder",
            ClarionWarning,
            stacklevel=1,
        )
