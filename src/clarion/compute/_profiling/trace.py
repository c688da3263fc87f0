"""A profile's timeline in the Chrome trace format: a process for each device, and a thread for each queue."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from clarion.compute._devices.device import Device
from clarion.errors import ArgumentError, FileError
from clarion.files.atomic import atomic_write
from clarion.types.convert import describe


class Span(NamedTuple):
    start: int
    end: int
    queue: int
    label: int
    nbytes: int


class Track(NamedTuple):
    device: Device
    is_default: bool


def write(
    path: str | PathLike[str], spans: list[Span], labels: list[tuple[str, str]], tracks: dict[int, Track], left_out: int
) -> None:
    events: list[dict[str, Any]] = []
    processes: dict[Device, tuple[int, int]] = {}  # number and first moment: each device has a clock of its own
    lanes: dict[int, list[list[int]]] = {queue: [] for queue in tracks}  # thread number and end of its last span
    queue_numbers = {queue: number for number, queue in enumerate(sorted(tracks), 1)}
    threads = 0
    for span in sorted(spans):
        device, is_default = tracks[span.queue]
        if device not in processes:
            processes[device] = len(processes) + 1, span.start
            events.append({"ph": "M", "name": "process_name", "pid": len(processes), "args": {"name": device.name}})
        process, origin = processes[device]
        # A viewer drops spans that overlap on one thread, as those of an out-of-order queue would.
        lane = next((lane for lane in lanes[span.queue] if lane[1] <= span.start), None)
        if lane is None:
            threads += 1
            lanes[span.queue].append(lane := [1000 + threads, 0])
            title = "default queue" if is_default else f"queue {queue_numbers[span.queue]}"
            events.append({"ph": "M", "name": "thread_name", "pid": process, "tid": lane[0], "args": {"name": title}})
        lane[1] = span.end
        name, kind = labels[span.label]
        event = {"ph": "X", "name": name, "cat": kind, "pid": process, "tid": lane[0]}
        event |= {"ts": (span.start - origin) / 1e3, "dur": (span.end - span.start) / 1e3}
        events.append(event | {"args": {"bytes": span.nbytes}} if span.nbytes else event)
    _write_atomically(path, json.dumps({"traceEvents": events, "otherData": {"commands_left_out": left_out}}))


def _write_atomically(path: str | PathLike[str], text: str) -> None:
    if not isinstance(path, str | PathLike):
        raise ArgumentError(f"a trace is saved to a path, not to {describe(path)}")
    target = Path(path)
    try:
        with atomic_write(target) as temporary:
            temporary.write_text(text, "utf-8")
    except OSError as error:
        raise FileError(f"cannot write {target}: {error.strerror or error}") from None
