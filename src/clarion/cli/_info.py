"""`clarion info`: the devices of this machine."""

import json
from typing import Annotated

import typer

import clarion

_FIELDS = (
    "name", "kind", "vendor", "platform", "version", "driver", "compute_units",
    "memory", "max_allocation", "local_memory", "max_group", "native_float_width",
)  # fmt: skip
_HEADINGS = ("#", "Device", "Kind", "Units", "Memory", "Per buffer", "Driver")


def info(as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with sizes in bytes.")] = False) -> None:
    """List the OpenCL devices, the best first. A * marks the one that is used by default."""
    from clarion.compute._device import choose

    devices = clarion.devices()
    default = None
    try:
        default = choose(None)
    finally:  # the list is most needed when CLARION_DEVICE matches nothing
        if as_json:
            _print_json(devices, default)
        elif devices:
            _print_table(devices, default)
            _print_sharing()


def _print_sharing() -> None:
    from clarion.cli._gl_probe import sharing

    found = sharing()
    if found["route"] is None:
        print(f"\nOpenGL is not available: {found['error']}")
        return
    print("\nOpenGL ({renderer}, {system}) shares with {device} by the {route} route.".format(**found))
    for route, reason in found["passed_over"].items():
        print(f"  Not {route}: {reason}")


def _print_json(devices: "list[clarion.Device]", default: "clarion.Device | None") -> None:
    from clarion.cli._gl_probe import sharing

    records = [
        {"index": index, "default": device == default}
        | {field: getattr(device, field) for field in _FIELDS}
        | {"extensions": sorted(device.extensions)}
        for index, device in enumerate(devices)
    ]
    print(json.dumps({"version": clarion.__version__, "devices": records, "opengl": sharing()}, indent=2))


def _print_table(devices: "list[clarion.Device]", default: "clarion.Device | None") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(heading, overflow="fold") for heading in _HEADINGS), box=None)
    for index, device in enumerate(devices):
        table.add_row(
            f"{index}{'*' if device == default else ''}",
            device.name,
            device.kind,
            str(device.compute_units),
            f"{device.memory / 2**30:.1f} GiB",
            f"{device.max_allocation / 2**30:.1f} GiB",
            device.driver,
        )
    Console(markup=False, emoji=False).print(table)
