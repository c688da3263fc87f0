"""`clarion bench`: how fast a device moves data, computes and starts kernels."""

import json
from typing import Annotated

import typer

import clarion

_ROWS = {  # the label, the unit shown, and its size
    "upload_pageable": ("Host to device, pageable", "GB/s", 1e9),
    "download_pageable": ("Device to host, pageable", "GB/s", 1e9),
    "upload_pinned": ("Host to device, pinned", "GB/s", 1e9),
    "download_pinned": ("Device to host, pinned", "GB/s", 1e9),
    "device_bandwidth": ("Device memory, read + write", "GB/s", 1e9),
    "float32_rate": ("Arithmetic, float32", "GFLOP/s", 1e9),
    "launch": ("Launch, one of many", "us", 1e-6),
    "launch_and_wait": ("Launch and wait", "us", 1e-6),
}


def bench(
    device: Annotated[str | None, typer.Option(help="cpu, gpu, or part of a name from `clarion info`.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in bytes, operations and seconds.")] = False,
) -> None:
    """Measure a device's transfers, memory, arithmetic and launches, and check the results. It takes a few seconds."""
    from clarion.cli._measures import buffer_bytes, measure

    ctx = clarion.Context(device)
    nbytes = buffer_bytes(ctx.device)
    if as_json:
        report = {"version": clarion.__version__, "device": ctx.device.name, "driver": ctx.device.driver}
        print(json.dumps({**report, "buffer_bytes": nbytes, "results": dict(measure(ctx))}, indent=2))
        return
    print(f"{ctx.device.name}, driver {ctx.device.driver}, with buffers of {nbytes >> 20} MiB\n")
    for key, value in measure(ctx):
        label, unit, size = _ROWS[key]
        print(f"{label:<28}{value / size:>10,.1f} {unit}", flush=True)
