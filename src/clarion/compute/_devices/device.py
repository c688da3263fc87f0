"""One device, and what its driver reports of it."""

import re
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import pyopencl as cl

from clarion.compute._devices import quirks
from clarion.compute._devices.limits import read_limits
from clarion.compute._driver import driver_call
from clarion.compute._resource import Resource
from clarion.errors import ArgumentError, DeviceError

_KINDS = {"gpu": cl.device_type.GPU, "accelerator": cl.device_type.ACCELERATOR, "cpu": cl.device_type.CPU}
KIND_ORDER = (*_KINDS, "custom")
_DOMAINS = {
    "numa": cl.device_affinity_domain.NUMA,
    "l4": cl.device_affinity_domain.L4_CACHE,
    "l3": cl.device_affinity_domain.L3_CACHE,
    "l2": cl.device_affinity_domain.L2_CACHE,
    "l1": cl.device_affinity_domain.L1_CACHE,
}


class Device(Resource):
    """A GPU, CPU or other processor that runs OpenCL.

    `name`, `vendor`, `kind`, `platform`, `version`, `driver` and `extensions` describe it. Its main limits are
    `compute_units`, `max_group`, `max_group_shape`, `native_float_width` and, in bytes, `memory`, `max_allocation` and
    `local_memory`. Each entry of `limits` is an attribute too, as in `device.image2d_max_width`.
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
        """Every limit and property that the driver reports, as data for JSON, by OpenCL's names in lower case.

        The keys have no `CL_DEVICE_` prefix, and flags are lists of words.
        """
        with driver_call(f"query {self.name}"):
            return read_limits(self._raw)

    @property
    def opencl_version(self) -> tuple[int, int]:
        """The OpenCL version as a tuple, such as (3, 0)."""
        found = re.search(r"(\d+)\.(\d+)", self.version)
        return (int(found[1]), int(found[2])) if found else (1, 0)

    @property
    def gl_sharing(self) -> bool:
        """Whether the driver offers OpenCL's own sharing with OpenGL. `clarion.gl` has other routes for the rest."""
        return quirks.may_share_with_gl(self._raw)

    @property
    def is_discrete(self) -> bool:
        """Whether it is a GPU with memory of its own, unlike an integrated one."""
        return self.kind == "gpu" and not self._raw.host_unified_memory

    @cached_property
    def prefers_long_loops(self) -> bool:
        """Whether it is quickest with a few work-items that each loop over many elements, as a CPU is.

        It is False for a GPU, and for a driver that emulates one on the CPU.
        """
        return self.kind == "cpu" and not quirks.emulates_a_gpu(self._raw)

    @cached_property
    def _tick(self) -> tuple[int, int]:
        """The nanoseconds in one unit of its profiling times, as a numerator and a denominator."""
        return quirks.profiling_tick(self._raw)

    def split(self, units: int | Sequence[int] | str) -> "list[Device]":
        """Split into sub-devices.

        `units` is the compute units of each, a list with a count for each, or what their cores share: "numa", or a
        cache from "l1" to "l4".

        Each sub-device has this device as its `parent`. Most GPUs cannot be split, which raises `DeviceError`.
        """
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
