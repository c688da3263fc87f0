"""The `mapped` route: an OpenCL buffer over a persistent mapping of a GL buffer."""

from __future__ import annotations

import ctypes

import numpy as np

from clarion.compute import Buffer, Context, Device, interop
from clarion.gl._api import COPY_WRITE_BUFFER, Api
from clarion.gl._routes.route import Link, Route
from clarion.types import uchar

_READ, _WRITE, _PERSISTENT, _COHERENT, _DYNAMIC, _IN_HOST_MEMORY = 0x1, 0x2, 0x40, 0x80, 0x100, 0x200
_MAPPING = _READ | _WRITE | _PERSISTENT | _COHERENT


class MappedRoute(Route):
    name = "mapped"

    @staticmethod
    def why_unavailable(device: Device, api: Api) -> str | None:
        if not interop.shares_host_memory(device):
            return f"{device.name} has memory of its own, so it would copy"
        return None if api.storage_extension in api.extensions else f"{api.renderer} has no {api.storage_extension}"

    def allocate(self, nbytes: int) -> Link:
        api, name = self.api, self.owned.create("Buffers")
        with api.checked(f"map {nbytes:,} bytes"), api.bound(COPY_WRITE_BUFFER, name):
            api.BufferStorage(COPY_WRITE_BUFFER, nbytes, None, _MAPPING | _DYNAMIC | _IN_HOST_MEMORY)
            address = api.MapBufferRange(COPY_WRITE_BUFFER, 0, nbytes, _MAPPING)
        return _MappedLink(self.context, name, address, nbytes)


class _MappedLink(Link):
    """OpenCL maps the buffer while OpenGL has it. That costs nothing, and is right even if the driver keeps a copy."""

    def __init__(self, ctx: Context, name: int, address: int, nbytes: int) -> None:
        host = np.ctypeslib.as_array((ctypes.c_ubyte * nbytes).from_address(address))
        self._context, self.glo, self.memory = ctx, name, interop.over_host_memory(ctx, host)
        host[0] = 0
        Buffer(ctx, (1,), uchar, self.memory).fill(1).wait()
        self.zero_copy = bool(host[0])  # true if the device's write showed here without a map
        self._mapping = interop.map_memory(ctx, self.memory, wait=True)

    def to_device(self, *, contents: bool) -> None:
        interop.unmap(self._context, self._mapping)

    def to_gl(self, *, contents: bool) -> None:
        self._mapping = interop.map_memory(self._context, self.memory, wait=False)

    def close(self) -> None:
        self.to_device(contents=False)
        self._context.finish()
        super().close()
