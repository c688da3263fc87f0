"""A buffer's place in memory, its slices, and whether it may be used."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._driver import driver_call
from clarion.compute._memory.allocation import Allocation
from clarion.compute._memory.blocks import Block, block_of, overlap
from clarion.compute._memory.memory_map import MAPPED
from clarion.compute._memory.shapes import alignment_of, reinterpreted, reshaped, unsupported_index
from clarion.compute._resource import Releasable
from clarion.compute.checks import Shape
from clarion.errors import ArgumentError
from clarion.types.datatype import DataType, TypeLike, as_type


class BufferBase(Releasable):
    """A buffer, or a slice of one. `reshape` and `view` give slices too, which cover all of it.

    OpenCL has no sub-buffers of sub-buffers, so every slice's parent is the root buffer, which owns the memory.
    """

    _parent: BufferBase | None = None
    _slices: weakref.WeakSet[BufferBase] | None = None
    _start = 0  # in the root's bytes
    _maps: tuple[range, ...] = ()  # the root's bytes that are mapped
    _reason: str | None = None  # why this buffer itself is unusable
    _state_changes = 0  # how often it became usable or unusable, by which a map notices a release

    def __init__(
        self,
        context: ContextBase,
        elements: tuple[int, ...],
        type: DataType,
        raw: Any = None,
        allocation: Allocation | None = None,
    ) -> None:
        self.context = context
        self.type = type
        self.dtype: np.dtype[Any] = type.scalar
        self._elements = elements
        self.shape: tuple[int, ...] = self._with_lanes(elements)
        self.nbytes: int = math.prod(elements) * type.itemsize
        if raw is None:
            allocation = allocation or Allocation(context, self.nbytes)
            raw = allocation.raw
        self.memory: str = allocation.memory if allocation else "device"
        self.access: str = allocation.access if allocation else "read_write"
        self._allocation = allocation
        self._raw: cl.Buffer | None = raw
        self._refresh()
        context._own(self)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        notes = [note for note in (self.memory, self.access) if note not in ("device", "read_write")]
        return ", ".join([f"<Buffer of {self.type}", f"shape {self.shape}", *notes]) + ">"

    @property
    def size(self) -> int:
        """The product of `shape`, as in NumPy. So a vector counts once for each lane."""
        return math.prod(self.shape)

    def reshape(self, *shape: Shape) -> Self:
        """A buffer of another `shape` over the same memory. One length may be -1, as in NumPy.

        A vector's lanes count as the last axis. If that axis changes, the result holds plain numbers.
        """
        return self._view(0, *reshaped(self.shape, self.type, shape[0] if len(shape) == 1 else shape))

    def view(self, dtype: TypeLike | None = None) -> Self:
        """A buffer that takes the same bytes as another type. The last axis changes to suit, as in NumPy."""
        if dtype is None:
            return self._view(0, self._elements, self.type)
        wanted = as_type(dtype)
        if problem := self._why_misaligned(wanted):
            raise ArgumentError(problem)
        return self._view(0, *reinterpreted(self._elements, self.type, wanted))

    def release(self) -> None:
        """Give the memory back now, or once queued work has used it. Dropping the buffer and its slices does the same.

        Releasing a buffer releases its slices. Releasing a slice leaves the buffer as it is.
        """
        for each in list(self._slices or ()):
            each.release()
        self._parent = None
        self._set_unusable("the buffer has been released")
        self._raw = self._allocation = None

    @property
    def _root(self) -> BufferBase:
        return self if self._parent is None else self._parent

    def _slice(self, rows: slice) -> Self:
        try:
            start, stop, step = rows.indices(len(self))
        except (TypeError, ValueError):
            start = stop = step = 0
        if step != 1:
            raise unsupported_index(rows)
        block = self._block(start, max(stop - start, 0))
        return self._view(block.span.start, block.size, self.type)

    def _why_misaligned(self, type: DataType) -> str | None:
        """A CPU works in the user's own array, and its vector instructions crash on an address that is misaligned."""
        held = self._allocation
        if self.memory != "host" or held is None or held.alignment >= alignment_of(type):
            return None
        if self.context.device.kind != "cpu":
            return None
        return f"a {type} must be aligned to {alignment_of(type)} bytes, unlike this buffer's array: use buffer.copy()"

    def _view(self, offset: int, elements: tuple[int, ...], type: DataType) -> Self:
        root, start, nbytes = self._root, self._start + offset, math.prod(elements) * type.itemsize
        if self._reason or root._reason:
            raise ArgumentError(self._reason or root._reason)
        raw = root._raw if nbytes else None
        if nbytes == self.nbytes:
            raw = self._raw
        elif raw is not None:
            with driver_call("slice a buffer"):
                if start % (alignment := self.context.device._raw.mem_base_addr_align // 8):
                    step = alignment // math.gcd(alignment, nbytes // elements[0])
                    raise ArgumentError(
                        f"a slice's alignment on {self.context.device.name} is {alignment} bytes, which is every "
                        f"{step} rows here, but this one starts at byte {start:,}: move it, or give an offset to the "
                        "transfer or the kernel"
                    )
                raw = raw.get_sub_region(start, nbytes)
        view = self.__class__(self.context, elements, type, raw, root._allocation if nbytes else None)
        view._parent, view._start, view.memory, view.access = root, start, root.memory, root.access
        if root._slices is None:
            root._slices = weakref.WeakSet()
        root._slices.add(view)
        view._refresh()
        return view

    def _with_lanes(self, elements: tuple[int, ...]) -> tuple[int, ...]:
        return elements if self.type.lanes == 1 else (*elements, self.type.lanes)

    def _block(self, offset: Shape, size: Shape | None) -> Block:
        return block_of(self._elements, self.type.itemsize, offset, size)

    def _in_root(self, block: Block) -> range:
        span = block.span
        return range(self._start + span.start, self._start + span.stop)

    def _set_unusable(self, reason: str | None) -> None:
        self._reason = reason
        for each in (self, *(self._slices or ())):
            each._state_changes += 1
            each._refresh()

    def _refresh(self) -> None:
        root, own = self._root, range(self._start, self._start + self.nbytes)
        is_mapped = any(overlap(own, each) for each in root._maps)
        self._unusable = self._reason or root._reason or (MAPPED if is_mapped else None)
        # Kernels remember this token, not the buffer, so they keep no memory alive. A new token forces a new check.
        self._token = object()

    def _lock(self, block: Block) -> Callable[[], None]:
        root, span = self._root, self._in_root(block)

        def set_maps(maps: tuple[range, ...]) -> None:
            root._maps = maps
            for each in (root, *(root._slices or ())):
                each._refresh()

        set_maps((*root._maps, span))
        return lambda: set_maps(tuple(each for each in root._maps if each is not span))

    def _check_usable(self) -> None:
        if self._unusable:
            raise ArgumentError(self._unusable)
