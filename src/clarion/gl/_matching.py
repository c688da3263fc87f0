"""Which OpenCL device is the one that OpenGL draws with."""

import re

from clarion.compute import Device, _native
from clarion.gl._api import Api

_MAKERS = {
    "nvidia": "nvidia|geforce",
    "amd": r"\bamd\b|\bati\b|radeon|advanced micro",
    "intel": "intel",
    "apple": "apple",
}


def likeness(device: Device, api: Api) -> int:
    """2 if the device is surely OpenGL's, 1 if it is from the same maker and may be, 0 if it is not."""
    if device.kind != "gpu":
        return 0
    ours, theirs = _native.device_uuid(device), api.device_uuid()
    if ours and ours == theirs:
        return 2
    described = f"{api.vendor} {api.renderer}".lower()
    if ours and theirs and "nvidia" in described:  # other makers' APIs do not agree on a UUID
        return 0
    if device.name.lower() in described:
        return 2
    own = f"{device.vendor} {device.name}".lower()
    return int(any(re.search(maker, described) and re.search(maker, own) for maker in _MAKERS.values()))


def mismatch(device: Device, api: Api) -> str | None:
    return None if likeness(device, api) else f"OpenGL draws with {api.renderer}, not with {device.name}"
