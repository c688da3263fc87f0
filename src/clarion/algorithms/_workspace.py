"""What the algorithms keep for each context, and how they divide work on its device."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from clarion.compute import Buffer, Context, Device, Launch
from clarion.compute.interop import takes_inline_ptx
from clarion.types import uchar

Plan = TypeVar("Plan")
Launcher: TypeAlias = Callable[[str, int], Launch]  # from a kernel's name and a number of groups


@dataclass(frozen=True)
class Tuning:
    """Work is cut into chunks, one to a work-group. A group of 1 walks its chunk serially, which suits a CPU."""

    group: int
    max_chunks: int
    serial_tile: int = 32_768  # less is not worth waking another core for
    ptx: bool = False

    @staticmethod
    def choose(device: Device) -> Tuning:
        if device.prefers_long_loops or device.max_group < 256 or device.local_memory < 32_768:
            return Tuning(1, 2 * device.compute_units)
        return Tuning(256, 32 * device.compute_units, ptx=takes_inline_ptx(device.extensions))

    def split(self, count: int, tile: int) -> tuple[int, int]:
        """The number of chunks, which is at least 1, and their length, which is whole tiles."""
        length = -(-(count or 1) // (tile * self.max_chunks)) * tile
        return -(-(count or 1) // length), length


class Workspace:
    """A context's programs and scratch memory for the algorithms.

    Hold `lock` while queueing kernels that use the scratch memory, so that two calls' kernels do not interleave.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.tuning = Tuning.choose(context.device)
        self.lock = threading.Lock()
        self._plans: dict[Hashable, Any] = {}
        self._scratch: dict[str, Buffer] = {}

    @staticmethod
    def of(context: Context) -> Workspace:
        return context.cached(Workspace)

    def plan(self, make: Callable[..., Plan], *arguments: Hashable) -> Plan:
        """`make(self, *arguments)`, made once."""
        key = make, arguments
        found: Plan | None = self._plans.get(key)
        if found is None:
            found = self._plans[key] = make(self, *arguments)
        return found

    def build(self, name: str, max_registers: int | None = None, /, **defines: object) -> Launcher:
        """The kernels of `name`.cl, in their serial or their group form."""
        group = self.tuning.group
        path = Path(__file__).with_name(f"{name}.cl")
        program = self.context.program(path, {"GROUP": group, **defines}, max_registers=max_registers)
        return lru_cache(256)(lambda kernel, groups: program[kernel].over(groups * group, group))

    def scratch(self, name: str, nbytes: int) -> Buffer:
        """A buffer of at least `nbytes`, shared by every call that asks for this name."""
        if name not in self._scratch or self._scratch[name].nbytes < nbytes:
            self._scratch.pop(name, None)  # so that the two never count against the device's memory together
            self._scratch[name] = self.context.empty(nbytes, uchar)
        return self._scratch[name]
