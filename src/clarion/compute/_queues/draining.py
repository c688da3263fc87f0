"""Lets a queue's work finish before the queue is destroyed, as a driver that is unloaded while busy can crash."""

import atexit
import ctypes
import sys
import threading
import time
import warnings
from collections import deque
from contextlib import suppress

import pyopencl as cl

from clarion.compute._driver import is_forked
from clarion.compute._queues.waiting import is_pending

# User events that nobody has completed yet. Work may be waiting behind any of them.
open_user_events: set[cl.UserEvent] = set()
# The last command of each queue that could not be waited for, with all that its work still needs.
_unfinished: list[tuple[cl.Event, tuple[list[cl.CommandQueue], list[cl.Event]]]] = []


def complete_if_open(event: cl.UserEvent) -> bool:
    """Complete a user event, and say whether it was open.

    User events are never marked as failed, because PoCL can crash as it fails the work that waits for one.
    """
    try:
        open_user_events.remove(event)
    except KeyError:
        return False
    if not is_forked():
        event.set_status(cl.command_execution_status.COMPLETE)
    return True


def complete_dropped(event: cl.UserEvent) -> None:
    """Complete a user event that was garbage-collected, as the work that waits for it would otherwise never run."""
    if complete_if_open(event) and threading.main_thread().is_alive():
        warnings.warn("a user event was dropped before its complete(), so its work now runs", RuntimeWarning, 3)


def complete_user_events(context: cl.Context | None = None) -> None:
    """Complete the user events of one context, or of all."""
    for event in list(open_user_events):
        if context is None or event.get_info(cl.event_info.CONTEXT) == context:
            complete_if_open(event)


def drain(raws: dict[bool, cl.CommandQueue], transfers: deque[cl.Event], wait: bool = True) -> None:
    if is_forked():
        return
    if not threading.main_thread().is_alive():
        complete_user_events()
    wait = wait and not ended_by_ctrl_c()
    _forget_finished()
    needed = (list(raws.values()), list(transfers))
    markers = []
    try:
        with suppress(cl.Error):
            for raw in raws.values():
                markers.append(cl.enqueue_marker(raw))
                raw.flush()
            # Do not wait while a user event is open: this thread may be the one that is to complete it.
            while wait and any(map(_may_still_run, markers)) and not open_user_events:
                time.sleep(0.001)
    finally:
        if not threading.main_thread().is_alive():
            _leak_pending(needed[1])
        _unfinished.extend((marker, needed) for marker in markers if _may_still_run(marker))
        transfers.clear()
        raws.clear()


def _may_still_run(event: cl.Event) -> bool:
    """After a kernel has crashed, NVIDIA refuses even to give an event's status."""
    try:
        return is_pending(event)
    except cl.Error:
        return False


def _leak_pending(transfers: list[cl.Event]) -> None:
    """At exit, never destroy a transfer that has not completed: PyOpenCL would wait for it, or print a warning."""
    for transfer in transfers:
        with suppress(cl.Error):
            if not transfer.command_execution_status:
                continue
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(transfer))


def _forget_finished() -> None:
    for entry in list(_unfinished):
        if not _may_still_run(entry[0]):
            with suppress(ValueError):  # another thread came first
                _unfinished.remove(entry)


def ended_by_ctrl_c() -> bool:
    return isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)


@atexit.register
def _drain_unfinished() -> None:
    if not is_forked():
        complete_user_events()
        while _unfinished and not ended_by_ctrl_c():
            _forget_finished()
            time.sleep(0.001)
        for _, (_, transfers) in _unfinished:
            _leak_pending(transfers)
