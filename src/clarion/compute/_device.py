"""Finding devices and choosing one."""

import os
import re
from typing import TypeAlias

import pyopencl as cl

from clarion.compute import _quirks
from clarion.compute._driver import Resource, check_process
from clarion.errors import ArgumentError, DeviceError

_KINDS = {"gpu": cl.device_type.GPU, "accelerator": cl.device_type.ACCELERATOR, "cpu": cl.device_type.CPU}
_KIND_ORDER = (*_KINDS, "custom")


class Device(Resource):
    """A GPU, CPU or other processor that runs OpenCL. Sizes are in bytes."""

    def __init__(self, raw: cl.Device) -> None:
        self._raw = raw
        self.name: str = raw.name.strip()
        self.vendor: str = raw.vendor.strip()
        self.kind: str = next((kind for kind, bit in _KINDS.items() if raw.type & bit), "custom")
        self.platform: str = raw.platform.name.strip()
        self.version: str = raw.version.strip()
        self.driver: str = raw.driver_version.strip()
        self.extensions: frozenset[str] = frozenset(raw.extensions.split())
        self.memory: int = raw.global_mem_size
        self.max_allocation: int = raw.max_mem_alloc_size
        self.local_memory: int = raw.local_mem_size
        self.compute_units: int = raw.max_compute_units
        self.max_group: int = raw.max_work_group_size
        self.max_group_shape: tuple[int, ...] = tuple(raw.max_work_item_sizes)
        self.native_float_width: int = raw.native_vector_width_float

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._raw == other._raw

    def __hash__(self) -> int:
        return hash(self._raw)

    def __repr__(self) -> str:
        return f"<Device {self.name!r}, {self.kind}>"


Selector: TypeAlias = Device | str | int | None


def devices() -> list[Device]:
    """Every usable device, once each, the best first. The list is empty where there is no driver."""
    return _without_duplicates([device for device in _installed() if not _quirks.why_unusable(device._raw)])


def choose(selector: Selector) -> Device:
    """The best device of a kind, with some words in its description, or at an index in `devices()`."""
    if isinstance(selector, Device):
        return selector
    if not isinstance(selector, str | int | None):
        raise ArgumentError(f'a device is a Device, an index, or text such as "gpu" or "nvidia", not {selector!r}')
    origin = "CLARION_DEVICE=" if selector is None else ""
    text = (os.environ.get("CLARION_DEVICE", "") if selector is None else str(selector)).strip()
    listed = devices()
    if text.isdecimal() and int(text) < len(listed):
        return listed[int(text)]
    # A duplicate is still reached by its driver's version. A lone digit is an index, never part of a name.
    matches = [] if re.fullmatch(r"-?\d", text) else [each for each in _installed() if _matches(each, text.lower())]
    for device in matches:
        if not _quirks.why_unusable(device._raw):
            return device
    if matches:
        raise DeviceError(f"cannot use {matches[0].name}: {_quirks.why_unusable(matches[0]._raw)}")
    if not listed:
        raise DeviceError(f"no OpenCL device was found: {_quirks.install_advice()}")
    choices = "; ".join(f"{index}: {device.name} ({device.kind})" for index, device in enumerate(listed))
    raise DeviceError(f"no OpenCL device matches {origin}{text!r}. The devices are {choices}")


def _matches(device: Device, text: str) -> bool:
    if text in _KIND_ORDER:
        return device.kind == text
    description = f"{device.name} {device.vendor} {device.platform} {device.version} {device.driver}".lower()
    return all(word in description for word in text.split())


def _installed() -> list[Device]:
    check_process()
    found: list[Device] = []
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # how the loader says that there are none
        return []
    for platform in platforms:
        try:
            found += map(Device, platform.get_devices())
        except cl.Error:  # a driver that outlived its hardware
            continue
    return sorted(found, key=_merit, reverse=True)


def _merit(device: Device) -> tuple[int, bool, int, list[int]]:
    """GPUs first, those with memory of their own before integrated ones, then the larger, then the newer driver."""
    discrete = device.kind == "gpu" and not device._raw.host_unified_memory
    version = [int(number) for number in re.findall(r"\d+", device.driver)[:2]]
    return -_KIND_ORDER.index(device.kind), discrete, device.compute_units, version


def _without_duplicates(ranked: list[Device]) -> list[Device]:
    """Keep each piece of hardware on its best platform only. Twin cards on one platform both stay."""
    homes: dict[str, cl.Platform] = {}
    return [
        device
        for device in dict.fromkeys(ranked)
        if homes.setdefault(_quirks.hardware_identity(device._raw), device._raw.platform) == device._raw.platform
    ]
