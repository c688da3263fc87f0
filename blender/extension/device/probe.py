"""Tests a device. It runs as a script in its own process, so a driver that crashes does not take Blender with it."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import clarion

_KERNEL = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"


def named_devices() -> dict[str, clarion.Device]:
    """The usable devices by name, the best first. Identical cards get a number after their name."""
    import clarion

    listed = clarion.devices()
    named = {}
    for index, device in enumerate(listed):
        twins = sum(other.name == device.name for other in listed[:index])
        named[f"{device.name} #{twins + 1}" if twins else device.name] = device
    return named


def open_context(name: str) -> clarion.Context:
    """Opens the device of this name, or the best one if the name is empty."""
    import clarion

    named = named_devices()
    if name and named and name not in named:
        raise clarion.DeviceError(f"{name} was not found: choose another device in Clarion's preferences")
    return clarion.Context(named.get(name))


def _try_device(name: str, report_file: Path) -> None:
    def report(**facts: object) -> None:
        """Writes each stage to disk before the next begins, so that a crash shows how far the test got."""
        with report_file.open("a", encoding="utf-8") as file:
            print(json.dumps(facts), file=file)

    try:
        import numpy as np

        report(devices=list(named_devices()))
        context = open_context(name)
        report(device=name or context.device.name)
        numbers = context.buffer(np.arange(64, dtype=np.int32))
        context.program(_KERNEL).twice[64](numbers)
        right = numbers.read().tolist() == list(range(0, 128, 2))
        report(problem="" if right else "a small test kernel gave wrong results: update the driver")
    except ImportError as error:
        report(problem=f"OpenCL could not be loaded ({error}): install your GPU's driver")
    except Exception as error:  # The panel shows any failure.
        report(problem=str(error) or repr(error))


if __name__ == "__main__":
    request = json.load(sys.stdin)
    sys.path[:] = request["path"]
    _try_device(request["device"], Path(request["report"]))
