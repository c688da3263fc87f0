"""Devices, memory and checked kernel calls."""

from clarion.compute._context import Context, live_objects
from clarion.compute._debug.switch import debug
from clarion.compute._devices.device import Device
from clarion.compute._images.image import Image
from clarion.compute._images.image_format import ImageFormat
from clarion.compute._images.sampler import Sampler
from clarion.compute._launch.kernel import Kernel
from clarion.compute._launch.launch import Launch
from clarion.compute._launch.local import Local, LocalPerItem
from clarion.compute._launch.parameters import KernelParameter
from clarion.compute._memory.buffer import Buffer
from clarion.compute._memory.memory_map import MemoryMap
from clarion.compute._pool.pool import Pool
from clarion.compute._profiling.profile import Profile, ProfileRow
from clarion.compute._programs.program import Program
from clarion.compute._queues.event import Event, EventTimes, ReadEvent, UserEvent
from clarion.compute._queues.queue import Queue
from clarion.compute.selection import devices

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
    "debug",
    "devices",
    "live_objects",
]
