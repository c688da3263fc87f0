"""Where a device's time goes."""

from __future__ import annotations

import threading
from array import array
from collections import deque
from dataclasses import dataclass, replace
from os import PathLike
from typing import Self, cast

import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._driver import driver_call
from clarion.compute._profiling import trace
from clarion.compute._queues.queue import Queue, Recorder
from clarion.compute._resource import Resource
from clarion.compute.checks import as_count
from clarion.errors import ArgumentError

_STATUS = cl.event_info.COMMAND_EXECUTION_STATUS
_MOMENTS = cl.profiling_info.START, cl.profiling_info.END
_switch_lock = threading.Lock()


@dataclass
class ProfileRow:
    """All the runs of one kernel, or of one kind of transfer. Times are seconds on the device.

    `kind` is "kernel" or "transfer". `calls` counts the completed commands, and `nbytes` the bytes that transfers
    moved.
    """

    name: str
    kind: str  # "kernel" or "transfer"
    calls: int = 0
    total: float = 0.0
    shortest: float = float("inf")
    longest: float = 0.0
    nbytes: int = 0

    @property
    def mean(self) -> float:
        return self.total / self.calls


class Profile(Resource):
    """Times the launches and transfers on all a context's queues, inside `with`. Made by `Context.profile`.

    Printing it gives a table. Memory is bounded: the table counts every command, and the trace keeps the first
    `trace_limit`.

    In the table, transfers are in brackets, and a share is of the time in all rows. A traced command takes 40 bytes.

    Profiles may be nested, and one may be entered again to add to its counts. Start and end a profile while no other
    thread is queuing work on the context.
    """

    def __init__(self, context: ContextBase, trace_limit: int) -> None:
        self._context = context
        self._trace_limit = as_count(trace_limit, "trace_limit")
        self._lock = threading.Lock()
        self._pending: deque[tuple[cl.Event, Queue, int, int]] = deque()  # event, queue, row index and bytes
        self._rows: list[ProfileRow] = []
        self._row_indices: dict[tuple[str, bool], int] = {}
        self._tracks: dict[int, trace.Track] = {}  # by the queue's number
        self._spans = array("q")  # for each command, the fields of a trace.Span

    def __enter__(self) -> Self:
        with _switch_lock:
            if self in self._context._profiles:
                raise ArgumentError("this profile is running already")
            self._context._raw  # noqa: B018  (refuses a released context)
            for queue in self._context._queues:
                queue._check_can_profile()
            self._switch((*self._context._profiles, self))
        return self

    def __exit__(self, *details: object) -> None:
        with _switch_lock:
            self._switch(tuple(each for each in self._context._profiles if each is not self))

    def _switch(self, profiles: tuple[Recorder, ...]) -> None:
        with driver_call("start or end a profile"):
            self._context._profiles = profiles
            for queue in self._context._queues:
                queue._unless_released(lambda queue: queue._set_profiles(profiles))

    @property
    def rows(self) -> list[ProfileRow]:
        """Wait for the work recorded so far, and give a row for each name, the most costly first."""
        self._collect_all()
        with self._lock:
            return sorted((replace(row) for row in self._rows if row.calls), key=lambda row: -row.total)

    def __getitem__(self, name: str) -> ProfileRow:
        """The row of a kernel or, if there is none of that name, of a transfer."""
        rows = self.rows
        if found := [row for row in rows if row.name == name]:
            return min(found, key=lambda row: row.kind != "kernel")
        raise ArgumentError(f"nothing named {name!r} ran: the profile has {[row.name for row in rows]}")

    __iter__ = None  # or Python would iterate through __getitem__

    def __repr__(self) -> str:
        return f"<Profile of {len(self._pending) + sum(row.calls for row in self._rows):,} commands>"

    def __str__(self) -> str:
        rows = self.rows
        if not rows:
            return "No launch or transfer was profiled."
        whole = sum(row.total for row in rows) or 1.0
        lines = [("Name", "Calls", "Total ms", "Share", "Mean ms", "Min ms", "Max ms", "GB/s")]
        for row in rows:
            total, mean, least, most = (f"{t * 1e3:,.3f}" for t in (row.total, row.mean, row.shortest, row.longest))
            name = row.name if row.kind == "kernel" else f"[{row.name}]"
            rate = f"{row.nbytes / row.total / 1e9:,.1f}" if row.nbytes and row.total else ""
            lines.append((name, f"{row.calls:,}", total, f"{row.total / whole:.1%}", mean, least, most, rate))
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in lines
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Wait for the work recorded so far, and write its timeline as Chrome trace JSON, which Perfetto opens.

        Each device is a process, and each queue a track, or several where its commands overlap. Devices have separate
        clocks, so each starts at zero.
        """
        self._collect_all()
        with self._lock:
            fields = [iter(self._spans)] * len(trace.Span._fields)
            spans = [trace.Span(*span) for span in zip(*fields, strict=True)]
            left_out = sum(row.calls for row in self._rows) - len(spans)
            trace.write(path, spans, [(row.name, row.kind) for row in self._rows], self._tracks, left_out)

    def _record(self, queue: Queue, event: cl.Event, name: str, nbytes: int | None) -> None:
        """Note a command that has just been queued. `nbytes` is None for a kernel."""
        with self._lock:
            index = self._row_indices.setdefault((name, nbytes is None), len(self._rows))
            if index == len(self._rows):
                self._rows.append(ProfileRow(name, "kernel" if nbytes is None else "transfer"))
            self._pending.append((event, queue, index, nbytes or 0))
            self._collect_finished()

    def _collect_all(self) -> None:
        with driver_call("complete the profiled work"):
            with self._lock:
                pending = list(self._pending)
            for event, queue, _, _ in reversed(pending):  # the last first, so that one wait usually covers them all
                if event.command_execution_status > 0:
                    queue._wait(event)
            with self._lock:
                self._collect_finished()

    def _collect_finished(self) -> None:
        pending = self._pending
        while pending and (status := pending[0][0].get_info(_STATUS)) <= 0:  # type: ignore[operator]
            event, queue, index, nbytes = pending.popleft()
            if status:  # it failed, and has no times
                continue
            try:
                start, end = cast("list[int]", [event.get_profiling_info(moment) for moment in _MOMENTS])
            except cl.Error:  # another thread queued it just as the profile began
                continue
            nanoseconds, ticks = queue.device._tick
            start, end = start * nanoseconds // ticks, end * nanoseconds // ticks
            row, seconds = self._rows[index], (end - start) / 1e9
            row.calls += 1
            row.total += seconds
            row.nbytes += nbytes
            row.shortest, row.longest = min(row.shortest, seconds), max(row.longest, seconds)
            if len(self._spans) < self._trace_limit * len(trace.Span._fields):
                if queue._number not in self._tracks:
                    self._tracks[queue._number] = trace.Track(queue.device, queue._is_default)
                self._spans.extend((start, end, queue._number, index, nbytes))
