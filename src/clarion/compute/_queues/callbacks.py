"""Calls users' functions as events end.

One thread polls, and lives only while something is awaited. PyOpenCL's own callbacks take a thread each, and may enter
Python while it is exiting.
"""

import atexit
import sys
import threading
import time
from collections.abc import Callable

import pyopencl as cl

from clarion.compute._driver import is_forked
from clarion.compute._queues.waiting import is_pending

_POLL_SECONDS = 0.0005
_lock = threading.Lock()
_arrivals: list[tuple[cl.Event, Callable[[], object]]] = []
_thread: threading.Thread | None = None
_exiting = False


def call_when_done(event: cl.Event, function: Callable[[], object]) -> None:
    global _thread
    with _lock:
        _arrivals.append((event, function))
        if _thread is None and not _exiting:
            _thread = threading.Thread(target=_poll, name="clarion-callbacks", daemon=True)
            _thread.start()


def _poll() -> None:
    global _thread
    awaited: list[tuple[cl.Event, Callable[[], object]]] = []
    while True:
        with _lock:
            awaited += _arrivals
            _arrivals.clear()
            last_round = _exiting
            if not awaited:
                _thread = None
                return
        start = time.perf_counter()
        # Later events are polled first, so that two events of one queue never seem to end in the wrong order.
        pending = [is_pending(event) for event, _ in reversed(awaited)][::-1]
        asking = time.perf_counter() - start
        awaited = [entry for entry, waits in zip(awaited, pending, strict=True) if waits or _call(entry[1])]
        if last_round:
            return
        time.sleep(max(_POLL_SECONDS, 4 * asking))  # however many are awaited, other threads get most of the time


def _call(function: Callable[[], object]) -> bool:
    """Call a callback, and give False, which means "no longer awaited".

    A failure is reported as an uncaught exception, and stops no other callback.
    """
    try:
        function()
    except BaseException:
        threading.excepthook(threading.ExceptHookArgs((*sys.exc_info(), threading.current_thread())))
    return False


@atexit.register
def _stop() -> None:
    global _exiting
    if is_forked():
        return
    with _lock:
        _exiting, thread = True, _thread
    if thread:
        thread.join()
