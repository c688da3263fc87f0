"""An ordered stream of commands to a device."""

from __future__ import annotations

import math
import os
import sys
import threading
import time
import weakref
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING

import pyopencl as cl

from clarion.compute import _waiting
from clarion.compute._driver import Resource, driver_call, is_forked

if TYPE_CHECKING:
    from clarion.compute._context import Context

_live_queues: weakref.WeakSet[Queue] = weakref.WeakSet()


class Queue(Resource):
    """Commands on one queue run in order. Those on different queues may overlap, unless ordered with `after`."""

    def __init__(self, context: Context) -> None:
        # Only the driver's context is held: a cycle with Context would delay freeing both.
        self._raw_context = context._raw
        with driver_call("create a queue"):
            self._raw = cl.CommandQueue(context._raw)
        # Polling takes a core from a CPU device, but costs a GPU nothing.
        self._poll_seconds = 50e-6 if context.device.kind == "cpu" else 1e-3
        if context._tied_to_gl:  # NVIDIA calls OpenGL from the thread that waits, so no helper thread may
            self._poll_seconds = math.inf
        self._transfers: deque[cl.Event] = deque()
        self._transfers_lock = threading.Lock()
        weakref.finalize(self, _drain, self._raw, self._transfers)
        _live_queues.add(self)
        context._queues.add(self)

    def flush(self) -> None:
        """Send the queued work to the device, without waiting for it."""
        with driver_call("flush a queue"):
            self._raw.flush()

    def finish(self) -> None:
        """Wait for all the work queued so far."""
        with driver_call("complete the queued work"):
            self._wait(self._marker())

    def _marker(self, wait_for: list[cl.Event] | None = None) -> cl.Event:
        return cl.enqueue_marker(self._raw, wait_for)

    def _wait(self, event: cl.Event) -> None:
        self._raw.flush()
        _waiting.wait(event, self._poll_seconds)
        if self._transfers:
            self._drop_finished_transfers()

    def _hold(self, transfer: cl.Event) -> None:
        """Keep a transfer's event until it ends: it owns the host array, and its destructor would wait."""
        self._drop_finished_transfers()
        self._transfers.append(transfer)
        self._raw.flush()

    def _drop_finished_transfers(self) -> None:
        with self._transfers_lock:
            while self._transfers and not _waiting.is_pending(self._transfers[0]):
                self._transfers.popleft()


def _drain(raw: cl.CommandQueue, transfers: deque[cl.Event]) -> None:
    """Let a queue's work end when it is dropped or Python exits: a driver that is unloaded while busy can crash."""
    if is_forked() or isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        return
    with suppress(cl.Error):
        marker = cl.enqueue_marker(raw)
        raw.flush()
        while _waiting.is_pending(marker):
            time.sleep(0.001)
    transfers.clear()


def _disable_inherited_queues() -> None:
    """Make launches fail in a forked child, at no cost to each launch in the parent."""
    for queue in _live_queues:
        queue._raw = None  # type: ignore[assignment]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disable_inherited_queues)
