"""Contexts and memory that are shared with other APIs, for `clarion.gl`.

PyOpenCL's wheel leaves these calls out, so they are made through ctypes and their results are adopted. The driver
quirks that other packages need are passed on from here too.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clarion.compute._context import Context
from clarion.compute._devices.device import Device
from clarion.compute._devices.loader import loader
from clarion.compute._devices.quirks import (
    EXTERNAL_MEMORY_PAGE,
    gpu_makers,
    has_comparable_uuids,
    offload_advice,
    takes_inline_ptx,
    uses_share_groups,
)
from clarion.compute._driver import driver_call
from clarion.compute._resource import Releasable
from clarion.compute.memory_state import RawMemory
from clarion.errors import DeviceError

__all__ = [
    "EXTERNAL_MEMORY_PAGE",
    "Handover",
    "RawMemory",
    "Releasable",
    "context_with",
    "device_uuid",
    "finish_handover",
    "from_descriptor",
    "from_gl_buffer",
    "from_gl_renderbuffer",
    "from_gl_texture",
    "gpu_makers",
    "has_comparable_uuids",
    "has_other_queues",
    "leak",
    "map_memory",
    "offload_advice",
    "over_host_memory",
    "shares_host_memory",
    "takes_inline_ptx",
    "unmap",
    "uses_share_groups",
]


_PLATFORM, _DEVICE_UUID, _OPAQUE_FD, _READ_WRITE = 0x1084, 0x106A, 0x2060, 1


def _check(name: str, status: int) -> None:
    if status:
        raise DeviceError(f"{name} failed with {cl.status_code.to_string(status, '%d')}")  # type: ignore[operator]


def _create(name: str, *arguments: Any) -> int:
    """Calls an OpenCL function that returns a handle. Arguments must have ctypes types, or they are cut to 32 bits."""
    function, status = getattr(loader(), name, None), c_int32()
    if function is None:
        raise DeviceError(f"the OpenCL loader has no {name}")
    function.restype = c_void_p
    handle = function(*arguments, ctypes.byref(status))
    _check(name, status.value)
    return int(handle)


def _properties(values: Sequence[int]) -> Any:
    return (c_uint64 * (len(values) + 1))(*values)


def _handle(raw: Any) -> c_void_p:
    return c_void_p(raw.int_ptr)


def shares_host_memory(device: Device) -> bool:
    return device.kind == "cpu" or bool(device._raw.host_unified_memory)


def device_uuid(device: Device) -> bytes | None:
    if "cl_khr_device_uuid" not in device.extensions:
        return None
    uuid = ctypes.create_string_buffer(16)
    failed = loader().clGetDeviceInfo(_handle(device._raw), c_uint32(_DEVICE_UUID), c_size_t(16), uuid, None)
    return None if failed else uuid.raw


def context_with(device: Device, properties: Sequence[int]) -> Context:
    """A context made with extra properties, as alternating keys and values."""
    platform = [] if uses_share_groups(device.extensions) else [_PLATFORM, device._raw.platform.int_ptr]
    devices = (c_void_p * 1)(device._raw.int_ptr)
    handle = _create("clCreateContext", _properties([*properties, *platform]), c_uint32(1), devices, None, None)
    context = Context.__new__(Context)
    context._tied_to_gl = True
    context._adopt(device, cl.Context.from_int_ptr(handle, retain=False))
    return context


def _from_gl(name: str, context: Context, *names: int) -> int:
    return _create(name, _handle(context._raw), c_uint64(_READ_WRITE), *map(c_uint32, names))


def from_gl_buffer(context: Context, name: int) -> RawMemory:
    return cl.Buffer.from_int_ptr(_from_gl("clCreateFromGLBuffer", context, name), retain=False)


def from_gl_texture(context: Context, target: int, level: int, name: int) -> RawMemory:
    return cl.Image.from_int_ptr(_from_gl("clCreateFromGLTexture", context, target, level, name), retain=False)


def from_gl_renderbuffer(context: Context, name: int) -> RawMemory:
    return cl.Image.from_int_ptr(_from_gl("clCreateFromGLRenderbuffer", context, name), retain=False)


def from_descriptor(context: Context, descriptor: int, nbytes: int) -> RawMemory:
    """Imports memory that another API exported. On success the driver owns the descriptor."""
    arguments = _properties([_OPAQUE_FD, descriptor]), c_uint64(_READ_WRITE), c_size_t(nbytes), None
    return cl.Buffer.from_int_ptr(_create("clCreateBufferWithProperties", _handle(context._raw), *arguments), False)


def over_host_memory(context: Context, array: NDArray[np.uint8]) -> RawMemory:
    with driver_call("use host memory as a buffer"):
        return cl.Buffer(context._raw, cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR, hostbuf=array)


def map_memory(context: Context, memory: RawMemory, *, wait: bool) -> NDArray[np.uint8]:
    """Gives a buffer's contents to the host until `unmap`, or until the array is dropped."""
    flags: Any = cl.map_flags.READ | cl.map_flags.WRITE
    with driver_call("map a buffer"):
        queue, shape, byte = context.queue._raw, (memory.size,), np.dtype(np.uint8)
        mapping: NDArray[np.uint8] = cl.enqueue_map_buffer(queue, memory, flags, 0, shape, byte, is_blocking=wait)[0]
    return mapping


def unmap(context: Context, mapping: Any) -> None:
    with driver_call("unmap a buffer"):
        mapping.base.release(context.queue._raw)


def leak(memory: RawMemory) -> None:
    """Never release this memory. Some drivers crash if it is released after the GL context that it came from."""
    loader().clRetainMemObject(_handle(memory))


def has_other_queues(context: Context) -> bool:
    """Whether the context has queues besides its default one."""
    return len(context._queues) > 1


def finish_handover(context: Context) -> None:
    """Waits for the default queue.

    With cl_khr_gl_sharing it uses the driver's own wait, as one that Ctrl-C can interrupt takes 0.25 ms longer on
    NVIDIA.
    """
    if not context._tied_to_gl:
        return context.queue.finish()
    with driver_call("complete the queued work"):
        context.queue._raw.finish()


class Handover:
    """Queues an acquire or a release of one memory object."""

    def __init__(self, context: Context, name: str, memory: RawMemory) -> None:
        prototype = ctypes.CFUNCTYPE(c_int32, c_void_p, c_uint32, c_void_p, c_uint32, c_void_p, c_void_p)
        if name.endswith("KHR"):
            find = loader().clGetExtensionFunctionAddressForPlatform
            find.restype = c_void_p
            address = find(_handle(context.device._raw.platform), name.encode())
        else:
            address = ctypes.cast(getattr(loader(), name), c_void_p).value
        if not address:
            raise DeviceError(f"the OpenCL driver has no {name}")
        self._name, self._function = name, prototype(address)
        self._queue, self._objects = context.queue, (c_void_p * 1)(memory.int_ptr)

    def __call__(self) -> None:
        # NVIDIA gives the work around a transfer to a thread of its own, which has no GL context and
        # crashes on a cl_khr_gl_sharing hand-over. So transfers must finish before a hand-over, and vice versa.
        queue = self._queue
        with driver_call("hand over a shared object"):
            if queue._has_transferred and self._name.endswith("GLObjects"):
                queue._raw.finish()
                queue._has_transferred = False
            _check(self._name, self._function(queue._raw.int_ptr, 1, self._objects, 0, None, None))
            queue._is_acquiring = self._name == "clEnqueueAcquireGLObjects"
