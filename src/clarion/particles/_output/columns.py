"""Host memory for readings. It is used again once its arrays are dropped, as fresh pages cost more than the copy."""

from __future__ import annotations

import math
import weakref
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.algorithms._workspace import Workspace
from clarion.compute._memory.allocation import page_aligned

if TYPE_CHECKING:
    from clarion import Buffer, Context

_MOST_KEPT = 2**24  # rows


def can_work_in_place(ctx: Context) -> bool:
    """Whether the device writes to the very memory that a host buffer is made from. A driver may keep a copy."""
    return ctx.device.kind == "cpu" and Workspace.of(ctx).plan(_try_in_place)


def _try_in_place(workspace: Workspace) -> bool:
    memory = _allocate("u4", (4096,))
    memory[:] = 0
    buffer = workspace.context.buffer(memory, memory="host")
    buffer.fill(1).wait()
    return bool(memory.all())


def _allocate(kind: str, shape: tuple[int, ...]) -> NDArray[Any]:
    return page_aligned(math.prod(shape) * np.dtype(kind).itemsize).view(kind).reshape(shape)


class Block(NamedTuple):
    memory: NDArray[Any]
    buffer: Buffer | None  # the same memory, if the device can write there


class Column:
    """Lends arrays with rows of one type and shape."""

    def __init__(self, kind: str, shape: tuple[int, ...]) -> None:
        self.kind, self.shape = kind, shape
        self._spare: deque[Block] = deque(maxlen=1)
        self._lent: dict[int, Block] = {}  # held here, so that an array keeps no buffer, and so no context, alive

    def lend(self, ctx: Context, rows: int, *, in_place: bool) -> tuple[NDArray[Any], Buffer | None]:
        """An array and, if `in_place`, a buffer over it. The memory is the array's while it or a view of it lives."""
        if not 0 < rows <= _MOST_KEPT:
            return np.empty((rows, *self.shape), self.kind), None
        block = self._spare.pop() if self._spare else None
        if block is None or not rows <= len(block.memory) <= 2 * rows or (block.buffer is not None) != in_place:
            memory = _allocate(self.kind, (rows + rows // 8, *self.shape))  # a count that wavers still fits
            block = Block(memory, ctx.buffer(memory, memory="host") if in_place else None)
        # Views hold on to the last array in their chain of bases, and the memoryview ends that chain here.
        loan = np.frombuffer(block.memory[:rows].data, self.kind)
        self._lent[id(block)] = block
        weakref.finalize(loan, _give_back, weakref.ref(self), id(block)).atexit = False
        return loan.reshape(rows, *self.shape), block.buffer


def _give_back(lender: weakref.ref[Column], key: int) -> None:
    if column := lender():
        column._spare.append(column._lent.pop(key))
