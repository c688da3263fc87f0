"""Which OpenCL device is the one that OpenGL draws with."""

import re
import sys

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


def passed_over_notice(drawing: Device, best: Device) -> str | None:
    """What to tell the user if the device that OpenGL draws with is clearly weaker than the first of `devices()`."""
    is_larger = best.vendor == drawing.vendor and best.compute_units >= 2 * drawing.compute_units
    if not best._is_discrete or (drawing._is_discrete and not is_larger):
        return None
    return (
        f"OpenGL draws with {drawing.name}, so that is used instead of the faster {best.name}. To use the faster one, "
        f"{_how_to_draw_with(best)}; or set CLARION_DEVICE=0, which copies each picture between the two"
    )


def _how_to_draw_with(device: Device) -> str:
    if sys.platform == "win32":
        program = getattr(sys, "_base_executable", sys.executable)  # a virtual environment's python.exe only starts it
        return f'give {program} "High performance" in Settings > System > Display > Graphics'
    if sys.platform == "darwin":
        return 'turn off "Automatic graphics switching" in the Battery settings'
    if "nvidia" in device.vendor.lower():
        return "set __NV_PRIME_RENDER_OFFLOAD=1 and __GLX_VENDOR_LIBRARY_NAME=nvidia"
    return "set DRI_PRIME=1"
