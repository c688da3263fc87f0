"""The end of a queue. Its work is left to finish first, as a driver that is unloaded while busy can crash."""

import atexit
import sys
import threading
import time
from collections import deque
from contextlib import suppress

import pyopencl as cl

from clarion.compute._driver import is_forked
from clarion.compute._waiting import is_pending

_FAILED = -1

# User events that nobody has completed yet. Work may be waiting behind any of them.
open_gates: set[cl.UserEvent] = set()
# The last command of each queue that could not be waited for, with all that its work still needs.
_parked: list[tuple[cl.Event, object]] = []


def settle(gate: cl.UserEvent, completed: bool) -> bool:
    """End a user event, unless it has ended already."""
    try:
        open_gates.remove(gate)
    except KeyError:
        return False
    if not is_forked():
        gate.set_status(0 if completed else _FAILED)
    return True


def abandon_gates(context: cl.Context | None = None) -> None:
    """Cancel the user events of one context, or of all."""
    for gate in list(open_gates):
        if context is None or gate.context == context:
            settle(gate, completed=False)


def drain(raws: dict[bool, cl.CommandQueue], transfers: deque[cl.Event], wait: bool = True) -> None:
    if is_forked():
        return
    if not threading.main_thread().is_alive():
        abandon_gates()
    wait = wait and not _ended_by_ctrl_c()
    _forget_finished()
    needed = (list(raws.values()), list(transfers))
    markers = []
    try:
        with suppress(cl.Error):
            for raw in raws.values():
                markers.append(cl.enqueue_marker(raw))
                raw.flush()
            # Behind a user event, this thread could be waiting for itself.
            while wait and any(map(is_pending, markers)) and not open_gates:
                time.sleep(0.001)
    finally:
        _parked.extend((marker, needed) for marker in markers if is_pending(marker))
        transfers.clear()
        raws.clear()


def _forget_finished() -> None:
    for entry in list(_parked):
        if not is_pending(entry[0]):
            with suppress(ValueError):  # another thread came first
                _parked.remove(entry)


def _ended_by_ctrl_c() -> bool:
    return isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)


@atexit.register
def _drain_parked() -> None:
    if not is_forked():
        abandon_gates()
        while _parked and not _ended_by_ctrl_c():
            _forget_finished()
            time.sleep(0.001)
