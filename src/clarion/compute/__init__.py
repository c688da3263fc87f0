"""Devices, memory and checked kernel calls."""

from clarion.compute._buffer import Buffer
from clarion.compute._context import Context
from clarion.compute._device import Device, devices
from clarion.compute._event import Event, ReadEvent
from clarion.compute._kernel import Kernel
from clarion.compute._launch import Launch
from clarion.compute._local import Local, LocalPerItem
from clarion.compute._program import Program
from clarion.compute._queue import Queue

__all__ = [
    "Buffer", "Context", "Device", "Event", "Kernel", "Launch", "Local", "LocalPerItem", "Program", "Queue",
    "ReadEvent", "devices",
]  # fmt: skip
