"""Blocking transfers between pinned host memory and the device, beside raw PyOpenCL's."""

import statistics
import time

import numpy as np
import pyopencl as cl
from timing import row


def rates(works, nbytes, rounds):
    """The median GB/s of each. They take turns, so that a change of clock or load touches all alike."""
    times = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, taken in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
    return [nbytes / statistics.median(taken[1:]) / 1e9 for taken in times]


def compare(ctx, mebibytes):
    nbytes, rounds = mebibytes << 20, 15 if mebibytes > 64 else 101
    values = np.random.default_rng(1).integers(0, 2**32, nbytes // 4, "u4")
    ours, buffer = ctx.pinned_array(values.shape, "u4"), ctx.zeros(values.shape, "u4")

    context, flags = cl.Context([ctx.device._raw]), cl.mem_flags
    queue = cl.CommandQueue(context)
    raw, pinned = (cl.Buffer(context, flags.READ_WRITE | extra, nbytes) for extra in (0, flags.ALLOC_HOST_PTR))
    theirs, _ = cl.enqueue_map_buffer(queue, pinned, cl.map_flags.READ | cl.map_flags.WRITE, 0, values.shape, "u4")

    ours[:] = theirs[:] = values
    up = rates([lambda: buffer.write(ours), lambda: cl.enqueue_copy(queue, raw, theirs)], nbytes, rounds)
    ours[:] = theirs[:] = 0
    down = rates([lambda: buffer.read(ours), lambda: cl.enqueue_copy(queue, theirs, raw)], nbytes, rounds)
    assert (ours == values).all() and (theirs == values).all()
    yield row(f"Write {mebibytes} MiB from pinned memory", *up, "raw PyOpenCL", "GB/s", speed_up=0.95, charted=False)
    yield row(f"Read {mebibytes} MiB into pinned memory", *down, "raw PyOpenCL", "GB/s", speed_up=0.95, charted=False)


def measure(ctx):
    for mebibytes in 16, 256:
        yield from compare(ctx, mebibytes)
