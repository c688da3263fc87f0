"""The `copy` route: transfers through pinned host memory. It always works."""

from __future__ import annotations

from clarion.compute import Context
from clarion.compute.memory_state import raw_memory
from clarion.gl._api import COPY_WRITE_BUFFER, Api
from clarion.gl._objects import BufferObject, GlObject, new_buffer
from clarion.gl._routes.route import Link, Route

_IMMUTABLE = 0x821F


class CopyRoute(Route):
    name = "copy"

    def allocate(self, nbytes: int) -> Link:
        return _CopyLink(self.context, self.api, new_buffer(self.owned, nbytes), nbytes)

    def link(self, target: GlObject) -> Link | None:
        if not isinstance(target, BufferObject):
            return None
        if self.api.storage_extension in self.api.extensions and target.parameter(_IMMUTABLE):
            return None  # Immutable storage may refuse transfers from the host.
        return _CopyLink(self.context, self.api, target.name, target.nbytes)


class _CopyLink(Link):
    zero_copy = False

    def __init__(self, ctx: Context, api: Api, name: int, nbytes: int) -> None:
        self._api, self.glo = api, name
        self._device, self._host = ctx.empty(nbytes, "u1"), ctx.pinned_array(nbytes, "u1")
        self.memory = raw_memory(self._device)

    def to_device(self, *, contents: bool) -> None:
        if contents:
            self._api.read_buffer(self.glo, self._host.nbytes, self._host.ctypes.data)
            self._device.write_async(self._host)

    def to_gl(self, *, contents: bool) -> None:
        if contents:
            self._device.read_async(self._host)

    def complete_to_gl(self) -> None:
        self._api.Finish()  # without this, NVIDIA's EGL fills an RGB16UI texture from the buffer's old contents
        with self._api.bound(COPY_WRITE_BUFFER, self.glo):
            self._api.BufferSubData(COPY_WRITE_BUFFER, 0, self._host.nbytes, self._host.ctypes.data)

    def close(self) -> None:
        self._device.release()
        del self.memory, self._host
