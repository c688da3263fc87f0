"""The factory for everything that lives on one device."""

import weakref

import pyopencl as cl

from clarion.compute._device import Device, Selector, choose
from clarion.compute._driver import Resource, driver_call
from clarion.compute._memory_factory import MemoryFactory
from clarion.compute._program_factory import ProgramFactory
from clarion.compute._queue import Queue
from clarion.compute._sampler import Sampler


class Context(Resource, MemoryFactory, ProgramFactory):
    """One device, with its memory, programs and default queue.

    `device` is a `Device`, an index into `devices()`, a kind ("gpu", "cpu") or words from a device's name, vendor or
    driver. Without it, the environment variable CLARION_DEVICE is read in the same way, or the best device is taken.
    """

    _tied_to_gl = False

    def __init__(self, device: Selector = None) -> None:
        chosen = choose(device)
        with driver_call(f"open {chosen.name}"):
            self._adopt(chosen, cl.Context([chosen._raw]))

    def _adopt(self, device: Device, raw: cl.Context) -> None:
        self.device = device
        self._raw = raw
        self._queues: weakref.WeakSet[Queue] = weakref.WeakSet()
        self._samplers: dict[str, Sampler] = {}
        self.queue = Queue(self)

    def __repr__(self) -> str:
        return f"<Context on {self.device.name!r}>"

    def flush(self) -> None:
        """Send the work on all this context's queues to the device, without waiting for it."""
        for queue in list(self._queues):
            queue.flush()

    def finish(self) -> None:
        """Wait for the work on all this context's queues."""
        for queue in list(self._queues):
            queue.finish()
