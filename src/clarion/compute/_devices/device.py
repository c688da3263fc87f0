"""Finding devices and choosing one."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pyopencl as cl

from clarion.compute._devices import library_caches, loader, quirks
from clarion.compute._devices.limits import read_limits
from clarion.compute._driver import check_process, driver_call
from clarion.compute._options import as_flag
from clarion.compute._resource import Resource
from clarion.errors import ArgumentError, DeviceError

_KINDS = {"gpu": cl.device_type.GPU, "accelerator": cl.device_type.ACCELERATOR, "cpu": cl.device_type.CPU}
_KIND_ORDER = (*_KINDS, "custom")
_DOMAINS = {
    "numa": cl.device_affinity_domain.NUMA,
    "l4": cl.device_affinity_domain.L4_CACHE,
    "l3": cl.device_affinity_domain.L3_CACHE,
    "l2": cl.device_affinity_domain.L2_CACHE,
    "l1": cl.device_affinity_domain.L1_CACHE,
}


class Device(Resource):
    """A GPU, CPU or other processor that runs OpenCL. Sizes are in bytes.

    Each entry of `limits` is an attribute too, as in `device.image2d_max_width`.
    """

    def __init__(self, raw: cl.Device, parent: "Device | None" = None) -> None:
        self._raw = raw
        self.parent = parent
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

    @cached_property
    def limits(self) -> dict[str, Any]:
        """Every limit and property that the driver reports, as data for JSON, by OpenCL's names in lower case."""
        with driver_call(f"query {self.name}"):
            return read_limits(self._raw)

    @property
    def opencl_version(self) -> tuple[int, int]:
        """Such as (3, 0)."""
        found = re.search(r"(\d+)\.(\d+)", self.version)
        return (int(found[1]), int(found[2])) if found else (1, 0)

    @property
    def gl_sharing(self) -> bool:
        """Whether the driver offers OpenCL's own sharing with OpenGL. `clarion.gl` has other routes for the rest."""
        return quirks.may_share_with_gl(self._raw)

    @property
    def _is_discrete(self) -> bool:
        """Whether it is a GPU with memory of its own."""
        return self.kind == "gpu" and not self._raw.host_unified_memory

    @cached_property
    def prefers_long_loops(self) -> bool:
        """Whether it is quickest with a few work-items that each loop over many elements, as a CPU is.

        It is False for a GPU, and for a driver that emulates one on the CPU.
        """
        return self.kind == "cpu" and not quirks.emulates_a_gpu(self._raw)

    @property
    def _takes_cpu_tilings(self) -> bool:
        return self.prefers_long_loops

    @cached_property
    def _tick(self) -> tuple[int, int]:
        """The nanoseconds in one unit of its profiling times, as a numerator and a denominator."""
        return quirks.profiling_tick(self._raw)

    def split(self, units: int | Sequence[int] | str) -> "list[Device]":
        """Sub-devices: as many as fit of `units` compute units, one for each of a list, or by "numa", "l1" to "l4"."""
        how = cl.device_partition_property
        request: list[Any]
        if isinstance(units, str) and units in _DOMAINS:
            request = [how.BY_AFFINITY_DOMAIN, _DOMAINS[units]]
        else:
            counts: list[Any] = list(units) if isinstance(units, list | tuple) else [units]
            if not counts or not all(
                isinstance(n, Integral) and not isinstance(n, bool) and int(n) > 0 for n in counts
            ):
                raise ArgumentError(f"split takes compute units, a list of them, or {list(_DOMAINS)}, not {units!r}")
            if sum(counts) > self.compute_units:
                raise ArgumentError(f"cannot take {sum(counts)} compute units of {self.name}'s {self.compute_units}")
            counts = list(map(int, counts))
            request = [how.BY_COUNTS, *counts, 0] if isinstance(units, list | tuple) else [how.EQUALLY, *counts]
        with driver_call(f"split {self.name}"):
            if request[0] not in self._raw.partition_properties:  # type: ignore[operator]
                ways = ", ".join(self.limits.get("partition_properties", ())) or "none"
                raise DeviceError(f"{self.name} cannot be split by {units!r}; its driver's ways to split are: {ways}")
            return [Device(raw, self) for raw in self._raw.create_sub_devices(request)]

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name != "limits" and name in self.limits:
            return self.limits[name]
        raise AttributeError(f"this Device has no attribute {name!r}: see its `limits`")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.limits})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._raw == other._raw

    def __hash__(self) -> int:
        return hash(self._raw)

    def __repr__(self) -> str:
        part = f", {self.compute_units} of {self.parent.compute_units} units" if self.parent else ""
        return f"<Device {self.name!r}, {self.kind}{part}>"


Selector: TypeAlias = Device | str | int | Callable[[Device], float | bool | None] | None


def devices(
    kind: str | None = None,
    *,
    version: str | None = None,
    extensions: str | Iterable[str] = (),
    gl_sharing: bool | None = None,
    where: Callable[[Device], object] | None = None,
) -> list[Device]:
    """Every usable device that passes the filters, once each, the best first. `version` is a least, such as "1.2"."""
    if kind is not None and kind not in _KIND_ORDER:
        raise ArgumentError(f"a device's kind is one of {', '.join(_KIND_ORDER)}, not {kind!r}")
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
    # Duplicates go last, as only one of a device's drivers may pass.
    return _without_duplicates([
        device
        for device in _installed()
        if not quirks.why_unusable(device._raw)
        and kind in (None, device.kind)
        and device.opencl_version >= tuple(map(int, (version or "0").split(".")))
        and device.extensions.issuperset(needed)
        and gl_sharing in (None, device.gl_sharing)
        and (where is None or where(device))
    ])  # fmt: skip


def choose(selector: Selector) -> Device:
    """The best device of a kind, with some words in its description, or at an index in `devices()`."""
    if isinstance(selector, Device):
        return selector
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
    # A duplicate is still reached by its driver's version. A lone digit is an index, never part of a name.
    matches = [] if re.fullmatch(r"-?\d", text) else [each for each in _installed() if _matches(each, text.lower())]
    for device in matches:
        if not quirks.why_unusable(device._raw):
            return device
    if matches:
        raise DeviceError(f"cannot use {matches[0].name}: {quirks.why_unusable(matches[0]._raw)}")
    raise _none_matches(f"{origin}{text!r}", listed)


def named_by(selector: str | None, listed: list[Device]) -> list[Device]:
    """All of `listed`, as `devices()` gives it, that suit a selector, where `choose` gives only the best."""
    text = _as_text(selector)
    if text.isdecimal() and int(text) < len(listed):
        return [listed[int(text)]]
    return [each for each in listed if _matches(each, text.lower())]


def _as_text(selector: str | int | None) -> str:
    return (os.environ.get("CLARION_DEVICE", "") if selector is None else str(selector)).strip()


def _best_scored(score: Callable[[Device], Any]) -> Device:
    """None and False rule a device out. Of equals, the one that is listed first wins."""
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
    if text in _KIND_ORDER:
        return device.kind == text
    description = f"{device.name} {device.vendor} {device.platform} {device.version} {device.driver}".lower()
    return all(word in description for word in text.split())


def _installed() -> list[Device]:
    return sorted((device for _, offered in _offers() for device in offered), key=_merit, reverse=True)


def _offers() -> list[tuple[cl.Platform, list[Device]]]:
    check_process()
    offers = []
    with library_caches.usable_folders():
        for platform in loader.platforms():
            try:
                offers.append((platform, list(map(Device, platform.get_devices()))))
            except cl.Error:  # a driver that outlived its hardware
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
    """GPUs first, those with memory of their own before integrated ones, then the larger, then the newer driver.

    A graphics driver that runs in software comes last, whatever it claims to be.
    """
    version = [int(number) for number in re.findall(r"\d+", device.driver)[:2]]
    is_hardware = not quirks.emulates_a_gpu(device._raw)
    return is_hardware, -_KIND_ORDER.index(device.kind), device._is_discrete, device.compute_units, version


def _without_duplicates(ranked: list[Device]) -> list[Device]:
    """Keep each piece of hardware on its best platform only. Twin cards on one platform both stay."""
    homes: dict[str, cl.Platform] = {}
    return [
        device
        for device in dict.fromkeys(ranked)
        if homes.setdefault(quirks.hardware_identity(device._raw), device._raw.platform) == device._raw.platform
    ]
