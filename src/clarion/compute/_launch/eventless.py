"""Launches for which the driver makes no event. PyOpenCL always asks for one, so these go straight to the loader."""

from collections.abc import Callable
from ctypes import c_size_t, c_uint32, c_void_p
from functools import partial

import pyopencl as cl

from clarion.compute._devices.loader import loader


def prepare(
    kernel: cl.Kernel,
    size: tuple[int, ...],
    group: tuple[int, ...] | None,
    offset: tuple[int, ...] | None,
    wait_for: list[cl.Event] | None,
    queue: cl.CommandQueue,
) -> Callable[[], int]:
    """A call that queues the kernel and gives OpenCL's status. The caller keeps the driver's objects alive."""
    ranges = [None if each is None else (c_size_t * len(each))(*each) for each in (offset, size, group)]
    waits = (c_void_p * len(wait_for))(*(event.int_ptr for event in wait_for)) if wait_for else None
    handles = c_void_p(queue.int_ptr), c_void_p(kernel.int_ptr)
    count = c_uint32(len(wait_for or ()))
    return partial(loader().clEnqueueNDRangeKernel, *handles, c_uint32(len(size)), *ranges, count, waits, None)
