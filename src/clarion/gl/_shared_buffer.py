"""Vertex, index and other buffers that both APIs use."""

from __future__ import annotations

import math

from clarion.compute import Buffer, Context
from clarion.compute.checks import Shape, as_shape
from clarion.compute.memory_state import clear, set_unusable
from clarion.errors import ArgumentError, SharingError
from clarion.gl._names import gl_name
from clarion.gl._objects import BufferObject
from clarion.gl._shared import NOT_ACQUIRED, Shared
from clarion.types.datatype import DataType, TypeLike, as_type


class SharedBuffer(Shared[Buffer]):
    """A new GL buffer of `shape` elements, all zero. It is zero copy on every route but "copy"."""

    def __init__(self, ctx: Context, shape: Shape, dtype: TypeLike) -> None:
        elements, element = as_shape(shape, "a buffer's shape") or (1,), as_type(dtype)
        self._begin(ctx)
        nbytes, limit = math.prod(elements) * element.itemsize, ctx.device.max_allocation
        if nbytes > limit:
            raise SharingError(f"cannot share {nbytes:,} bytes: a buffer on {ctx.device.name} holds at most {limit:,}")
        link = self._route.allocate(nbytes or 4)  # neither API has empty buffers
        self._attach(BufferObject(self._owned.api, link.glo), link)
        self._hold(elements, element)
        with self.acquire("write") as buffer:
            clear(buffer)

    def _hold(self, elements: tuple[int, ...], element: DataType) -> None:
        self._held = Buffer(self.context, elements, element, self._link.memory if math.prod(elements) else None)
        set_unusable(self._held, NOT_ACQUIRED)

    def __len__(self) -> int:
        return len(self._held)

    @property
    def type(self) -> DataType:
        return self._held.type

    @property
    def nbytes(self) -> int:
        return self._held.nbytes


def share_buffer(ctx: Context, buffer: object, dtype: TypeLike) -> SharedBuffer:
    """Shares an existing buffer, given as a GL name or as a ModernGL or pyglet object, as elements of `dtype`.

    Types of three lanes are refused, since OpenGL usually packs them and OpenCL pads them. Share packed vertices as
    "f4", and padded ones as `clarion.float4`, which a `float3 *` parameter takes too.
    """
    shared, element = SharedBuffer.__new__(SharedBuffer), as_type(dtype)
    if element.lanes == 3:  # the size alone cannot tell packed data from padded
        raise ArgumentError(
            f"a {element} takes {element.itemsize} bytes, but OpenGL's vectors of three are mostly packed: "
            f'share packed data as "{element.scalar.str[1:]}" and use vload3 and vstore3, '
            f"or padded data as clarion.{element.name[:-1]}4"
        )
    shared._begin(ctx)
    target = BufferObject(shared._owned.api, gl_name(buffer, "buffer"))
    if not target.nbytes:
        raise SharingError(f"buffer {target.name} has no storage: give it a size first")
    count, rest = divmod(target.nbytes, element.itemsize)
    if rest:
        raise ArgumentError(
            f"buffer {target.name} has {target.nbytes:,} bytes, which is not a whole number of {element} "
            f"at {element.itemsize} bytes each"
        )
    shared._attach(target, shared._route.link(target))
    shared._hold((count,), element)
    return shared
