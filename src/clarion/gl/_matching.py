"""Finds the OpenCL device that OpenGL draws with."""

import sys

from clarion.compute import Device, interop
from clarion.gl._api import Api


def match_score(device: Device, api: Api) -> int:
    """2 if the device is surely OpenGL's, 1 if it is from the same maker and may be, 0 if it is not."""
    if device.kind != "gpu":
        return 0
    ours, theirs = interop.device_uuid(device), api.device_uuid()
    if ours and ours == theirs:
        return 2
    described = f"{api.vendor} {api.renderer}".lower()
    if ours and theirs and interop.has_comparable_uuids(described):
        return 0
    if device.name.lower() in described:
        return 2
    return int(bool(interop.gpu_makers(described) & interop.gpu_makers(f"{device.vendor} {device.name}")))


def mismatch(device: Device, api: Api) -> str | None:
    return None if match_score(device, api) else f"OpenGL draws with {api.renderer}, not with {device.name}"


def passed_over_notice(drawing: Device, best: Device) -> str | None:
    """What to tell the user if the device that OpenGL draws with is clearly weaker than the first of `devices()`."""
    is_larger = best.vendor == drawing.vendor and best.compute_units >= 2 * drawing.compute_units
    if not best.is_discrete or (drawing.is_discrete and not is_larger):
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
    return interop.offload_advice(device.vendor)
