"""Device memory lent to the host as an array.

A NumPy array cannot be invalidated, but a driver may free a mapping when it ends. So the driver's mapping is used only
where it is the memory itself, which the array keeps alive. Elsewhere the array is a copy, as the driver's would be.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import pyopencl as cl
from numpy.typing import NDArray

from clarion.compute._context_base import ContextBase
from clarion.compute._memory.allocation import keep_with
from clarion.compute._memory.transfer import Transfer
from clarion.compute._queues.event import Event
from clarion.compute._queues.queue import After
from clarion.compute.checks import choice
from clarion.errors import ArgumentError

MAPPED = "it is mapped to the host: leave the `with` block of its map(), or call unmap(), first"
_FLAGS: dict[str, Any] = {
    "read": cl.map_flags.READ,
    "write": cl.map_flags.WRITE_INVALIDATE_REGION,
    "read_write": cl.map_flags.READ | cl.map_flags.WRITE,
}


class Mappable(Protocol):
    """What a map needs of a Buffer or an Image."""

    _state_changes: int

    @property
    def context(self) -> ContextBase: ...

    @property
    def _allocation(self) -> object: ...


class MemoryMap:
    """Made by `map`, which does not wait. `with` gives the array, and unmaps at the end of the block.

    `event` ends when the array is ready. An array that is kept too long never points to freed memory.

    `zero_copy` tells whether the array is the memory itself. It is true for whole rows of "pinned" and "host" buffers,
    and of any buffer on a CPU. Otherwise the array is a copy, which `unmap` writes back.
    """

    event: Event
    _array: NDArray[Any]
    _end: Callable[..., Any]

    def __init__(self, memory: Mappable, access: str, transfer: Transfer) -> None:
        self.access = choice("a map's access", access, _FLAGS)
        self.zero_copy = False
        self._memory: Mappable | None = memory
        self._transfer = transfer
        self._unlock: Callable[[], None] = lambda: None
        self._state_changes = memory._state_changes

    def __repr__(self) -> str:
        return f"<MemoryMap of {self._memory}, {self.access}>" if self._memory is not None else "<MemoryMap, ended>"

    @property
    def array(self) -> NDArray[Any]:
        """Wait until the contents are there, and give them."""
        self._check_open()
        self.event.wait()
        if self.access == "read":
            self._array.flags.writeable = False
        return self._array

    def unmap(self, *, after: After = None) -> Event:
        """Queue the return of the memory to the device. The array becomes read-only, and its contents undefined."""
        memory = self._check_open()
        transfer = Transfer(memory.context, self._transfer.queue, after)
        array = self.array
        array.flags.writeable = False
        was_interrupted = memory._state_changes != self._state_changes
        self._memory = None
        self._unlock()
        end = self._end
        del self._array, self._end
        if self.zero_copy:
            return transfer.on_device("unmap", [(end, (), array.nbytes)])
        if self.access == "read":
            return transfer.on_device("unmap", [])
        if was_interrupted:
            raise ArgumentError("the changes are lost: a map must end before its memory's release or `acquire` block")
        written: Event = end(array, queue=transfer.queue, after=transfer.after)
        return written

    def __enter__(self) -> NDArray[Any]:
        return self.array

    def __exit__(self, *exception: object) -> None:
        if self._memory is not None:
            self.unmap().wait()

    def _check_open(self) -> Mappable:
        if self._memory is None:
            raise ArgumentError("the map has ended")
        return self._memory

    def _begin_in_place(self, enqueue: Callable[..., Any], nbytes: int, shaped: Callable[..., NDArray[Any]]) -> None:
        """Map the memory itself.

        `enqueue` gives the driver's bytes, an event and any pitches. `shaped` makes the user's array from the bytes and
        the pitches.
        """

        def command(queue: cl.CommandQueue, wait_for: Any) -> Any:
            data, event, *pitches = enqueue(queue, flags=_FLAGS[self.access], wait_for=wait_for, is_blocking=False)
            keep_with(data, self._check_open()._allocation)
            self._array, self._end = shaped(data, *pitches), data.base.release
            return event

        self.event, self.zero_copy = self._transfer.on_device("map", [(command, (), nbytes)]), True

    def _begin_with_copy(self, array: NDArray[Any], read: Callable[..., Event], write: Callable[..., Event]) -> None:
        self._array, self._end = array, write
        if self.access == "write":
            self.event = self._transfer.on_device("map", [])
        else:
            self.event = read(array, queue=self._transfer.queue, after=self._transfer.after)

    def _lock(self, lock: Callable[[], Callable[[], None]]) -> None:
        """Keep kernels and transfers off the memory. `lock` does that, and gives the function that undoes it."""
        memory = self._check_open()
        # A shared object has none, and only its `acquire` decides whether it is usable.
        if memory._allocation is not None:
            self._unlock = lock()
