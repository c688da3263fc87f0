"""Just enough Vulkan to allocate device memory that other APIs can import."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_uint32, c_uint64, c_void_p
from typing import Any

from clarion.errors import SharingError

_VERSION_1_1, _OPAQUE_FD, _DEVICE_LOCAL = 1 << 22 | 1 << 12, 1, 1
_APPLICATION, _INSTANCE, _QUEUE, _DEVICE, _ALLOCATE = 0, 1, 2, 3, 5
_PROPERTIES, _ID_PROPERTIES, _EXPORT, _GET_FD = 1000059001, 1000071004, 1000072002, 1000074002


def _info(kind: int, layout: str = "", *fields: int, chain: Any = None, size: int = 0) -> Any:
    """A Vulkan structure: its type, the next one in its chain, then fields in `struct`'s notation."""
    data = struct.pack("IP" + layout, kind, ctypes.addressof(chain) if chain else 0, *fields)
    return ctypes.create_string_buffer(data, max(size, len(data) + 8))


def _check(name: str, result: int) -> None:
    if result < 0:
        raise SharingError(f"{name} failed with " + ("no memory left" if result in (-1, -2) else f"error {result}"))


class Exporter:
    """A Vulkan device. It lasts as long as the process, since making one takes a fifth of a second."""

    def __init__(self, uuid: bytes) -> None:
        try:
            self._vk = vk = ctypes.CDLL("libvulkan.so.1")
        except OSError:
            raise SharingError("the Vulkan loader is missing (apt install libvulkan1)") from None
        application, instance = _info(_APPLICATION, "PIPII", 0, 0, 0, 0, _VERSION_1_1), c_void_p()
        request = _info(_INSTANCE, "IPIPIP", 0, ctypes.addressof(application), 0, 0, 0, 0)
        _check("vkCreateInstance", vk.vkCreateInstance(request, None, byref(instance)))
        try:
            self._open(self._find(instance, uuid))
        except SharingError:
            vk.vkDestroyInstance(instance, None)
            raise

    def _find(self, instance: c_void_p, uuid: bytes) -> c_void_p:
        count, found = c_uint32(64), (c_void_p * 64)()
        _check("vkEnumeratePhysicalDevices", self._vk.vkEnumeratePhysicalDevices(instance, byref(count), found))
        for physical in map(c_void_p, found[: count.value]):
            identity = _info(_ID_PROPERTIES, size=64)
            self._vk.vkGetPhysicalDeviceProperties2(physical, _info(_PROPERTIES, chain=identity, size=1024))
            if identity.raw[16:32] == uuid:
                return physical
        raise SharingError("no Vulkan driver serves OpenGL's device")

    def _open(self, physical: c_void_p) -> None:
        vk, priority, extensions = self._vk, ctypes.c_float(1), (c_char_p * 1)(b"VK_KHR_external_memory_fd")
        queue = _info(_QUEUE, "IIIP", 0, 0, 1, ctypes.addressof(priority))
        request = _info(_DEVICE, "IIPIPIPP", 0, 1, ctypes.addressof(queue), 0, 0, 1, ctypes.addressof(extensions), 0)
        self._device = c_void_p()
        _check("vkCreateDevice", vk.vkCreateDevice(physical, request, None, byref(self._device)))
        vk.vkGetDeviceProcAddr.restype = c_void_p
        prototype = ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, c_void_p, c_void_p)
        self._get_descriptor = prototype(vk.vkGetDeviceProcAddr(self._device, b"vkGetMemoryFdKHR"))

        words = (c_uint32 * 130)()  # a count, then each memory type's flags and heap
        vk.vkGetPhysicalDeviceMemoryProperties(physical, words)
        flags = [words[1 + 2 * index] for index in range(words[0])]
        self._memory_type = min(range(len(flags)), key=lambda i: (not flags[i] & _DEVICE_LOCAL, flags[i]))

    @contextmanager
    def allocation(self, nbytes: int) -> Iterator[int]:
        """Exportable memory. Whatever imports it inside the block keeps it alive afterwards."""
        export, memory = _info(_EXPORT, "I", _OPAQUE_FD), c_uint64()
        request = _info(_ALLOCATE, "QI", nbytes, self._memory_type, chain=export)
        _check("vkAllocateMemory", self._vk.vkAllocateMemory(self._device, request, None, byref(memory)))
        try:
            yield memory.value
        finally:
            self._vk.vkFreeMemory(self._device, memory, None)

    def descriptor(self, memory: int) -> int:
        """A new file descriptor, which the importer takes over."""
        descriptor, request = ctypes.c_int(), _info(_GET_FD, "QI", memory, _OPAQUE_FD)
        _check("vkGetMemoryFdKHR", self._get_descriptor(self._device, request, byref(descriptor)))
        return descriptor.value


exporter = functools.cache(Exporter)
