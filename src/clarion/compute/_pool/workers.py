"""A pool's threads, one to a device, and the tasks that wait for them.

None refers to the Pool, so it can be collected.
"""

from __future__ import annotations

import atexit
import functools
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from typing import Any, TypeAlias

from clarion.compute._context import Context
from clarion.compute._driver import is_forked
from clarion.compute._queues import draining
from clarion.compute._queues.waiting import SIGNAL_SECONDS
from clarion.compute._registry import Registry
from clarion.errors import ArgumentError, DeviceError, Error

Task: TypeAlias = tuple[Future[Any], Callable[[], Any]]

_GRACE_SECONDS = 0.3
_live_workers: Registry[Workers] = Registry()


class _ShutDownError(ArgumentError, RuntimeError):
    """Also the exception that users of executors expect."""


class Worker:
    """One device's context and state."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.state: object = None
        self.is_lost = False

    def run(self, future: Future[Any], function: Callable[[], Any]) -> None:
        """Run a task, and complete its future once the device is idle, so that no task overlaps another's work."""
        if not future.set_running_or_notify_cancel():
            return
        result = failure = None
        try:
            result = function()
        except BaseException as error:
            failure = error
        try:
            if failure is not None:  # its traceback keeps any user event open, with work behind it
                draining.complete_user_events(self.context._raw)
            self.context.finish()
        except Error as error:
            failure = error if failure is None else failure
            if not self._responds():
                # A GPU's context can stay broken after a stray access. It would fail every task, and quickly.
                self.is_lost = True
                failure.add_note(f"{self.context.device.name} no longer works, and takes no more of the pool's tasks")
        if failure is None:
            future.set_result(result)
        else:
            future.set_exception(failure)

    def _responds(self) -> bool:
        try:
            self.context.zeros(1, "u4").read()
        except Error:
            return False
        return True


class Workers:
    """A pool's workers and their threads. They take from one queue of tasks, so a faster device takes more."""

    def __init__(self, contexts: list[Context]) -> None:
        self.members = [Worker(context) for context in contexts]
        self._threads: dict[threading.Thread, Worker] = {}
        self._tasks: deque[Task] = deque()
        self._changed = threading.Condition()  # re-entrant, as the collector may close them at any moment
        self._serving = 0
        self._is_closed = False

    def start(self, setup: Callable[[Context], object]) -> None:
        """Set all the devices up at once, and wait for that."""
        _stop_all_at_exit()
        _live_workers.add(self)
        ready: dict[Future[None], Worker] = {Future(): worker for worker in self.members}
        try:
            with self._changed:
                for future, worker in ready.items():
                    # Daemons, or Python would wait for a kernel even after Ctrl-C.
                    thread = threading.Thread(None, self._serve, "clarion-pool", (worker, setup, future), daemon=True)
                    self._threads[thread] = worker
                    thread.start()
                    self._serving += 1
            while ready:
                for future in futures.wait(ready, SIGNAL_SECONDS, futures.FIRST_EXCEPTION).done:
                    device = ready.pop(future).context.device
                    if (error := future.exception()) is not None:
                        error.add_note(f"raised by a pool's setup for {device.name}")
                        raise error
        except BaseException:
            self.close()
            raise

    def current(self) -> Worker | None:
        return self._threads.get(threading.current_thread())

    def add(self, function: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        with self._changed:
            if self._is_closed:
                raise _ShutDownError("cannot submit a task to a pool that has been shut down")
            if not self._serving:
                raise _no_device_left()
            self._tasks.append((future, function))
            self._changed.notify_all()
        return future

    def close(self, cancel: bool = False) -> None:
        with self._changed:
            self._is_closed = True
            cancelled = self._take_all() if cancel else []
            self._changed.notify_all()
        for future in cancelled:
            future.cancel()
            future.set_running_or_notify_cancel()  # or `wait` and `as_completed` would never hear of it

    def join(self) -> None:
        """Wait for the remaining tasks, after `close`."""
        if self.current():
            raise _ShutDownError("a task cannot wait for its own pool: use shutdown(wait=False)")
        try:
            with self._changed:  # Ctrl-C in Thread.join would mark a running thread as ended
                while self._serving:
                    self._changed.wait(SIGNAL_SECONDS)
        except KeyboardInterrupt:
            self.close(cancel=True)
            raise
        for thread in self._threads:
            thread.join()

    def abandon(self, deadline: float) -> None:
        """Make running tasks fail at their next command.

        A thread that returns from the driver while Python is exiting could abort the process.
        """
        self.close(cancel=True)
        for thread, worker in self._threads.items():
            if thread.is_alive():
                for queue in worker.context._queues:
                    queue._release(wait=False)
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _serve(self, worker: Worker, setup: Callable[[Context], object], ready: Future[None]) -> None:
        try:
            worker.run(ready, lambda: setattr(worker, "state", setup(worker.context)))
            while not worker.is_lost and (task := self._next()):
                worker.run(*task)
                del task  # its arguments and result may be large
        finally:
            self._leave()

    def _next(self) -> Task | None:
        with self._changed:
            self._changed.wait_for(lambda: self._tasks or self._is_closed)
            return self._tasks.popleft() if self._tasks else None

    def _leave(self) -> None:
        with self._changed:
            self._serving -= 1
            stranded = [] if self._serving else self._take_all()
            self._changed.notify_all()
        for future in stranded:
            if future.set_running_or_notify_cancel():
                future.set_exception(_no_device_left())

    def _take_all(self) -> list[Future[Any]]:
        return [self._tasks.popleft()[0] for _ in range(len(self._tasks))]


def _no_device_left() -> DeviceError:
    return DeviceError("cannot run the task: all the pool's devices have failed")


@functools.cache
def _stop_all_at_exit() -> None:
    """Register the exit hook. This is done once a queue exists, so that it runs before the hook that drains queues."""
    atexit.register(_stop_all)


def _stop_all() -> None:
    if is_forked():
        return
    try:
        if not draining.ended_by_ctrl_c():
            draining.complete_user_events()
            for workers in _live_workers:
                workers.close()
                workers.join()
    finally:
        deadline = time.monotonic() + _GRACE_SECONDS
        for workers in _live_workers:
            workers.abandon(deadline)
