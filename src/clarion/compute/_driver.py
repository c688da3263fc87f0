"""The guard around calls into the driver: it translates errors, and refuses a forked process, which would hang."""

import os

import pyopencl as cl

from clarion.compute._devices import quirks
from clarion.errors import DeviceError

USE_SPAWN = 'make a Context in each worker, and start workers with multiprocessing.get_context("spawn")'
_OUT_OF_MEMORY = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)
_is_started = _is_forked = False


def is_forked() -> bool:
    """Whether the driver was started by a parent process. Its threads do not survive a fork."""
    return _is_forked


def check_process() -> None:
    """Raise in a forked child. Otherwise, note that this process has started the driver."""
    global _is_started
    if _is_forked:
        raise DeviceError(f"OpenCL cannot be used in a process forked after it was started: {USE_SPAWN}")
    _is_started = True


def _note_fork() -> None:
    """Runs in the child of a fork. Comparing process ids would instead add a system call to each wait and transfer."""
    global _is_forked
    _is_forked = _is_started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def device_error(action: str, error: cl.Error) -> DeviceError:
    cause = "the device is out of memory; " if error.code in _OUT_OF_MEMORY else ""
    if error.code == cl.status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
        cause = "it failed, or waited for an event that failed; "
    if error.code == quirks.KERNEL_CRASHED:
        cause = "a kernel has crashed, perhaps by an access outside a buffer, and `clarion debug` can say which; "
    return DeviceError(f"cannot {action}: {cause}{error}")


class driver_call:
    """Turns the driver's errors into DeviceErrors, as in `with driver_call("flush a queue")`.

    It is a class because a generator would cost more than most of the calls that it guards.
    """

    __slots__ = ("_action",)

    def __init__(self, action: str) -> None:
        self._action = action

    def __enter__(self) -> None:
        if _is_forked or not _is_started:
            check_process()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None and isinstance(error, cl.Error):
            raise device_error(self._action, error) from None
