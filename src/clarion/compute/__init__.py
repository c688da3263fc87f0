"""Devices, memory and checked kernel calls."""

from clarion.compute._buffer import Buffer
from clarion.compute._context import Context, live_objects
from clarion.compute._device import Device, devices
from clarion.compute._event import Event, EventTimes, ReadEvent, UserEvent
from clarion.compute._image import Image
from clarion.compute._image_format import ImageFormat
from clarion.compute._kernel import Kernel
from clarion.compute._launch import Launch
from clarion.compute._local import Local, LocalPerItem
from clarion.compute._memory_map import MemoryMap
from clarion.compute._parameters import KernelParameter
from clarion.compute._pool import Pool
from clarion.compute._profile import Profile, ProfileRow
from clarion.compute._program import Program
from clarion.compute._queue import Queue
from clarion.compute._sampler import Sampler

__all__ = [
    "Buffer",
    "Context",
    "Device",
    "Event",
    "EventTimes",
    "Image",
    "ImageFormat",
    "Kernel",
    "KernelParameter",
    "Launch",
    "Local",
    "LocalPerItem",
    "MemoryMap",
    "Pool",
    "Profile",
    "ProfileRow",
    "Program",
    "Queue",
    "ReadEvent",
    "Sampler",
    "UserEvent",
    "devices",
    "live_objects",
]
