"""Whether checked mode is on, and by which method."""

from __future__ import annotations

import faulthandler
import os
import sys
from contextlib import suppress

import pyopencl as cl

from clarion.compute._devices import oclgrind, quirks
from clarion.errors import ArgumentError, DeviceError

VARIABLE = "CLARION_DEBUG"
JOURNAL_VARIABLE = "CLARION_DEBUG_JOURNAL"  # set by `clarion debug`: see journal.py
METHODS = ("auto", "oclgrind", "guards")

_method: str | None = None


def method() -> str | None:
    """Returns "oclgrind", "guards", or None if checked mode is off. While it is off, this reads CLARION_DEBUG."""
    if _method is None:
        wish = os.environ.get(VARIABLE, "").strip().lower()
        if wish not in ("", "0", "1", *METHODS):
            raise ArgumentError(f"{VARIABLE} is 0, 1, oclgrind or guards, not {wish!r}")
        if wish not in ("", "0"):
            turn_on("auto" if wish == "1" else wish)
    return _method


def available(wish: str) -> str:
    """The method that a wish comes to on this system."""
    if wish != "guards" and oclgrind.platform():
        return "oclgrind"
    if wish == "oclgrind":
        raise DeviceError("Oclgrind is not installed: install it (apt install oclgrind), or check with guards")
    return "guards"


def turn_on(wish: str) -> None:
    global _method
    if JOURNAL_VARIABLE not in os.environ and not faulthandler.is_enabled():
        with suppress(OSError):  # a program without a console has no descriptor 2
            faulthandler.enable(os.dup(2))  # its traceback names the kernel that crashed the process
    _method = available(wish)
    if _method == "oclgrind":
        oclgrind.report_everything()
    if JOURNAL_VARIABLE in os.environ and sys.excepthook is sys.__excepthook__:
        from clarion.compute._debug.journal import without_repeating

        sys.excepthook = without_repeating


def simulates(device: cl.Device) -> bool:
    """Whether launches on this device are checked by Oclgrind."""
    return method() == "oclgrind" and quirks.is_oclgrind(device.platform)
