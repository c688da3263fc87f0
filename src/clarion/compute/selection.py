"""Lists the installed devices, best first, and chooses among them."""

import os
import re
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pyopencl as cl

from clarion.compute._debug import mode
from clarion.compute._devices import library_caches, loader, oclgrind, quirks
from clarion.compute._devices.device import KIND_ORDER, Device
from clarion.compute._driver import check_process
from clarion.compute.checks import as_flag
from clarion.errors import ArgumentError, DeviceError

__all__ = ["Selector", "choose", "devices", "missing_devices", "named_by"]

Selector: TypeAlias = Device | str | int | Callable[[Device], float | bool | None] | None


def devices(
    kind: str | None = None,
    *,
    version: str | None = None,
    extensions: str | Iterable[str] = (),
    gl_sharing: bool | None = None,
    where: Callable[[Device], object] | None = None,
) -> list[Device]:
    """List the usable devices, best first.

    Discrete GPUs come first, then integrated GPUs, then CPUs, and within each those with more compute units. A graphics
    driver that runs in software comes last. A device that two drivers offer is listed once.

    - `kind` is "gpu", "cpu", "accelerator" or "custom".
    - `version` is the lowest OpenCL version to accept, such as "1.2".
    - `extensions` names extensions that a device must have.
    - `gl_sharing=True` keeps drivers that have OpenCL's own sharing with OpenGL.
    - `where` is a function that returns true for the devices to keep.
    """
    if kind is not None and kind not in KIND_ORDER:
        raise ArgumentError(f"a device's kind is one of {', '.join(KIND_ORDER)}, not {kind!r}")
    if version is not None and not (isinstance(version, str) and re.fullmatch(r"\d{1,3}(\.\d{1,3})?", version)):
        raise ArgumentError(f'version is text such as "1.2", not {version!r}')
    names = extensions.split() if isinstance(extensions, str) else extensions
    needed: list[Any] = list(names) if isinstance(names, Iterable) else [names]
    if not all(isinstance(name, str) for name in needed):
        raise ArgumentError(f'extensions are names such as "cl_khr_fp64", not {extensions!r}')
    if gl_sharing is not None:
        as_flag(gl_sharing, "gl_sharing")
    if where is not None and not callable(where):
        raise ArgumentError(f"where is a function of a Device, not {where!r}")
    # Duplicates are removed after filtering, as only one of a device's drivers may pass the filters.
    return _without_duplicates([
        device
        for device in _installed()
        if not quirks.why_unusable(device._raw)
        and (kind in (None, device.kind) or mode.simulates(device._raw))
        and device.opencl_version >= tuple(map(int, (version or "0").split(".")))
        and device.extensions.issuperset(needed)
        and gl_sharing in (None, device.gl_sharing)
        and (where is None or where(device))
    ])  # fmt: skip


def choose(selector: Selector) -> Device:
    """The best device of a kind, with some words in its description, or at an index in `devices()`."""
    if isinstance(selector, Device):
        return selector
    if mode.method() == "oclgrind":  # it stands in for whichever device the program asks for
        return _installed()[0]
    if callable(selector):
        return _best_scored(selector)
    if not isinstance(selector, str | int | None):
        raise ArgumentError(
            f'a device is a Device, an index, text such as "gpu" or "nvidia", or a function, not {selector!r}'
        )
    origin = "CLARION_DEVICE=" if selector is None else ""
    text, listed = _as_text(selector), devices()
    if text.isdecimal() and int(text) < len(listed):
        return listed[int(text)]
    # A duplicate that `devices()` hides can still be chosen by its driver's version. A lone digit is an index, never
    # part of a name.
    matches = [] if re.fullmatch(r"-?\d", text) else [each for each in _installed() if _matches(each, text.lower())]
    for device in matches:
        if not quirks.why_unusable(device._raw):
            return device
    if matches:
        raise DeviceError(f"cannot use {matches[0].name}: {quirks.why_unusable(matches[0]._raw)}")
    raise _none_matches(f"{origin}{text!r}", listed)


def named_by(selector: str | None, listed: list[Device]) -> list[Device]:
    """Every device that a selector matches, where `choose` gives only the best. `listed` comes from `devices()`."""
    text = _as_text(selector)
    if text.isdecimal() and int(text) < len(listed):
        return [listed[int(text)]]
    return [each for each in listed if _matches(each, text.lower())]


def _as_text(selector: str | int | None) -> str:
    return (os.environ.get("CLARION_DEVICE", "") if selector is None else str(selector)).strip()


def _best_scored(score: Callable[[Device], Any]) -> Device:
    """The device with the highest score. None and False rule a device out, and the first listed wins a tie."""
    listed, accepted = devices(), {}
    for device in listed:
        value = score(device)
        if not isinstance(value, Real | np.bool_ | None):
            raise ArgumentError(f"a function that chooses a device gives a number, True, False or None, not {value!r}")
        if value is not None and (value or not isinstance(value, bool | np.bool_)):
            accepted[device] = float(value)
    if not accepted:
        raise _none_matches("the function", listed)
    return max(accepted, key=accepted.__getitem__)


def _none_matches(wish: str, listed: list[Device]) -> DeviceError:
    reasons = missing_devices()
    if not listed:
        return DeviceError(f"no OpenCL device was found: {'; or '.join([*reasons, quirks.install_advice()])}")
    choices = "; ".join(f"{index}: {device.name} ({device.kind})" for index, device in enumerate(listed))
    return DeviceError(". ".join([f"no OpenCL device matches {wish}", f"The devices are {choices}", *reasons]))


def _matches(device: Device, text: str) -> bool:
    if text in KIND_ORDER:
        return device.kind == text
    description = f"{device.name} {device.vendor} {device.platform} {device.version} {device.driver}".lower()
    return all(word in description for word in text.split())


def _installed() -> list[Device]:
    return sorted((device for _, offered in _offers() for device in offered), key=_merit, reverse=True)


def _offers() -> list[tuple[cl.Platform, list[Device]]]:
    check_process()
    offers = []
    simulator = oclgrind.platform() if mode.method() == "oclgrind" else None
    with library_caches.usable_folders():
        for platform in [simulator] if simulator else loader.platforms():
            try:
                offers.append((platform, list(map(Device, platform.get_devices()))))
            except cl.Error:  # the driver is installed, but its hardware is gone
                offers.append((platform, []))
    return offers


def missing_devices() -> list[str]:
    """What an installed driver needs before it offers a device, or before one of its devices can be used."""
    reasons = []
    for platform, offered in _offers():
        if not offered and (reason := quirks.why_no_devices(platform)):
            reasons.append(reason)
        for device in offered:
            if reason := quirks.why_unusable(device._raw):
                reasons.append(f"{device.name} cannot be used: {reason}")
    return list(dict.fromkeys(reasons))


def _merit(device: Device) -> tuple[bool, int, bool, int, list[int]]:
    """The sort key: GPUs first, discrete before integrated, then more compute units, then the newer driver.

    A graphics driver that runs in software comes last, whatever it claims to be.
    """
    version = [int(number) for number in re.findall(r"\d+", device.driver)[:2]]
    is_hardware = not quirks.emulates_a_gpu(device._raw)
    return is_hardware, -KIND_ORDER.index(device.kind), device.is_discrete, device.compute_units, version


def _without_duplicates(ranked: list[Device]) -> list[Device]:
    """Keep each piece of hardware on its best platform only. Identical cards on one platform both stay."""
    homes: dict[str, cl.Platform] = {}
    return [
        device
        for device in dict.fromkeys(ranked)
        if homes.setdefault(quirks.hardware_identity(device._raw), device._raw.platform) == device._raw.platform
    ]
