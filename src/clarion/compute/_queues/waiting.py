"""Waits that Ctrl-C can interrupt.

A driver's own wait ignores signals. So the main thread polls for a moment, which serves short waits, and then sleeps
on a queue while a helper thread makes the driver's wait.
"""

from queue import Empty, SimpleQueue
from threading import Thread, get_ident, main_thread
from time import perf_counter
from typing import Any

import pyopencl as cl

from clarion.errors import DeviceError

_STATUS = cl.event_info.COMMAND_EXECUTION_STATUS
SIGNAL_SECONDS = 0.2  # the longest sleep on a lock, which a signal does not end on Windows


def is_pending(event: cl.Event) -> bool:
    """False once the command has completed (status 0) or failed (below 0)."""
    return event.get_info(_STATUS) > 0  # type: ignore[operator]


def refuse_failed(events: list[cl.Event]) -> None:
    """Raise if an event has failed. PoCL would neither start nor fail a command that is queued after it."""
    for event in events:
        if event.get_info(_STATUS) < 0:  # type: ignore[operator]
            raise DeviceError("cannot queue work after an event that has failed")


class _Helper(Thread):
    def __init__(self) -> None:
        super().__init__(name="clarion-wait", daemon=True)
        self.requests: SimpleQueue[cl.Event | None] = SimpleQueue()
        self.replies: SimpleQueue[None] = SimpleQueue()
        self.start()

    def run(self) -> None:
        while (event := self.requests.get()) is not None:
            try:  # noqa: SIM105
                event.wait()
            except cl.Error:  # the main thread's own wait raises it again
                pass
            del event
            self.replies.put(None)

    def wait(self, event: cl.Event) -> None:
        self.requests.put(event)
        while True:
            try:
                return self.replies.get(timeout=SIGNAL_SECONDS)
            except Empty:
                continue


_idle_helpers: list[_Helper] = []


def wait(event: cl.Event, poll_seconds: float) -> None:
    """Wait for a command that has been flushed to its device."""
    if get_ident() == main_thread().ident:
        ask: Any = event.get_info
        deadline = perf_counter() + poll_seconds
        while (status := ask(_STATUS)) > 0:
            if perf_counter() > deadline:
                _wait_through_helper(event)
                break
        if not status:
            event.wait()  # returns at once, but OpenCL makes results visible only after a wait
            return
    event.wait()
    if event.get_info(_STATUS) < 0:  # type: ignore[operator]
        raise DeviceError("the queued work has failed")  # NVIDIA's wait does not say so


def _wait_through_helper(event: cl.Event) -> None:
    if not main_thread().is_alive():  # no thread may start once the interpreter is exiting
        return
    helper = _idle_helpers.pop() if _idle_helpers else _Helper()
    try:
        helper.wait(event)
    except BaseException:
        helper.requests.put(None)  # the helper is still in the driver's wait, so tell it to exit after that
        raise
    _idle_helpers.append(helper)
