"""How a kernel reads between and beyond an image's pixels."""

from __future__ import annotations

import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._driver import driver_call
from clarion.compute._resource import Resource
from clarion.compute.checks import as_flag, choice
from clarion.errors import ArgumentError, DeviceError

_FILTERS = {"nearest": cl.filter_mode.NEAREST, "linear": cl.filter_mode.LINEAR}
_ADDRESSES = {
    "clamp_to_edge": cl.addressing_mode.CLAMP_TO_EDGE,
    "clamp": cl.addressing_mode.CLAMP,
    "repeat": cl.addressing_mode.REPEAT,
    "mirrored_repeat": cl.addressing_mode.MIRRORED_REPEAT,
    "none": cl.addressing_mode.NONE,
}


class Sampler(Resource):
    """An argument for a `sampler_t`, made by `Context.sampler`."""

    def __init__(self, context: ContextBase, filter: str, address: str, normalized: bool) -> None:
        self.filter = choice("a sampler's filter", filter, _FILTERS)
        self.address = choice("a sampler's address", address, _ADDRESSES)
        self.normalized = as_flag(normalized, "normalized")
        if address.endswith("repeat") and not normalized:
            raise ArgumentError(f'OpenCL defines address="{address}" only with normalized=True')
        self._raw_context = context._raw  # not the Context, which holds its samplers
        self._token = object()
        with driver_call("make a sampler"):
            if not context.device._raw.image_support:
                raise DeviceError(f"{context.device.name} has no images or samplers")
            self._raw = cl.Sampler(context._raw, normalized, _ADDRESSES[address], _FILTERS[filter])

    def __repr__(self) -> str:
        return f"<Sampler {self.filter}, {self.address}, {'normalized' if self.normalized else 'in pixels'}>"
