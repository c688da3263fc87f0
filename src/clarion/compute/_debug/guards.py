"""Checks a launch on the real device, by bytes of a known pattern before and after a copy of each buffer."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._debug.call import Call, elements, named
from clarion.compute._debug.copies import Region
from clarion.compute._programs.build import build
from clarion.compute._queues.event import Event
from clarion.errors import DeviceError, KernelError

_LEAST, _MOST = 1 << 16, 1 << 26  # bytes in one guard
_ALIGNMENT = 4096  # more than any device asks of a sub-buffer
_GROUP = 64
_UNDAMAGED = (2**31 - 1, -1)


class _Workspace:
    """A context's checking kernel, and the memory for its copies, which is kept from launch to launch."""

    def __init__(self, context: ContextBase) -> None:
        self._context = context._raw
        self._built = build(context._raw, context.devices, Path(__file__).with_name("guards.cl"), {}, (), ())
        self.find_damage = cl.Kernel(self._built.raw, "find_damage")
        self._memory: dict[int, cl.Buffer] = {}

    def memory(self, slot: int, nbytes: int) -> cl.Buffer:
        if slot not in self._memory or self._memory[slot].size < nbytes:
            self._memory.pop(slot, None)
            self._memory[slot] = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, nbytes)
        return self._memory[slot]


class _Guarded:
    """A region's copy, between its two guards."""

    def __init__(self, call: Call, region: Region, slot: int, workspace: _Workspace) -> None:
        self.region, nbytes = region, len(region.span)
        # The usual overrun is by a launch with more items than the buffer has elements.
        reach = max(nbytes, math.prod(call.size) * max(each.itemsize for each in region.arguments)) + _LEAST
        room = (call.queue.device.max_allocation - nbytes - 4) // 2
        width = min(reach, _MOST, room) // _ALIGNMENT * _ALIGNMENT
        if width <= 0:
            raise DeviceError(f"kernel {call.name}: {named(region.arguments)} is too large to have guard bytes added")
        self.start = width
        self.guards = range(width), range(width + nbytes, (width + nbytes + width + 3) // 4 * 4)
        self.memory = workspace.memory(slot, self.guards[1].stop)
        # It is between -2 and -0.5 as a half, a float or a double, so that arithmetic on it changes it. Each region
        # has its own, or `out[i] = in[i]` would copy one guard onto another unseen.
        self.pattern = np.uint32(0xBFE0B0C0 + 0x010101 * (slot % 31))

    def fill(self, queue: cl.CommandQueue) -> None:
        for guard in self.guards:
            start = guard.start // 4 * 4
            cl.enqueue_fill_buffer(queue, self.memory, np.array([self.pattern]), start, guard.stop - start)

    def describe(self, kernel: str, side: int, first: int, last: int) -> str:
        """`first` and `last` are the outermost damaged bytes of the guard before (0) or after (1)."""
        guard = self.guards[side]
        low, high = (self.region.span.start - self.start + guard.start + each for each in (first, last))
        arguments = self.region.nearest(low)
        low, high = arguments[0].element_at(low), arguments[0].element_at(high)
        damaged = f"element {low:,}" if low == high else f"elements {low:,} to {high:,}"
        reaches_edge = (len(guard) - last if side else first) < _ALIGNMENT // 4
        where = "past the end" if side else "before the start"
        return (
            f"kernel {kernel} writes {where} of {named(arguments)}, which has {elements(arguments[0].length)}: "
            f"{damaged}{', and probably further' * reaches_edge}"
        )


def run(call: Call) -> Event | None:
    workspace, queue = call.context.cached(_Workspace), call.queue._raw
    # Constant memory cannot be written, and a driver may have little of it.
    regions = [
        region
        for region in call.regions
        if not all(each.parameter.declaration.startswith("constant") for each in region.arguments)
    ]
    copies = [_Guarded(call, region, slot, workspace) for slot, region in enumerate(regions)]
    for each in copies:
        each.fill(queue)
    cl.enqueue_barrier(queue)  # the queue may be out of order
    parts = [each.region.copy_in(queue, call.kernel, each.memory, each.start) for each in copies]
    call.queue.finish()
    event = call.launch._enqueue(call.kernel)
    try:
        call.queue.finish()
        damage = _find_damage(call, workspace, copies) if copies else []
    except (DeviceError, cl.Error) as error:
        summary = f"kernel {call.name} made the device fail, probably by an access far outside a buffer"
        raise KernelError(f"{summary}\n{call.place_and_buffers}") from error
    del parts
    if damage:
        raise call.error(damage)
    for each in copies:
        each.region.copy_out(queue, each.memory, each.start)
    return event


def _find_damage(call: Call, workspace: _Workspace, copies: list[_Guarded]) -> list[str]:
    queue, kernel = call.queue._raw, workspace.find_damage
    found = np.full((len(copies), 2, 2), _UNDAMAGED, "i4")
    on_device = cl.Buffer(call.context._raw, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=found)
    for slot, each in enumerate(copies):
        for side, guard in enumerate(each.guards):
            ends = np.uint64(guard.start), np.uint64(guard.stop)
            values: list[Any] = [each.memory, *ends, each.pattern, on_device, np.int32(2 * slot + side)]
            for index, value in enumerate(values):
                kernel.set_arg(index, value)
            groups = len(guard) // 4 // _GROUP + 1
            cl.enqueue_nd_range_kernel(queue, kernel, (groups * _GROUP,), (_GROUP,))
    cl.enqueue_barrier(queue)
    cl.enqueue_copy(queue, found, on_device)
    return [
        each.describe(call.name, side, first, last)
        for each, guards in zip(copies, found.tolist(), strict=True)
        for side, (first, last) in enumerate(guards)
        if last >= 0
    ]
