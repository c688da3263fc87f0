"""The `external` route: Vulkan allocates memory, and both OpenGL and OpenCL import it."""

from __future__ import annotations

import os

from clarion.compute import Device, interop
from clarion.errors import DeviceError
from clarion.gl._api import COPY_WRITE_BUFFER, Api
from clarion.gl._matching import mismatch
from clarion.gl._routes import vulkan
from clarion.gl._routes.route import DriverLink, Link, Route

_OPAQUE_FD = 0x9586


class ExternalRoute(Route):
    name = "external"

    @staticmethod
    def why_unavailable(device: Device, api: Api) -> str | None:
        if "cl_khr_external_memory_opaque_fd" not in device.extensions:
            return f"{device.name} has no cl_khr_external_memory_opaque_fd to share with {api.renderer}"
        if "GL_EXT_memory_object_fd" not in api.extensions:
            return mismatch(device, api) or f"{api.renderer} has no GL_EXT_memory_object_fd"
        return mismatch(device, api)

    def allocate(self, nbytes: int) -> Link:
        api, page = self.api, interop.EXTERNAL_MEMORY_PAGE
        padded = -(-nbytes // page) * page
        exporter = vulkan.exporter(api.device_uuid() or b"")
        with exporter.allocation(padded) as exported:
            imported, name = self.owned.create("MemoryObjectsEXT"), self.owned.create("Buffers")
            with api.checked(f"import {padded:,} bytes"), api.bound(COPY_WRITE_BUFFER, name):
                api.ImportMemoryFdEXT(imported, padded, _OPAQUE_FD, exporter.descriptor(exported))
                api.BufferStorageMemEXT(COPY_WRITE_BUFFER, nbytes, imported, 0)
            descriptor = exporter.descriptor(exported)
            try:
                memory = interop.from_descriptor(self.context, descriptor, padded)
            except DeviceError:
                os.close(descriptor)
                raise
        return DriverLink(self.context, name, memory, "clEnqueue{}ExternalMemObjectsKHR")
