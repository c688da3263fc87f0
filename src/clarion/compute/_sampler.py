"""How a kernel reads between and beyond an image's pixels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyopencl as cl

from clarion.compute._driver import Resource, driver_call
from clarion.errors import ArgumentError, DeviceError
from clarion.types._convert import describe

if TYPE_CHECKING:
    from clarion.compute._context import Context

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

    def __init__(self, context: Context, filter: str, address: str, normalized: bool) -> None:
        for what, value, choices in (("filter", filter, _FILTERS), ("address", address, _ADDRESSES)):
            if not isinstance(value, str) or value not in choices:
                raise ArgumentError(f"a sampler's {what} is one of {', '.join(choices)}, not {describe(value)}")
        if not isinstance(normalized, bool):
            raise ArgumentError(f"normalized is True or False, not {describe(normalized)}")
        if address.endswith("repeat") and not normalized:
            raise ArgumentError(f'OpenCL defines address="{address}" only with normalized=True')
        self.filter = filter
        self.address = address
        self.normalized = normalized
        self._raw_context = context._raw  # not the Context, which holds its samplers
        self._token = object()
        with driver_call("make a sampler"):
            if not context.device._raw.image_support:
                raise DeviceError(f"{context.device.name} has no images or samplers")
            self._raw = cl.Sampler(context._raw, normalized, _ADDRESSES[address], _FILTERS[filter])

    def __repr__(self) -> str:
        return f"<Sampler {self.filter}, {self.address}, {'normalized' if self.normalized else 'in pixels'}>"
