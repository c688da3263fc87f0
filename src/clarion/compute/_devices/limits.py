"""Everything that a driver says about a device, as plain data."""

from typing import Any

import pyopencl as cl

_FP = cl.device_fp_config
_BIT_FIELDS: dict[str, Any] = {
    "type": cl.device_type,
    "half_fp_config": _FP,
    "single_fp_config": _FP,
    "double_fp_config": _FP,
    "execution_capabilities": cl.device_exec_capabilities,
    "queue_properties": cl.command_queue_properties,
    "queue_on_host_properties": cl.command_queue_properties,
    "queue_on_device_properties": cl.command_queue_properties,
    "partition_affinity_domain": cl.device_affinity_domain,
    "svm_capabilities": cl.device_svm_capabilities,
    "atomic_memory_capabilities": cl.device_atomic_capabilities,
    "atomic_fence_capabilities": cl.device_atomic_capabilities,
    "device_enqueue_capabilities": cl.device_device_enqueue_capabilities,
}
_CHOICES: dict[str, Any] = {
    "global_mem_cache_type": cl.device_mem_cache_type,
    "local_mem_type": cl.device_local_mem_type,
    "partition_properties": cl.device_partition_property,
}
_YES_OR_NO = ("available", "_support", "endian_little", "host_unified_memory", "_user_sync", "_forward_progress")
# A vendor's queries are put only to a driver that lists their extension.
_VENDOR_EXTENSIONS = {
    "nv": "cl_nv_device_attribute_query",
    "amd": "cl_amd_device_attribute_query",
    "intel": "cl_intel_",
    "qcom": "cl_qcom_",
    "altera": "cl_altera_",
    "ext": "cl_ext_device_fission",
}
_NOT_LIMITS = ("platform", "parent_device", "reference_count", "partition_type")


def read_limits(device: cl.Device) -> dict[str, Any]:
    """By OpenCL's names, in lower case and without CL_DEVICE_. What the driver does not answer is left out."""
    limits = {}
    for name, query in sorted(_constants(cl.device_info).items()):
        if name in _NOT_LIMITS or _VENDOR_EXTENSIONS.get(name.rpartition("_")[2], "") not in device.extensions:
            continue
        try:
            limits[name] = _plain(name, device.get_info(query))
        except cl.Error:  # the query is newer than the driver
            continue
    return limits


def _constants(group: Any) -> dict[str, Any]:
    return {name.lower(): getattr(group, name) for name in dir(group) if name.isupper()}


def _plain(name: str, value: Any) -> Any:
    if name in _BIT_FIELDS:
        value = sum(value) if isinstance(value, list) else value  # PyOpenCL wraps the affinity domains
        return [flag for flag, bit in _constants(_BIT_FIELDS[name]).items() if value & bit and flag != "all"]
    if isinstance(value, list | tuple):
        return [_plain(name, each) for each in value if each or name not in _CHOICES]
    if name in _CHOICES:
        return next((word for word, number in _constants(_CHOICES[name]).items() if number == value), int(value))
    if name in ("extensions", "built_in_kernels"):
        return value.replace(";", " ").split()
    if name == "numeric_version":
        return _version(value)
    if isinstance(value, int):
        return bool(value) if name.endswith(_YES_OR_NO) else int(value)
    if hasattr(value, "version"):
        return f"{value.name} {_version(value.version)}"
    return str(value).strip()


def _version(packed: int) -> str:
    return f"{packed >> 22}.{packed >> 12 & 0x3FF}.{packed & 0xFFF}"
