"""Gathers what `clarion info` reports, as data and as titled tables of text."""

from typing import Any, TypeAlias

import clarion

Report: TypeAlias = dict[str, Any]
Sections: TypeAlias = dict[str, dict[str, str]]

_FIELDS = (
    "name", "kind", "vendor", "platform", "version", "driver", "compute_units",
    "memory", "max_allocation", "local_memory", "max_group", "native_float_width",
)  # fmt: skip
_IMAGE_KINDS = ("1d", "2d", "3d", "1d_array", "2d_array")
_BYTE_COUNTS = ("mem_size", "alloc_size", "cache_size", "constant_buffer_size", "printf_buffer_size", "parameter_size")
_TOPICS = {  # a limit goes under the first topic with a word that is in its name
    "Images": ("image", "sampler"),
    "Arithmetic": ("fp_config", "vector_width"),
    "Memory": ("mem", "constant", "svm", "align", "variable", "pipe", "address", "endian"),
    "Execution": ("work_", "queue", "compute_units", "clock", "partition", "sub_", "profiling", "parameter", "warp"),
    "Extensions": ("extensions", "features"),
}


def gather(devices: "list[clarion.Device]", default: "clarion.Device | None") -> Report:
    from clarion.cli._gl_probe import sharing
    from clarion.compute.selection import missing_devices

    records = [
        {"index": index, "default": device == default}
        | {field: getattr(device, field) for field in _FIELDS}
        | {"extensions": sorted(device.extensions), "limits": device.limits}
        | _image_formats(device)
        for index, device in enumerate(devices)
    ]
    return {"version": clarion.__version__, "devices": records, "missing": missing_devices(), "opengl": sharing()}


def _image_formats(device: "clarion.Device") -> dict[str, Any]:
    try:
        ctx = clarion.Context(device)
        return {"image_formats": {kind: ctx.image_formats(kind) for kind in _IMAGE_KINDS}}
    except clarion.DeviceError as error:  # a busy or broken device must not hide the others
        return {"image_formats": {}, "error": str(error)}


def title(record: dict[str, Any]) -> str:
    return f"{record['index']}: {record['name']} ({record['kind']}{', the default' * record['default']})"


def sections(record: dict[str, Any]) -> Sections:
    """One device's limits by topic, then its image formats."""
    found: Sections = {"Device": {key: record[key] for key in ("platform", "error") if key in record}}
    found |= {topic: {} for topic in _TOPICS}
    for name, value in record["limits"].items():
        topic = next((topic for topic, words in _TOPICS.items() if any(word in name for word in words)), "Device")
        found[topic][name] = _text(name, value)
    kinds_with: dict[str, list[str]] = {}
    for kind, formats in record["image_formats"].items():
        kinds_with.setdefault(_text(kind, formats), []).append(kind)
    found["Image formats"] = {", ".join(kinds): formats for formats, kinds in kinds_with.items()}
    return {topic: rows for topic, rows in found.items() if rows}


def sharing_lines(found: dict[str, Any]) -> list[str]:
    if found["route"] is None:
        return [f"OpenGL is not available: {found['error']}"]
    summary = "OpenGL ({renderer}, {system}) shares with {device} by the {route} route.".format(**found)
    reasons = [f"  Not {route}: {reason}" for route, reason in found["passed_over"].items()]
    return [summary, *reasons, *(f"{notice}." for notice in found["notices"])]


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    if isinstance(value, int) and name.endswith(_BYTE_COUNTS) and value >= 1024:
        power = min((value.bit_length() - 1) // 10, 4)
        return f"{value} ({value / 1024**power:.4g} {'KMGT'[power - 1]}iB)"
    return str(value) or "none"
