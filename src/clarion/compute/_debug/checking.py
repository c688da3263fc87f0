"""Wraps a kernel's launch function, so that each launch runs alone, is waited for, and raises if it has a fault."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._debug import guards, journal, mode, simulation
from clarion.compute._debug.call import Call
from clarion.compute._driver import driver_call
from clarion.compute._launch.invoker import Function
from clarion.compute._launch.launch import Launch, _DryRun
from clarion.compute._memory.transfer import Transfer
from clarion.compute._programs.build import Built
from clarion.compute._queues import draining
from clarion.errors import ClarionWarning, KernelError

_lock = threading.RLock()  # copies made for two launches at once would undo each other's writes


def checked(context: ContextBase, built: Built, kernel: cl.Kernel, name: str, invoke: Function) -> Function:
    run = simulation.run if mode.simulates(context.device._raw) else guards.run
    if run is guards.run and mode.method() == "oclgrind":
        message = f"a context on {context.device.name} cannot move to Oclgrind, so it is checked with guard bytes"
        warnings.warn(message, ClarionWarning, stacklevel=1)

    def invoke_checked(launch: Launch, values: Sequence[Any]) -> Any:
        with _lock:
            if isinstance(launch, _DryRun) or 0 in launch._range[0]:
                return invoke(launch, values)
            if draining.open_user_events:  # waiting might never end
                warnings.warn(f"kernel {name} is not checked while a user event is open", ClarionWarning, stacklevel=3)
                return invoke(launch, values)
            invoke(_DryRun(launch._invoker, launch._range, launch._bound, launch._wait_for), values)
            with driver_call(f"check kernel {name}"):
                call = Call(context, built, kernel, launch, values)
                Transfer(context, call.queue, None)  # the copies are transfers, which shared GL objects must know of
                if launch._wait_for:
                    cl.enqueue_barrier(call.queue._raw, launch._wait_for)
                call.queue.finish()
                try:
                    with journal.recording(name, call.place_and_buffers):
                        event = run(call)
                except KernelError as error:  # the checker's own frames would only be noise
                    raise error.with_traceback(None) from error.__cause__
                finally:
                    for each in call.arguments:
                        kernel.set_arg(each.position, each.raw)
                call.queue.finish()
                return event

    # After a crash, Python's traceback is all that is left, so it must name the kernel.
    invoke_checked.__code__ = invoke_checked.__code__.replace(co_name=f"kernel {name}")
    return invoke_checked
