"""Device allocations, counted so that too large a request fails at once.

Drivers promise memory that they do not have, and fail later: at a launch or, on a CPU, by the process being killed.
"""

import gc
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import pyopencl as cl

from clarion.compute._device import Device
from clarion.compute._driver import driver_call
from clarion.compute._queue import Queue
from clarion.errors import DeviceError

_bytes_in_use: Counter[Device] = Counter()
_lock = threading.RLock()  # re-entrant, as the collector may free an allocation while another is being made


class Allocation:
    """Memory that is given back when this object is dropped. `raw` is None for zero bytes."""

    def __init__(self, device: Device, queue: Queue, nbytes: int) -> None:
        self.raw: cl.Buffer | None = None
        if not nbytes:
            return
        with reserving(self, device, nbytes, "buffer"):
            self.raw = cl._cl.ImmediateAllocator(queue._raw)(nbytes)


@contextmanager
def reserving(owner: object, device: Device, nbytes: int, what: str) -> Iterator[None]:
    """Guard an allocation, and count its bytes as in use until `owner` is dropped."""
    action = f"allocate {nbytes:,} bytes on {device.name}"
    if nbytes > device.max_allocation:
        raise DeviceError(f"cannot {action}: one {what} holds at most {device.max_allocation:,} bytes")
    with _lock, driver_call(action):
        if _bytes_in_use[device] + nbytes > device.memory:
            gc.collect()
        if (used := _bytes_in_use[device]) + nbytes > device.memory:
            raise DeviceError(f"cannot {action}: {used:,} of its {device.memory:,} bytes are in use")
        yield
        _count(device, nbytes)
        weakref.finalize(owner, _count, device, -nbytes)


def _count(device: Device, nbytes: int) -> None:
    with _lock:
        _bytes_in_use[device] += nbytes
