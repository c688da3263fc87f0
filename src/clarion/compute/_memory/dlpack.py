"""DLPack, by which array libraries exchange memory. NumPy makes and reads the capsules, on the host."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.compute._memory.allocation import host_alignment, page_aligned, why_not_in_place
from clarion.errors import ArgumentError, Error
from clarion.types.convert import describe
from clarion.types.datatype import as_type

if TYPE_CHECKING:
    from clarion.compute._memory.buffer import Buffer
    from clarion.compute._memory.factory import MemoryFactory

_CPU, _PINNED, _OPENCL = 1, 3, 4  # DLPack's device types
_HOST = (_CPU, 0)
_PROBE_BYTES = 4096


class _CannotExchange(Error, BufferError):
    """The protocol asks for a BufferError. A TypeError would make the caller try again without its options."""


def device_of(buffer: Buffer) -> tuple[int, int]:
    return _HOST if buffer.context.device.kind == "cpu" else (_OPENCL, 0)


def export(
    buffer: Buffer, stream: object, max_version: tuple[int, int] | None, device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:  # fmt: skip
    """A capsule over the buffer's memory, or over a copy, once all the context's work has ended."""
    buffer._check_usable()
    if stream is not None:
        raise _CannotExchange(f"a buffer has no streams, so stream must be None, not {describe(stream)}")
    if tuple(device or device_of(buffer)) != _HOST:
        raise _CannotExchange(
            f"DLPack can take a buffer on {buffer.context.device.name} only to the host: "
            'use np.from_dlpack(buffer, device="cpu"), or buffer.read()'
        )
    if buffer.dtype.kind == "V":
        raise _CannotExchange(f"DLPack has no type for a {buffer.type}: view the buffer as numbers")
    buffer.context.finish()
    array = _memory_of(buffer)
    is_copy = array is None
    if array is None:
        if copy is False:
            raise _CannotExchange(f"copy=False, but the host cannot keep the memory of {buffer} without a copy")
        array = buffer.read()
    if max_version is None:  # NumPy takes no options before 2.1
        return (array.copy() if copy and not is_copy else array).__dlpack__()
    # NumPy marks a capsule as a copy, as the protocol demands, only if it has made one itself.
    return array.__dlpack__(max_version=max_version, copy=is_copy or copy)


def adopt(context: MemoryFactory, source: Any, copy: bool | None) -> Buffer:
    array = _as_host_array(source, copy)
    if not copy and array.size:
        problem = why_not_in_place(array, as_type(array.dtype))
        if not problem and _works_in_place(context, "host", host_alignment(array)):
            return context.buffer(array, memory="host")
        if copy is False:
            reason = f"the array {problem}" if problem else f"{context.device.name} cannot work in the array's memory"
            raise _CannotExchange(f"copy=False, but {reason}")
    return context.buffer(array)


def _as_host_array(source: Any, copy: bool | None) -> NDArray[Any]:
    if isinstance(source, np.ndarray):  # an older NumPy would make its own array read-only
        return source
    if not hasattr(source, "__dlpack__"):
        raise ArgumentError(f"from_dlpack needs an array that has __dlpack__, not {describe(source)}: use ctx.buffer")
    is_on_host = source.__dlpack_device__()[0] in (_CPU, _PINNED)
    if copy is False and not is_on_host:
        raise _CannotExchange("copy=False, but the array is on a device, from which it must be copied")
    try:
        array = np.from_dlpack(source) if is_on_host else np.from_dlpack(source, device="cpu")
    except Error:
        raise
    except (BufferError, RuntimeError, TypeError) as error:
        raise _CannotExchange(f"cannot take a {type(source).__name__} by DLPack: {error}") from error
    return array


def _memory_of(buffer: Buffer) -> NDArray[Any] | None:
    """An array that is the buffer's memory and keeps it alive, or None if there can be none."""
    if not buffer.nbytes:
        return np.empty(buffer.shape, buffer.dtype)
    # A buffer with no allocation is OpenGL's, which may free it at any time.
    if buffer._allocation is None or not _works_in_place(buffer.context, buffer.memory, buffer._allocation.alignment):
        return None
    with buffer.map() as array:
        return array.view()  # which stays writable after the map


def _works_in_place(context: MemoryFactory, memory: str, alignment: int) -> bool:
    return context.device.kind == "cpu" and context.cached(_try_in_place, memory, alignment)


def _try_in_place(context: MemoryFactory, memory: str, alignment: int) -> bool:
    """Whether a mapping is the memory that the device works in. OpenCL lets a driver work on a copy instead."""
    if memory == "host":
        buffer = context.buffer(page_aligned(alignment + _PROBE_BYTES)[alignment:], memory=memory)
    else:
        buffer = context.empty(_PROBE_BYTES, "u1", memory=memory)
    with buffer.map() as array:
        array[:] = 0
        buffer._fill_bytes(b"\1").wait()
        return bool(array.all())
