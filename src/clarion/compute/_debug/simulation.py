"""Checks a launch in Oclgrind."""

from __future__ import annotations

import ctypes
import math
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np
import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._debug import messages
from clarion.compute._debug.call import Call
from clarion.compute._debug.findings import explain
from clarion.compute._devices import quirks
from clarion.compute._programs.build import build
from clarion.compute._queues.event import Event
from clarion.errors import ClarionWarning

T = TypeVar("T")

_USUAL_GROUP = 256
_TRIAL_FROM = 8  # work-groups
_SLOW_FROM = 100_000  # work-items
_LOOP = re.compile(r"\bwhile\s*\(")
_ATOMIC = re.compile(r"\batom(ic)?_\w+\s*\(")
_VOLATILE = re.compile(r"volatile\s+(__)?global|global\s+volatile")
_LOOP_REACH = 200  # characters on each side of a `while`
_ADDRESS_OF = "kernel void address_of(global char *memory, global ulong *out) { *out = (ulong)memory; }"


def run(call: Call) -> Event | None:
    queue = call.queue._raw
    # Left to itself, Oclgrind would put each item in a group of its own, which no real driver does.
    group = call.group or _usual_group(call.size)
    launch = type(call.launch)(call.launch._invoker, (call.size, group, call.offset, call.queue), {}, None)
    copies = [cl.Buffer(call.context._raw, each.flags, len(each.span)) for each in call.regions]

    def simulate(enqueue: Callable[[], T]) -> T:
        parts = [each.copy_in(queue, call.kernel, copy) for each, copy in zip(call.regions, copies, strict=True)]
        queue.finish()
        with quirks.captured_stderr() as captured:
            event = enqueue()
            queue.finish()
            found, other_text = messages.parse(captured)
            captured.seek(0)
            captured.truncate()
            captured.write(other_text)
        del parts
        _flush_printf()
        if found:
            raise explain(call, found, [_address(call, copy) for copy in copies])
        return event

    # Oclgrind cannot be stopped, and takes minutes over a fault that a million items hit. Two groups show most such.
    if math.prod(call.size) >= _TRIAL_FROM * math.prod(group) and not _may_wait_for_a_group(call.built.text):
        with _first_and_last_groups(), _printing_only_on_error("printf" in call.built.text):
            simulate(partial(cl.enqueue_nd_range_kernel, queue, call.kernel, call.size, group, call.offset))
    if (items := math.prod(call.size)) >= _SLOW_FROM:
        message = f"Oclgrind may take minutes over the {items:,} work-items of kernel {call.name}"
        warnings.warn(f"{message}: shrink it, or check with guards", ClarionWarning, stacklevel=4)
    event = simulate(partial(launch._enqueue, call.kernel))
    for region, copy in zip(call.regions, copies, strict=True):
        region.copy_out(queue, copy)
    queue.finish()  # before the copies are freed
    return event


@lru_cache(64)
def _may_wait_for_a_group(text: str) -> bool:
    """A kernel that spins until another group sets a flag would never end if that group were left out."""
    loops = [text[max(each.start() - _LOOP_REACH, 0) : each.end() + _LOOP_REACH] for each in _LOOP.finditer(text)]
    return any(map(_ATOMIC.search, loops)) or bool(loops and _VOLATILE.search(text))


def _flush_printf() -> None:
    """Oclgrind's printf is C's, which holds back what goes to a pipe or a notebook."""
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


@contextmanager
def _printing_only_on_error(prints: bool) -> Iterator[None]:
    """Keeps a clean trial from printing what the whole launch is about to print."""
    if not prints:
        yield
        return
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(1), "wb") as stdout:
        os.dup2(held.fileno(), 1)
        try:
            yield
        except Exception:
            held.seek(0)
            stdout.write(held.read())
            raise
        finally:
            os.dup2(stdout.fileno(), 1)


def _usual_group(size: tuple[int, ...]) -> tuple[int, ...]:
    group, room = [], _USUAL_GROUP
    for items in size:
        group.append(next(side for side in range(room, 0, -1) if items % side == 0))
        room //= group[-1]
    return tuple(group)


@contextmanager
def _first_and_last_groups() -> Iterator[None]:
    before, os.environ["OCLGRIND_QUICK"] = os.environ.get("OCLGRIND_QUICK", "0"), "1"
    try:
        yield
    finally:
        os.environ["OCLGRIND_QUICK"] = before


def _address(call: Call, memory: cl.Buffer) -> int:
    """Where a buffer lies in the simulated memory."""
    program, address = call.context.cached(_address_program), np.zeros(1, "u8")
    kernel, out = cl.Kernel(program, "address_of"), cl.Buffer(call.context._raw, cl.mem_flags.READ_WRITE, 8)
    kernel.set_arg(0, memory)
    kernel.set_arg(1, out)
    cl.enqueue_nd_range_kernel(call.queue._raw, kernel, (1,), (1,)).wait()
    cl.enqueue_copy(call.queue._raw, address, out)
    return int(address[0])


def _address_program(context: ContextBase) -> cl._cl._Program:
    return build(context._raw, context.devices, _ADDRESS_OF, {}, (), ()).raw
