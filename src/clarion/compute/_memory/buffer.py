"""Typed arrays in device memory."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from clarion.compute._driver import driver_call
from clarion.compute._memory.blocks import Block, checked_block, copy_commands, fill_commands, host_commands, overlap
from clarion.compute._memory.buffer_base import BufferBase
from clarion.compute._memory.memory_map import MemoryMap
from clarion.compute._memory.preview import preview
from clarion.compute._memory.shapes import position
from clarion.compute._memory.transfer import Transfer, deliver, for_numpy
from clarion.compute._queues.event import Event, ReadEvent
from clarion.compute._queues.queue import After, Queue
from clarion.compute.checks import Shape, as_shape
from clarion.errors import ArgumentError
from clarion.types.convert import PACK_ERRORS, describe, layout
from clarion.types.datatype import BY_NAME, TypeLike, as_type
from clarion.types.elements import Values, as_element, as_elements

if TYPE_CHECKING:
    from pyopencl.array import Array

    from clarion.compute._context import Context

_FILL_PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


class Buffer(BufferBase):
    """An array on a device, made by a `Context`.

    `shape` and `dtype` are those of the array that `read` gives, so 100 `float3` have the shape (100, 3).
    A transfer runs on `queue`, or the context's, once the events in `after` have ended. Its `offset` and `size` count
    rows or, as tuples, elements along each axis.

    Without a `size`, a transfer runs to the end. `type` is the type of one element. `np.asarray(buffer)` reads it all.

    `np.from_dlpack(buffer)` and `torch.from_dlpack(buffer)` wait for the context's work. On a CPU they share the
    memory, which stays alive even past `release()`. A buffer that is shared with OpenGL is copied, as is any on a
    driver that does not work in place. On a GPU, NumPy needs device="cpu" (from version 2.1) and copies, so `read` is
    quicker. DLPack has no structs.
    """

    context: Context

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    @overload
    def __getitem__(self, index: SupportsIndex | tuple[SupportsIndex, ...]) -> Any: ...

    def __getitem__(self, index: object) -> Any:
        """A slice gives a buffer over those rows, with no copy. The first must have the device's alignment.

        Whole numbers wait for the work queued so far, and give what they would pick from `read()`, but read only that.
        """
        if isinstance(index, slice):
            return self._slice(index)
        place = position(index, self.shape)
        start = place[: len(self._elements)]
        values = self.read(offset=start, size=(1,) * len(start))
        values.flags.writeable = False  # or `buffer[i][j] = x` would seem to work
        return values[(0,) * len(start) + place[len(start) :]]

    def __iter__(self) -> Iterator[Any]:
        """The rows, as `buffer[i]` gives them, from one read."""
        values = self.read()
        values.flags.writeable = False
        return iter(values)

    def __contains__(self, value: object) -> bool:
        return value in self.read()

    def read(
        self, out: NDArray[Any] | None = None, *, offset: Shape = 0, size: Shape | None = None,
        queue: Queue | None = None, after: After = None,
    ) -> NDArray[Any]:  # fmt: skip
        """Wait for the work queued so far, and give the contents, in `out` if there is one."""
        return deliver(self._read(out, offset, size, Transfer(self.context, queue, after), block=True)[1], out)

    def read_async(
        self, out: NDArray[Any] | None = None, *, offset: Shape = 0, size: Shape | None = None,
        queue: Queue | None = None, after: After = None,
    ) -> ReadEvent:  # fmt: skip
        """Queue a read. The event's `result()` waits for it and gives the array.

        On NVIDIA's driver, the call itself waits if `out` is given and is not a `pinned_array`. Without `out`, the read
        lands in pinned memory, of which up to 128 MiB is kept for reuse.
        """
        transfer = Transfer(self.context, queue, after)
        return transfer.read_event(*self._read(out, offset, size, transfer, block=False), out)

    def write(self, array: Values, offset: Shape = 0, *, queue: Queue | None = None, after: After = None) -> None:
        """Store an array's rows from row `offset` on, or a block at a tuple, and wait until they are there."""
        self._write(array, offset, Transfer(self.context, queue, after), block=True)

    def write_async(
        self, array: Values, offset: Shape = 0, *, queue: Queue | None = None, after: After = None
    ) -> Event:
        """Queue a write. The array may be dropped at once, but must not change until the event is done."""
        return self._write(array, offset, Transfer(self.context, queue, after), block=False)

    def write_bytes_async(self, data: bytes, *, queue: Queue | None = None, after: After = None) -> Event:
        """Queue a write of raw bytes to the buffer's start. With nothing to convert, it is the quickest small write."""
        self._check_usable()
        if not isinstance(data, bytes):
            raise ArgumentError(f"write_bytes_async takes bytes, not {describe(data)}")
        if len(data) > self.nbytes:
            raise ArgumentError(f"cannot write {len(data):,} bytes to a buffer of {self.nbytes:,}")
        transfer = Transfer(self.context, queue, after)
        if not data or self._raw is None:
            return transfer.on_device("write a buffer", [])
        with driver_call("write a buffer"):
            raw = cl._cl._enqueue_write_buffer(transfer.queue._raw, self._raw, data, 0, transfer.waits, False)
            return transfer.queue._done(raw, "write a buffer", len(data))

    def fill(
        self, value: Any, *, offset: Shape = 0, size: Shape | None = None,
        queue: Queue | None = None, after: After = None,
    ) -> Event:  # fmt: skip
        """Queue the setting of elements to a number, a vector or a record.

        A single number goes into every field of a struct.
        """
        self._check_usable()
        part, transfer = self._block(offset, size), Transfer(self.context, queue, after)
        if self.type.itemsize in _FILL_PATTERN_SIZES and part.is_contiguous:
            return self._fill_bytes(self._pattern(value), part.span, transfer)
        values = np.broadcast_to(self._element(value), self._with_lanes(part.size))
        return self._write(values, part.start, transfer, block=False)

    def copy_to(
        self, other: Buffer, *, offset: Shape = 0, size: Shape | None = None, to: Shape = 0,
        queue: Queue | None = None, after: After = None,
    ) -> Event:  # fmt: skip
        """Queue a copy to offset `to` of a buffer of the same type. The two parts may overlap."""
        self._check_usable()
        if not isinstance(other, Buffer) or other.context is not self.context:
            raise ArgumentError(f"copy_to needs a Buffer of the same context, not {describe(other)}")
        other._check_usable()
        is_block = any(len(as_shape(each, "an offset or size")) > 1 for each in (offset, size, to) if each is not None)
        same_lanes = other.type.lanes == self.type.lanes or not (is_block or 3 in (other.type.lanes, self.type.lanes))
        if other.dtype != self.dtype or not same_lanes:
            raise ArgumentError(f"cannot copy a buffer of {self.type} to one of {other.type}")
        here, transfer = self._block(offset, size), Transfer(self.context, queue, after)
        if is_block:
            if len(other._elements) != len(here.size):
                raise ArgumentError(f"cannot copy a block from {self} to {other}: they need the same number of axes")
            there = other._block(to, here.size)
        else:
            rest = other._block(to, None)
            if rest.nbytes < here.nbytes:
                place = f" from row {rest.start[0]:,} on" if rest.start[0] else ""
                raise ArgumentError(f"cannot copy {here.nbytes:,} bytes to a buffer of {rest.nbytes:,}{place}")
            there = Block((other.nbytes,), (rest.span.start,), (here.nbytes,), 1)
        if other._root is not self._root or (
            here.is_contiguous and there.is_contiguous and not overlap(self._in_root(here), other._in_root(there))
        ):
            return transfer.on_device("copy a buffer", copy_commands(self._raw, here, other._raw, there))
        # Within one allocation, OpenCL refuses overlaps, and rectangles of different pitches.
        spare = Buffer(self.context, here.size, self.type)._raw
        commands = copy_commands(self._raw, here, spare, here.packed)
        return transfer.on_device("copy a buffer", commands + copy_commands(spare, there.packed, other._raw, there))

    def copy(self, *, queue: Queue | None = None, after: After = None) -> Buffer:
        """Queue a copy to a new buffer, in the device's own memory, and give that."""
        self._check_usable()
        other = self.context.empty(self._elements, self.type)
        self.copy_to(other, queue=queue, after=after)
        return other

    def astype(self, dtype: TypeLike, *, queue: Queue | None = None, after: After = None) -> Buffer:
        """Queue a conversion to a new buffer of the same `shape`, and give that. Numbers convert as in NumPy.

        A vector type takes its lanes from the last axis. Any other type gives plain numbers.

        It converts booleans, integers, halves, floats and complex numbers, and builds a kernel for each new pair of
        types. `("f2", 4)` is a vector of halves. Where NumPy leaves a conversion to an integer undefined, a NaN gives
        0, and other values saturate at 64 bits and then wrap round.
        """
        from clarion.compute._memory.conversion import convert

        self._check_usable()
        other = self.context.empty_like(self, as_type(dtype))
        if other.dtype == self.dtype and other.nbytes == self.nbytes:
            commands = copy_commands(self._raw, self._block(0, None), other._raw, other._block(0, None))
            Transfer(self.context, queue, after).on_device("copy a buffer", commands)
        else:
            convert(self, other, Transfer(self.context, queue, after))
        return other

    def map(
        self, access: str = "read_write", *, offset: Shape = 0, size: Shape | None = None,
        queue: Queue | None = None, after: After = None,
    ) -> MemoryMap:  # fmt: skip
        """Lend the contents to the host: `with buffer.map() as array`. `access` is "read", "write" or "read_write".

        With "write" the array starts undefined, and all of it must be set.

        Launches and transfers refuse a buffer while any part of it is mapped. A buffer that is shared with OpenGL has
        no such guard, and its map must end inside its `acquire` block.
        """
        self._check_usable()
        part, mapping = self._block(offset, size), MemoryMap(self, access, Transfer(self.context, queue, after))
        shape = self._with_lanes(part.size)
        is_on_host = self._allocation is not None and (self.memory != "device" or self.context.device.kind == "cpu")
        if is_on_host and part.nbytes and part.is_contiguous:
            raw: Any = self._raw
            byte, padded = np.dtype("u1"), (*part.size, -1) if self.type.lanes == 3 else shape
            enqueue = partial(cl.enqueue_map_buffer, buf=raw, offset=part.span.start, shape=(part.nbytes,), dtype=byte)
            mapping._begin_in_place(
                enqueue, part.nbytes, lambda data: data.view(self.dtype).reshape(padded)[..., : shape[-1]]
            )
        else:
            read = partial(self.read_async, offset=part.start, size=part.size)
            write = partial(self.write_async, offset=part.start)
            mapping._begin_with_copy(np.empty(shape, self.dtype), read, write)
        mapping._lock(lambda: self._lock(part))
        return mapping

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return for_numpy(self.read, dtype, copy)

    def __dlpack__(
        self, *, stream: object = None, max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None, copy: bool | None = None,
    ) -> Any:  # fmt: skip
        """Wait for the context's work, and give a DLPack capsule: the memory itself on a CPU, or a copy on the host."""
        from clarion.compute._memory import dlpack

        return dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        from clarion.compute._memory import dlpack

        return dlpack.device_of(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Adds some values in IPython. `repr` itself never waits for the device."""
        printer.text(f"{self!r}\n{preview(self)}")

    @staticmethod
    def from_pyopencl(
        context: Context, memory: Any, dtype: TypeLike | None = None, shape: Shape | None = None
    ) -> Buffer:
        """The memory of a PyOpenCL `Array`, or of a `Buffer` as `shape` elements of `dtype`, with no copy.

        An `Array` must be C-contiguous, and `dtype` groups its last axis into vectors. The work pending on the array
        runs before later work on the context's queue.
        """
        from clarion.compute._memory.foreign import adopt_buffer

        return adopt_buffer(Buffer, context, memory, dtype, shape)

    def to_pyopencl(self, queue: Queue | None = None) -> Array:
        """A PyOpenCL `Array` over this memory, whose `data` is the PyOpenCL `Buffer`. Three lanes appear as four.

        Clarion cannot check what PyOpenCL does with it. Keep the `Array` while you use its `data`, and use that of a
        shared buffer only while it is acquired.
        """
        from clarion.compute._memory.foreign import export_buffer

        return export_buffer(self, Transfer(self.context, queue, None).queue)

    def _read(
        self, out: NDArray[Any] | None, offset: Shape, size: Shape | None, transfer: Transfer, *, block: bool
    ) -> tuple[Event, NDArray[Any]]:
        self._check_usable()
        part, is_padded = self._block(offset, size), self.type.lanes == 3
        padded = (*part.size, 4) if is_padded else None
        array = transfer.read_destination(out, self.dtype, self._with_lanes(part.size), padded, block=block)
        commands = host_commands(self._raw, part, array, reading=True)
        event = transfer.with_host("read a buffer", commands, array, block=block)
        return event, array[..., :3] if is_padded else array

    def _write(self, array: Values, offset: Shape, transfer: Transfer, *, block: bool) -> Event:
        self._check_usable()
        values, start, axes = as_elements(array, self.type), as_shape(offset, "offset"), len(self._elements)
        if len(start) <= 1:
            values = self._as_rows(values)
        elif values.ndim != len(self.shape) or values.shape[axes:] != self.shape[axes:]:
            raise ArgumentError(f"a block of shape {values.shape} does not suit a buffer of shape {self.shape}")
        data = self._padded(values)
        part = checked_block(self._elements, self.type.itemsize, start, values.shape[:axes])
        commands = host_commands(self._raw, part, data, reading=False)
        return transfer.with_host("write a buffer", commands, data, block=block)

    def _fill_bytes(self, pattern: bytes, span: range | None = None, transfer: Transfer | None = None) -> Event:
        span = range(self.nbytes) if span is None else span
        commands = fill_commands(self._raw, pattern, span)
        return (transfer or Transfer(self.context, None, None)).on_device("fill a buffer", commands)

    def _pattern(self, value: Any) -> bytes:
        if (type(value) is int or type(value) is float) and self.type.name in BY_NAME:
            try:
                return layout(self.type).pack(*[value] * self.type.lanes)
            except PACK_ERRORS:
                pass  # the slower path below raises a clear error
        return self._padded(self._element(value)).tobytes()

    def _element(self, value: Any) -> NDArray[Any]:
        try:
            return as_element(value, self.type)
        except (TypeError, ValueError, OverflowError) as error:
            cause = f": {error}" if isinstance(error, ArgumentError) else ""
            raise ArgumentError(f"cannot fill a buffer of {self.type} with {describe(value)}{cause}") from None

    def _as_rows(self, array: NDArray[Any]) -> NDArray[Any]:
        row = self.shape[1:]
        if array.ndim and array.shape[1:] == row:
            return array
        row_size: int = math.prod(row)
        if not row or (array.ndim == 1 and row_size and array.size % row_size == 0):
            return array.reshape(array.size // row_size, *row)
        raise ArgumentError(f"an array of shape {array.shape} does not suit a buffer of shape {self.shape}")

    def _padded(self, array: NDArray[Any]) -> NDArray[Any]:
        if self.type.lanes != 3:
            return np.ascontiguousarray(array)
        padded = np.zeros((*array.shape[:-1], 4), self.dtype)
        padded[..., :3] = array
        return padded
