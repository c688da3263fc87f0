"""Device allocations, counted so that too large a request fails at once.

Drivers promise memory that they do not have, and fail later: at a launch or, on a CPU, by the process being killed.
"""

from __future__ import annotations

import ctypes
import gc
import math
import mmap
import sys
import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clarion.compute._context_base import ContextBase
from clarion.compute._devices.device import Device
from clarion.compute._driver import driver_call, is_forked
from clarion.compute._memory.shapes import alignment_of
from clarion.compute._queues.queue import Queue
from clarion.compute._queues.waiting import is_pending
from clarion.compute.checks import choice
from clarion.errors import DeviceError, Error
from clarion.types.convert import describe
from clarion.types.datatype import DataType

_LARGE = 64 << 20
_SUITS_HUGE_PAGES = 4 << 20  # as in NumPy
_bytes_in_use: Counter[Device] = Counter()
_lock = threading.RLock()  # re-entrant, as the collector may free an allocation while another is being made
_deferred: list[tuple[list[cl.Event], object]] = []  # what queued work may still use, and the events that end it

_MEMORIES = ("device", "pinned", "host")
ACCESSES = {
    "read_write": cl.mem_flags.READ_WRITE,
    "read_only": cl.mem_flags.READ_ONLY,
    "write_only": cl.mem_flags.WRITE_ONLY,
}
_PAGE = 4096  # the alignment at which every CPU driver works in place


def access_of(flags: int) -> str:
    return next((name for name, flag in ACCESSES.items() if flags & flag), "read_write")


class Allocation:
    """Memory that is given back when this object is dropped. `raw` is None for zero bytes.

    With memory="host" it uses the array `host`, or else a new one.
    """

    alignment = 128  # in bytes; only a user's array may have less than the widest vector needs

    def __init__(
        self,
        context: ContextBase,
        nbytes: int,
        memory: str = "device",
        access: str = "read_write",
        host: NDArray[np.uint8] | None = None,
    ) -> None:
        self.raw: cl.Buffer | None = None
        self.memory, self.access = choice("memory", memory, _MEMORIES), choice("access", access, ACCESSES)
        if not nbytes:
            return
        flags = ACCESSES[access]
        with reserving(self, context.device, nbytes, "buffer"):
            if memory == "device":
                self.raw = cl.Buffer(context._raw, flags, nbytes)
                if nbytes >= _LARGE and context.device.kind != "cpu":
                    # Touching it makes the driver find the memory now. Migrating it would too, but can crash NVIDIA's.
                    queue = cl.CommandQueue(context._raw, context.device._raw)
                    cl.enqueue_fill_buffer(queue, self.raw, np.zeros(1, "u4"), 0, 4).wait()
                elif nbytes >= _SUITS_HUGE_PAGES and context.device.kind == "cpu":
                    _ask_for_huge_pages(context, self.raw)
            elif memory == "pinned":
                self.raw = cl.Buffer(context._raw, flags | cl.mem_flags.ALLOC_HOST_PTR, nbytes)
            else:
                host = page_aligned(nbytes) if host is None else host
                self.raw = cl.Buffer(context._raw, flags | cl.mem_flags.USE_HOST_PTR, hostbuf=host)
                self.alignment = host_alignment(host)
                keep_until_work_ends(self, context, host)


def _ask_for_huge_pages(context: ContextBase, raw: cl.Buffer) -> None:
    """With small pages, a CPU spends much of a pass over a large buffer on translating addresses."""
    if sys.platform != "linux":
        return
    queue = cl.CommandQueue(context._raw, context.device._raw)  # of its own, so as not to wait for other work
    data: Any = cl.enqueue_map_buffer(queue, raw, cl.map_flags.READ, 0, (raw.size,), np.dtype("u1"))[0]
    skipped = -data.ctypes.data % mmap.PAGESIZE
    start, length = ctypes.c_void_p(data.ctypes.data + skipped), ctypes.c_size_t(raw.size - skipped)
    ctypes.CDLL(None).madvise(start, length, mmap.MADV_HUGEPAGE)  # only advice, so a refusal does no harm
    data.base.release().wait()


def page_aligned(nbytes: int) -> NDArray[np.uint8]:
    spare = np.empty(nbytes + _PAGE, np.uint8)
    return spare[-spare.ctypes.data % _PAGE :][:nbytes]


def host_alignment(array: NDArray[Any]) -> int:
    return math.gcd(array.ctypes.data, Allocation.alignment)


def why_not_in_place(array: object, element: DataType) -> str | None:
    """What keeps a kernel from working in an array's own bytes, as the end of a sentence about the array."""
    if not isinstance(array, np.ndarray) or array.dtype != element.scalar:
        return f"is {describe(array)}"
    if element.lanes == 3:
        return "lacks the padding of a vector of three"
    if not (array.flags.c_contiguous and array.flags.writeable):
        return "is read-only or not contiguous"
    if array.size and host_alignment(array) < alignment_of(element):
        return f"is not aligned to {alignment_of(element)} bytes"
    return None


def pinned_bytes(context: ContextBase, nbytes: int) -> NDArray[np.uint8]:
    """Page-locked host memory, which lives as long as any array over it."""
    allocation, byte = Allocation(context, nbytes, "pinned"), np.dtype(np.uint8)
    if allocation.raw is None:
        return np.empty(0, byte)
    flags: Any = cl.map_flags.READ | cl.map_flags.WRITE
    with driver_call(f"pin {nbytes:,} bytes"):
        # On a queue of its own, so as not to wait for other work.
        queue = cl.CommandQueue(context._raw, context.device._raw)
        data: NDArray[np.uint8] = cl.enqueue_map_buffer(queue, allocation.raw, flags, 0, (nbytes,), byte)[0]
    keep_with(data, allocation)
    return data


def keep_with(owner: object, kept: object) -> None:
    """Keep `kept` alive for as long as `owner` lives."""
    weakref.finalize(owner, id, kept).atexit = False


def keep_until_work_ends(owner: object, context: ContextBase, kept: object) -> None:
    """Keep `kept` alive until `owner` is dropped and the work queued by then has ended. The driver cannot do so."""
    weakref.finalize(owner, _retire, context._queues, context.queue, kept).atexit = False


def _retire(queues: Iterable[Queue], default: Queue, kept: object) -> None:
    if is_forked():
        return
    markers = []
    for queue in {default, *queues}:
        with suppress(cl.Error, Error, TypeError):  # a released queue has no work left
            markers.append(queue._marker())
            queue.flush()
    with _lock:
        _deferred.append((markers, kept))
        _drop_finished()


def _drop_finished() -> None:
    for _ in range(len(_deferred)):
        if _deferred and any(map(is_pending, (entry := _deferred.pop(0))[0])):
            _deferred.append(entry)


@contextmanager
def reserving(owner: object, device: Device, nbytes: int, what: str) -> Iterator[None]:
    """Guard an allocation, and count its bytes as in use until `owner` is dropped."""
    action = f"allocate {nbytes:,} bytes on {device.name}"
    if nbytes > device.max_allocation:
        raise DeviceError(f"cannot {action}: one {what} holds at most {device.max_allocation:,} bytes")
    with _lock, driver_call(action):
        _drop_finished()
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
