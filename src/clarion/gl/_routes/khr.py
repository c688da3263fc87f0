"""The `khr` route: the drivers' own sharing, by cl_khr_gl_sharing or cl_APPLE_gl_sharing."""

from __future__ import annotations

from clarion.compute import Device, interop
from clarion.errors import DeviceError
from clarion.gl._api import Api
from clarion.gl._matching import mismatch
from clarion.gl._objects import BufferObject, GlObject, TextureObject, new_buffer
from clarion.gl._routes.route import DriverLink, Link, Route


class KhrRoute(Route):
    name = "khr"

    @staticmethod
    def why_unavailable(device: Device, api: Api) -> str | None:
        if not device.gl_sharing:
            return f"{device.name} has no cl_khr_gl_sharing to share with {api.renderer}"
        return None if interop.uses_share_groups(device.extensions) else mismatch(device, api)

    def allocate(self, nbytes: int) -> Link:
        name = new_buffer(self.owned, nbytes)
        self.api.Finish()
        return self._linked(name, interop.from_gl_buffer(self.context, name))

    def link(self, target: GlObject) -> Link | None:
        self.api.Finish()
        try:
            if isinstance(target, BufferObject):
                memory = interop.from_gl_buffer(self.context, target.name)
            elif isinstance(target, TextureObject):
                memory = interop.from_gl_texture(self.context, target.target, target.level, target.name)
            else:
                memory = interop.from_gl_renderbuffer(self.context, target.name)
        except DeviceError:  # such as a format or a mip level that the driver does not share
            return None
        return self._linked(target.name, memory)

    def _linked(self, name: int, memory: interop.RawMemory) -> Link:
        return DriverLink(self.context, name, memory, "clEnqueue{}GLObjects")
