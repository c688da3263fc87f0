"""The end of a queue. Its work is left to finish first, as a driver that is unloaded while busy can crash."""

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
open_gates: set[cl.UserEvent] = set()
# The last command of each queue that could not be waited for, with all that its work still needs.
_parked: list[tuple[cl.Event, tuple[list[cl.CommandQueue], list[cl.Event]]]] = []


def settle(gate: cl.UserEvent) -> bool:
    """Complete a user event, if it is open. None is ever failed: PoCL can crash as it fails the work behind one."""
    try:
        open_gates.remove(gate)
    except KeyError:
        return False
    if not is_forked():
        gate.set_status(cl.command_execution_status.COMPLETE)
    return True


def complete_dropped(gate: cl.UserEvent) -> None:
    """Nobody can complete it any more, so the work behind it would wait for ever."""
    if settle(gate) and threading.main_thread().is_alive():
        warnings.warn("a user event was dropped before its complete(), so its work now runs", RuntimeWarning, 3)


def complete_gates(context: cl.Context | None = None) -> None:
    """Complete the user events of one context, or of all."""
    for gate in list(open_gates):
        if context is None or gate.get_info(cl.event_info.CONTEXT) == context:
            settle(gate)


def drain(raws: dict[bool, cl.CommandQueue], transfers: deque[cl.Event], wait: bool = True) -> None:
    if is_forked():
        return
    if not threading.main_thread().is_alive():
        complete_gates()
    wait = wait and not ended_by_ctrl_c()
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
        if not threading.main_thread().is_alive():
            _silence(needed[1])
        _parked.extend((marker, needed) for marker in markers if is_pending(marker))
        transfers.clear()
        raws.clear()


def _silence(transfers: list[cl.Event]) -> None:
    """At exit, never destroy a transfer that has not completed: PyOpenCL would wait for it, or print a warning."""
    for transfer in transfers:
        if transfer.command_execution_status:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(transfer))


def _forget_finished() -> None:
    for entry in list(_parked):
        if not is_pending(entry[0]):
            with suppress(ValueError):  # another thread came first
                _parked.remove(entry)


def ended_by_ctrl_c() -> bool:
    return isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)


@atexit.register
def _drain_parked() -> None:
    if not is_forked():
        complete_gates()
        while _parked and not ended_by_ctrl_c():
            _forget_finished()
            time.sleep(0.001)
        for _, (_, transfers) in _parked:
            _silence(transfers)
