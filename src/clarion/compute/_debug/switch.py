"""Turns checked mode on from Python."""

import os

from clarion.compute._context import live_objects
from clarion.compute._debug import mode
from clarion.compute.checks import choice
from clarion.errors import ArgumentError


def debug(method: str = "auto") -> str:
    """Check every launch from now on: one with a stray access or a race raises `KernelError`.

    Call it before the first Context. `method` is "oclgrind", which replaces every device with that simulator, or
    "guards", which puts guard bytes round buffers on the real device. "auto" takes Oclgrind if it is installed.
    Returns the method in use.

    Oclgrind's device has 128 MiB and OpenCL C 1.2, and counts as a GPU. A launch of 100,000 items gives a warning. The
    first and the last work-group of a large launch run first, so most faults are found at once. That is not done if the
    program has a `while` loop round an atomic, which may be waiting for another group.

    A guard is as long as its buffer, or has an element for each work-item if that is more. It has 64 KiB more, and at
    most 64 MiB.
    """
    choice("method", method, mode.METHODS)
    if (current := mode.method()) is None or method not in ("auto", current):
        if live_objects():
            raise ArgumentError(
                "call clarion.debug() before making a Context: release those that exist, or restart the notebook"
            )
        mode.turn_on(method)
    current = os.environ[mode.VARIABLE] = str(mode.method())  # for the workers that this process starts
    return current
