"""Host memory for readings. It is used again once its arrays are dropped, as fresh pages cost more than the copy."""

from __future__ import annotations

import weakref
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from clarion import Buffer, Context

_MOST_KEPT = 2**24  # rows


class Block(NamedTuple):
    memory: NDArray[Any]
    buffer: Buffer | None  # the same memory, if the device can write there


class Column:
    """Lends arrays with rows of one type and shape."""

    def __init__(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
        self.dtype, self.shape = dtype, shape
        self._spare: deque[Block] = deque(maxlen=1)
        self._lent: dict[int, Block] = {}  # held here, so that an array keeps no buffer, and so no context, alive

    def lend(self, ctx: Context, rows: int, *, in_place: bool) -> tuple[NDArray[Any], Buffer | None]:
        """Returns an array and, if `in_place`, a buffer over it. It is reused once the array and its views are gone."""
        if not 0 < rows <= _MOST_KEPT:
            return np.empty((rows, *self.shape), self.dtype), None
        block = self._spare.pop() if self._spare else None
        if block is None or not rows <= len(block.memory) <= 2 * rows or (block.buffer is not None) != in_place:
            memory = ctx.host_array((rows + rows // 8, *self.shape), self.dtype)  # a count that wavers still fits
            block = Block(memory, ctx.buffer(memory, memory="host") if in_place else None)
        # Views hold on to the last array in their chain of bases, and the memoryview ends that chain here.
        loan = np.frombuffer(block.memory[:rows].data, self.dtype)
        self._lent[id(block)] = block
        weakref.finalize(loan, _give_back, weakref.ref(self), id(block)).atexit = False
        return loan.reshape(rows, *self.shape), block.buffer


def _give_back(lender: weakref.ref[Column], key: int) -> None:
    if column := lender():
        column._spare.append(column._lent.pop(key))
