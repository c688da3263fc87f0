"""Typed arrays in device memory."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike, NDArray

from clarion.compute import _quirks
from clarion.compute._driver import Resource, driver_call
from clarion.compute._event import Event, ReadEvent
from clarion.compute._memory import Allocation
from clarion.compute._sizes import as_count
from clarion.errors import ArgumentError
from clarion.types import DataType
from clarion.types._convert import as_array, cast, describe

if TYPE_CHECKING:
    from clarion.compute._context import Context

_FILL_PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


class Buffer(Resource):
    """An array on a device, made by a `Context`. Transfers run on the context's queue, in order with its launches.

    `shape` and `dtype` are those of the array that `read` gives, so 100 `float3` have the shape (100, 3).
    """

    def __init__(self, context: Context, elements: tuple[int, ...], type: DataType, raw: Any = None) -> None:
        self.context = context
        self.type = type
        self.dtype: np.dtype[Any] = type.scalar
        self.shape: tuple[int, ...] = elements if type.lanes == 1 else (*elements, type.lanes)
        self.nbytes: int = math.prod(elements) * type.itemsize
        self._allocation = Allocation(context.device, context.queue, self.nbytes) if raw is None else None
        self._raw: cl.Buffer | None = self._allocation.raw if self._allocation else raw
        self._set_unusable(None)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<Buffer of {self.type}, shape {self.shape}>"

    def read(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Wait for the work queued so far, and give the contents, in `out` if there is one."""
        landing = self._landing(out)
        self.context.queue.finish()  # Ctrl-C can interrupt this wait, but not the transfer's
        if self._raw is not None:
            with driver_call("read a buffer"):
                cl.enqueue_copy(self.context.queue._raw, landing, self._raw)
        return self._deliver(landing, out)

    def read_async(self, out: NDArray[Any] | None = None) -> ReadEvent:
        """Queue a read. The event's `result()` waits for it and gives the array."""
        landing, queue = self._landing(out), self.context.queue
        with driver_call("read a buffer"):
            if self._raw is None:
                raw = queue._marker()
            else:
                raw = cl.enqueue_copy(queue._raw, landing, self._raw, is_blocking=False)
            queue._hold(raw)
        return ReadEvent(raw, queue, lambda: self._deliver(landing, out))

    def write(self, array: ArrayLike, offset: int = 0) -> None:
        """Store an array's rows, starting at row `offset`, and wait until they are there."""
        self.write_async(array, offset).wait()

    def write_async(self, array: ArrayLike, offset: int = 0) -> Event:
        """Queue a write. The array may be dropped at once, but must not change until the event is done."""
        self._check_usable()
        rows, offset, queue = self._as_rows(array), as_count(offset, "offset"), self.context.queue
        if offset + len(rows) > len(self):
            raise ArgumentError(f"{len(rows):,} rows at offset {offset:,} do not fit a buffer of {len(self):,}")
        with driver_call("write a buffer"):
            if self._raw is None or not rows.size:
                raw = queue._marker()
            else:
                start = offset * (self.nbytes // len(self))
                raw = cl.enqueue_copy(queue._raw, self._raw, self._padded(rows), dst_offset=start, is_blocking=False)
            queue._hold(raw)
        return Event(raw, queue)

    def fill(self, value: ArrayLike | tuple[Any, ...]) -> Event:
        """Queue the setting of every element to a number, a vector or a record."""
        self._check_usable()
        try:
            element = np.asarray(value, self.dtype) if self.dtype.kind == "V" else cast(as_array(value), self.dtype)
            element = np.broadcast_to(element, (self.type.lanes,))
        except (TypeError, ValueError, OverflowError) as error:
            cause = f": {error}" if isinstance(error, ArgumentError) else ""
            raise ArgumentError(f"cannot fill a buffer of {self.type} with {describe(value)}{cause}") from None
        if self.type.itemsize not in _FILL_PATTERN_SIZES:
            return self.write_async(np.broadcast_to(element, self.shape))
        return self._fill_bytes(self._padded(element).tobytes())

    def copy_to(self, other: Buffer) -> Event:
        """Queue a copy to the start of another buffer, which holds the same type and is at least as large."""
        self._check_usable()
        if not isinstance(other, Buffer) or other.context is not self.context:
            raise ArgumentError(f"copy_to needs a Buffer of the same context, not {describe(other)}")
        other._check_usable()
        if other.dtype != self.dtype or (other.type.lanes == 3) != (self.type.lanes == 3):
            raise ArgumentError(f"cannot copy a buffer of {self.type} to one of {other.type}")
        if other.nbytes < self.nbytes:
            raise ArgumentError(f"cannot copy {self.nbytes:,} bytes to a buffer of {other.nbytes:,}")
        queue = self.context.queue
        with driver_call("copy a buffer"):
            if self._raw is None or other._raw is None or other is self:
                return Event(queue._marker(), queue)
            return Event(cl.enqueue_copy(queue._raw, other._raw, self._raw, byte_count=self.nbytes), queue)

    def release(self) -> None:
        """Give the memory back now, or once queued work has used it. Dropping the buffer does the same."""
        self._set_unusable("the buffer has been released")
        self._raw = self._allocation = None

    def _set_unusable(self, reason: str | None) -> None:
        self._unusable = reason
        # Kernels remember this in place of the buffer. It keeps no memory alive, and a new one forces a new check.
        self._token = object()

    def _check_usable(self) -> None:
        if self._unusable:
            raise ArgumentError(self._unusable)

    def _fill_bytes(self, pattern: bytes) -> Event:
        if pattern == bytes(len(pattern)):
            pattern = bytes(math.gcd(self.nbytes, 4))  # drivers are quickest with words
        queue, data = self.context.queue, np.frombuffer(pattern, "u1")
        with driver_call("fill a buffer"):
            if self._raw is None:
                return Event(queue._marker(), queue)
            for start in range(0, self.nbytes, _quirks.LARGEST_FILL):
                size = min(_quirks.LARGEST_FILL, self.nbytes - start)
                raw = cl.enqueue_fill_buffer(queue._raw, self._raw, data, start, size)
        return Event(raw, queue)

    def _as_rows(self, values: ArrayLike) -> NDArray[Any]:
        array, row = cast(as_array(values), self.dtype), self.shape[1:]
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

    def _landing(self, out: NDArray[Any] | None) -> NDArray[Any]:
        """The array that the driver reads into: `out` itself, where it has the device's layout."""
        self._check_usable()
        if out is not None:
            if not isinstance(out, np.ndarray) or (out.dtype, out.shape) != (self.dtype, self.shape):
                raise ArgumentError(
                    f"out must be an array of {self.dtype} with shape {self.shape}: got {describe(out)}"
                )
            if not out.flags.writeable:
                raise ArgumentError("out is read-only")
            if out.flags.c_contiguous and self.type.lanes != 3:
                return out
        return np.empty((*self.shape[:-1], 4) if self.type.lanes == 3 else self.shape, self.dtype)

    def _deliver(self, landing: NDArray[Any], out: NDArray[Any] | None) -> NDArray[Any]:
        values = landing[..., :3] if self.type.lanes == 3 else landing
        if out is None:
            return np.ascontiguousarray(values)
        if out is not landing:
            out[...] = values
        return out
