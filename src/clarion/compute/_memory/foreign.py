"""Memory to and from PyOpenCL, with no copy. Loaded on first use, as PyOpenCL's arrays are slow to import."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import pyopencl as cl
from pyopencl import cltypes
from pyopencl.array import Array

from clarion.compute._context_base import ContextBase
from clarion.compute._driver import driver_call
from clarion.compute._images.image_base import ImageBase
from clarion.compute._memory.allocation import Allocation, access_of, host_alignment, keep_until_work_ends, keep_with
from clarion.compute._memory.buffer_base import BufferBase
from clarion.compute._queues.queue import Queue
from clarion.compute._queues.waiting import is_pending
from clarion.compute.checks import Shape, as_shape
from clarion.errors import ArgumentError
from clarion.types.convert import describe
from clarion.types.datatype import BY_NAME, DataType, TypeLike, as_type

AnyBuffer = TypeVar("AnyBuffer", bound=BufferBase)
AnyImage = TypeVar("AnyImage", bound=ImageBase)


def export_buffer(buffer: BufferBase, queue: Queue) -> Array:
    buffer._check_usable()
    shape = (*buffer.shape[:-1], 4) if buffer.type.lanes == 3 else buffer.shape
    with driver_call("give a buffer to PyOpenCL"):
        array = Array(queue.to_pyopencl(), shape, buffer.dtype, data=buffer._raw)
    keep_with(array, buffer._allocation)
    return array


def adopt_buffer(
    cls: type[AnyBuffer], context: ContextBase, memory: Any, type: TypeLike | None, shape: Shape | None
) -> AnyBuffer:
    buffer = _over(cls, context, memory, type, shape)
    if buffer.nbytes:
        # It may own a host array, or go back to a pool.
        keep_until_work_ends(buffer._allocation, context, memory.base_data if isinstance(memory, Array) else memory)
        if isinstance(memory, Array):
            with driver_call("take a buffer from PyOpenCL"):
                wait_for_arrays(context.queue, [memory])
    return buffer


def as_argument(context: ContextBase, array: Array) -> BufferBase:
    """A buffer over an array, for one launch. Nothing is queued, so the launch must order itself with the array."""
    buffer = _over(BufferBase, context, array, None, None)
    if buffer.memory == "host":
        keep_until_work_ends(buffer._allocation, context, array.base_data)
    return buffer


def _over(
    cls: type[AnyBuffer], context: ContextBase, memory: Any, type: TypeLike | None, shape: Shape | None
) -> AnyBuffer:
    holder: Any = memory.base_data if isinstance(memory, Array) else memory
    is_empty = isinstance(memory, Array) and not memory.size
    is_buffer = isinstance(holder, cl.MemoryObjectHolder) and not isinstance(holder, cl.Image)
    if not (is_empty or is_buffer):
        raise ArgumentError(f"from_pyopencl needs a PyOpenCL Buffer, or an Array over one, not {describe(holder)}")
    with driver_call("take a buffer from PyOpenCL"):
        if isinstance(memory, Array):
            element, elements = _array_layout(memory, type)
            start, available = int(memory.offset), int(memory.nbytes)
        elif type is None:
            raise ArgumentError("a PyOpenCL Buffer is only bytes: give dtype=, such as clarion.float4")
        else:
            element, start, available = as_type(type), 0, holder.size
            elements = (available // element.itemsize,)
            if shape is None and available % element.itemsize:
                raise ArgumentError(f"{available:,} bytes are not a whole number of {element}: give shape=")
        elements = elements if shape is None else as_shape(shape, "a buffer's shape") or (1,)
        if (nbytes := math.prod(elements) * element.itemsize) > available:
            raise ArgumentError(f"{elements} of {element} take {nbytes:,} bytes, but there are {available:,}")
        if not nbytes:
            return cls(context, elements, element)
        _check_context(context, holder)
        parent: Any = holder.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
        raw: Any = cl.Buffer.from_int_ptr((holder if parent is None else parent).int_ptr)
        start += 0 if parent is None else holder.get_info(cl.mem_info.OFFSET)
        allocation = Allocation(context, 0, _memory_of(holder.flags), access_of(holder.flags))
        if allocation.memory == "host":
            allocation.alignment = host_alignment(raw.get_host_array((1,), "u1"))
        if nbytes == raw.size:
            return cls(context, elements, element, raw, allocation)
        return cls(context, (raw.size,), BY_NAME["uchar"], raw, allocation)._view(start, elements, element)


def adopt_image(cls: type[AnyImage], context: ContextBase, raw: Any) -> AnyImage:
    if not isinstance(raw, cl.Image):
        raise ArgumentError(f"from_pyopencl needs a PyOpenCL Image, not {describe(raw)}")
    with driver_call("take an image from PyOpenCL"):
        _check_context(context, raw)
    allocation = Allocation(context, 0)
    keep_until_work_ends(allocation, context, raw)
    return cls(context, raw, allocation=allocation)


def element_of(array: Array) -> DataType:
    scalar, lanes = cltypes.vec_type_to_scalar_and_count.get(array.dtype, (array.dtype, 1))
    return as_type(scalar) if lanes == 1 else BY_NAME[f"{as_type(scalar)}{lanes}"]


def _array_layout(array: Array, type: TypeLike | None) -> tuple[DataType, tuple[int, ...]]:
    if not array.flags.c_contiguous:
        raise ArgumentError(f"the PyOpenCL Array must be contiguous in C order, but has the strides {array.strides}")
    own, shape = element_of(array), tuple(map(int, array.shape)) or (1,)
    wanted = own if type is None else as_type(type)
    if (wanted.scalar, wanted.itemsize) == (own.scalar, own.itemsize):
        return wanted, shape
    if wanted.scalar == own.scalar and own.lanes == 1 and shape[-1] * own.itemsize == wanted.itemsize:
        return wanted, shape[:-1] or (1,)
    raise ArgumentError(
        f"an Array of {own} with shape {shape} does not hold {wanted}: to reinterpret it, give its data"
    )


def wait_for_arrays(queue: Queue, arrays: Sequence[Array]) -> None:
    """Put the work that is pending on the arrays before any that the queue is given from now on."""
    pending = [event for array in arrays for event in array.events]
    for other in _other_queues(queue, arrays):
        pending.append(cl.enqueue_marker(other))
        other.flush()
    if pending:
        cl.enqueue_barrier(queue._raw, pending)


def make_arrays_wait(queue: Queue, arrays: Sequence[Array], done: cl.Event) -> None:
    """Put an event of the queue, which follows `wait_for_arrays`, before PyOpenCL's later work on the arrays."""
    for array in arrays:
        # `add_event` would block once the list is long. A transfer's event stays, as dropping it would block too.
        transfers = [each for each in array.events if isinstance(each, cl.NannyEvent) and is_pending(each)]
        array.events[:] = [*transfers, done]
    for other in _other_queues(queue, arrays):
        queue.flush()
        cl.enqueue_barrier(other, [done])


def _other_queues(queue: Queue, arrays: Sequence[Array]) -> set[cl.CommandQueue]:
    return {array.queue for array in arrays if array.queue is not None and array.queue != queue._raw}


def _check_context(context: ContextBase, memory: Any) -> None:
    if memory.context != context._raw:
        raise ArgumentError("the memory belongs to another context: make this one with Context.from_pyopencl")


def _memory_of(flags: int) -> str:
    return (
        "host" if flags & cl.mem_flags.USE_HOST_PTR else "pinned" if flags & cl.mem_flags.ALLOC_HOST_PTR else "device"
    )
