"""The guard around calls into the driver: it translates errors, and refuses a forked process, which would hang."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Generic, NoReturn, TypeVar

import pyopencl as cl

from clarion.errors import ArgumentError, DeviceError

T = TypeVar("T")

_USE_SPAWN = 'make a Context in each worker, and start workers with multiprocessing.get_context("spawn")'
_OUT_OF_MEMORY = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)
_owner_pid: int | None = None


def is_forked() -> bool:
    """Whether the driver was started by a parent process. Its threads do not survive a fork."""
    return _owner_pid not in (None, os.getpid())


def check_process() -> None:
    global _owner_pid
    if is_forked():
        raise DeviceError(f"OpenCL cannot be used in a process forked after it was started: {_USE_SPAWN}")
    _owner_pid = os.getpid()


def device_error(action: str, error: cl.Error) -> DeviceError:
    cause = "the device is out of memory; " if error.code in _OUT_OF_MEMORY else ""
    if error.code == cl.status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
        cause = "it failed, or waited for an event that failed; "
    return DeviceError(f"cannot {action}: {cause}{error}")


@contextmanager
def driver_call(action: str) -> Iterator[None]:
    check_process()
    try:
        yield
    except cl.Error as error:
        raise device_error(action, error) from None


def as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise ArgumentError(f"{name} is True or False, not {value!r}")
    return value


class Handle(Generic[T]):
    """Explains why a driver object is gone. While the instance has it, that hides this, and no use needs a check."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __get__(self, instance: object, owner: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        check_process()
        raise ArgumentError(self._reason)

    if TYPE_CHECKING:

        def __set__(self, instance: object, value: T) -> None: ...


class Resource:
    """Something that lives in this process's driver, and so cannot be pickled."""

    __slots__ = ()

    def __reduce__(self) -> NoReturn:
        raise ArgumentError(f"a {type(self).__name__} cannot be copied or sent to another process: {_USE_SPAWN}")
