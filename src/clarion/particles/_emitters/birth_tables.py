"""Keeps the arrays of a system's mesh and picture emitters on the device."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import DeviceError

if TYPE_CHECKING:
    from clarion import Buffer, Context

# The fields of a C struct. An array of 32-bit items becomes the index of its first word, and None becomes 0.
Table = tuple[NDArray[Any] | int | None, ...]


class BirthTables:
    """One buffer of words: each emitter's struct, then the arrays. An array is uploaded once, and must not change.

    A new array takes the room of one as long that is no longer needed, so a mesh that deforms allocates nothing.
    """

    def __init__(self, ctx: Context) -> None:
        self._context = ctx
        self.buffer: Buffer | None = None
        self.starts: list[int] = []  # the first word of each struct
        self._tables: Sequence[Table] = ()
        self._placed: dict[int, tuple[NDArray[Any], int]] = {}  # by id: an array, and its first word
        self._spare: list[tuple[int, int]] = []  # the length and first word of room that is free

    def update(self, tables: Sequence[Table]) -> None:
        """There is one table for each emitter; it is empty if the emitter needs none."""
        if list(map(id, tables)) == list(map(id, self._tables)):
            return
        starts = list(itertools.accumulate(map(len, tables), initial=0))
        fields = list(itertools.chain(*tables))
        arrays = {id(field): field for field in fields if isinstance(field, np.ndarray)}
        self._tables = ()  # in case the device has no room
        if starts != self.starts or not self._reuse_room(arrays):
            self._allocate(starts[-1], arrays)
        if self.buffer is not None:
            words = [self._placed[id(field)][1] if isinstance(field, np.ndarray) else field or 0 for field in fields]
            self.buffer.write_async(np.array(words, "u4"))
        self._tables, self.starts = tables, starts

    def _reuse_room(self, arrays: dict[int, NDArray[Any]]) -> bool:
        for key in [key for key in self._placed if key not in arrays]:
            array, first = self._placed.pop(key)
            self._spare.append((array.nbytes, first))
        for key, array in arrays.items():
            if key not in self._placed:
                room = next((room for room in self._spare if room[0] == array.nbytes), None)
                if room is None:
                    return False
                self._spare.remove(room)
                self._upload(array, room[1])
        return True

    def _allocate(self, first: int, arrays: dict[int, NDArray[Any]]) -> None:
        self.buffer, self.starts, self._placed, self._spare = None, [], {}, []
        *firsts, total = itertools.accumulate((array.nbytes // 4 for array in arrays.values()), initial=first)
        if total >= 2**32:
            raise DeviceError(f"emitters: their meshes and pictures take {total / 2**28:.0f} GiB; the limit is 16")
        if total:
            self.buffer = self._context.empty(total, "u4")
        for array, start in zip(arrays.values(), firsts, strict=True):
            self._upload(array, start)

    def _upload(self, array: NDArray[Any], first: int) -> None:
        assert self.buffer is not None
        self.buffer.write_async(array.reshape(-1).view("u4"), first)
        self._placed[id(array)] = array, first
