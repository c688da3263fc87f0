"""The part of a Context that makes buffers, images and samplers."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.compute._context_base import ContextBase
from clarion.compute._driver import driver_call
from clarion.compute._images.image import Image
from clarion.compute._images.image_base import as_pixels
from clarion.compute._images.image_format import ImageFormat, as_kind, stored_formats
from clarion.compute._images.image_making import allocate_image, upload_image
from clarion.compute._images.sampler import Sampler
from clarion.compute._launch.arrays import is_array
from clarion.compute._memory.allocation import ACCESSES, Allocation, page_aligned, pinned_bytes, why_not_in_place
from clarion.compute._memory.buffer import Buffer
from clarion.compute._memory.shapes import Layout, elements_of
from clarion.compute._memory.transfer import as_bytes
from clarion.compute.checks import Shape, as_flag, as_shape, choice
from clarion.errors import ArgumentError
from clarion.files.pictures import Picture
from clarion.types.convert import as_array
from clarion.types.datatype import DataType, TypeLike, as_type
from clarion.types.elements import Values, as_elements


class MemoryFactory(ContextBase):
    """The methods of a Context that make memory.

    A buffer's `memory` is "device", "pinned" or "host". `access` is what kernels may do with a buffer or an image:
    "read_write", "read_only" or "write_only".
    """

    def buffer(
        self, array: Values, dtype: TypeLike | None = None, *, memory: str = "device", access: str = "read_write"
    ) -> Buffer:
        """Copy an array to the device, converting it to `dtype` if given. A vector's lanes are the last axis.

        With memory="host" nothing is copied: the array itself holds the buffer's contents.
        """
        given: Any = as_array(array) if dtype is None else array
        element = as_type(given.dtype if dtype is None else dtype)
        # `write` converts an array, so that one too large for the device is refused before it is copied.
        values = np.atleast_1d(given if isinstance(given, np.ndarray) else as_elements(given, element))
        shape = elements_of(values.shape, element)
        if memory == "host":
            host = _backing(array, element)
            return Buffer(self, shape, element, allocation=Allocation(self, host.nbytes, memory, access, host))
        buffer = self.empty(shape, element, memory=memory, access=access)
        buffer.write(values)
        return buffer

    def empty(self, shape: Shape, dtype: TypeLike, *, memory: str = "device", access: str = "read_write") -> Buffer:
        """A buffer of `shape` elements, with undefined contents."""
        elements, element = as_shape(shape, "a buffer's shape") or (1,), as_type(dtype)
        allocation = Allocation(self, math.prod(elements) * element.itemsize, memory, access)
        return Buffer(self, elements, element, allocation=allocation)

    def zeros(self, shape: Shape, dtype: TypeLike, *, memory: str = "device", access: str = "read_write") -> Buffer:
        """A buffer of `shape` elements, all zero."""
        buffer = self.empty(shape, dtype, memory=memory, access=access)
        buffer._fill_bytes(b"\0")
        return buffer

    def empty_like(
        self, array: Values, dtype: TypeLike | None = None, *, memory: str = "device", access: str = "read_write"
    ) -> Buffer:
        """A buffer with the `shape` of a buffer or an array, and its type unless `dtype` is given."""
        return self.empty(*_layout_like(array, dtype), memory=memory, access=access)

    def zeros_like(
        self, array: Values, dtype: TypeLike | None = None, *, memory: str = "device", access: str = "read_write"
    ) -> Buffer:
        """As `empty_like`, but all zero."""
        return self.zeros(*_layout_like(array, dtype), memory=memory, access=access)

    def from_dlpack(self, array: Any, *, copy: bool | None = None) -> Buffer:
        """A buffer of any library's array that has `__dlpack__`. A CPU works in the array's own memory if it can.

        With copy=True the memory is never shared. With copy=False it is, or a BufferError says why not.
        """
        from clarion.compute._memory import dlpack

        if copy is not None:
            as_flag(copy, "copy")
        if isinstance(array, Buffer) and array.context is self:
            return array.copy() if copy else array.view()
        return dlpack.adopt(self, array, copy)

    def pinned_array(self, shape: Shape, dtype: TypeLike) -> NDArray[Any]:
        """A NumPy array in page-locked memory, with undefined contents. Transfers to and from it are the quickest."""
        return _array_in(partial(pinned_bytes, self), shape, dtype)

    def host_array(self, shape: Shape, dtype: TypeLike) -> NDArray[Any]:
        """A NumPy array with undefined contents, aligned so that `buffer(array, memory="host")` can work in place."""
        return _array_in(page_aligned, shape, dtype)

    @property
    def has_zero_copy(self) -> bool:
        """Whether a `host_array` shows a kernel's writes to its buffer as soon as the kernel ends, with no map or read.

        OpenCL lets a driver work on a copy instead, so this is tried once. It is False for any device but a CPU.
        """
        return self.device.kind == "cpu" and self.cached(_try_zero_copy)

    def image(
        self, array: ArrayLike | Picture, kind: str | None = None, format: str | None = None, *,
        access: str = "read_write",
    ) -> Image:  # fmt: skip
        """Copy an array of rows, columns and channels, a picture's file or a Pillow image to the device.

        uint8 and uint16 are normalised by default.
        `kind` is "1d", "2d", "3d", "1d_array" or "2d_array", and `format` a name such as "rgba16f" or "r8ui".
        """
        pixels = as_pixels(array, None if format is None else ImageFormat(format))
        return upload_image(self, pixels, kind, format, access)

    def empty_image(
        self, size: Shape, format: str = "rgba8", kind: str | None = None, *, access: str = "read_write"
    ) -> Image:
        """An image with undefined contents. `size` is the width, then any height, then any depth or layers."""
        extent = as_shape(size, "an image's size", least=1)
        return allocate_image(self, extent, ImageFormat(format), kind, access)

    def image_formats(self, kind: str = "2d", *, access: str = "read_write") -> list[ImageFormat]:
        """The formats in which this device can make an image of a kind. Empty if it has no images."""
        flags = ACCESSES[choice("access", access, ACCESSES)]
        with driver_call("list the image formats"):
            return list(stored_formats(self._raw, as_kind(kind), flags))

    def sampler(self, filter: str = "nearest", address: str = "clamp_to_edge", normalized: bool = False) -> Sampler:
        """An argument for a `sampler_t`. With `normalized`, coordinates run from 0 to 1 instead of counting pixels.

        `filter` is "nearest" or "linear". `address` is "clamp_to_edge", "clamp", "repeat", "mirrored_repeat" or "none".
        """
        sampler = Sampler(self, filter, address, normalized)
        # Samplers are kept for good, as a driver need not keep one alive for queued launches. Only a few can exist.
        kept: Sampler = self._samplers.setdefault(repr(sampler), sampler)
        return kept


def _array_in(allocate: Callable[[int], NDArray[np.uint8]], shape: Shape, dtype: TypeLike) -> NDArray[Any]:
    element, size = as_type(dtype), as_shape(shape, "an array's shape")
    size = size if element.lanes == 1 else (*size, element.lanes)
    return np.ndarray(size, element.scalar, allocate(math.prod(size) * element.scalar.itemsize))


def _try_zero_copy(context: MemoryFactory) -> bool:
    array = context.host_array(4096, "u4")
    array[:] = 0
    buffer = context.buffer(array, memory="host")
    buffer.fill(1).wait()
    return bool(array.all())


def _backing(array: Any, element: DataType) -> NDArray[np.uint8]:
    """An array's own bytes, if a kernel can work in them."""
    if problem := why_not_in_place(array, element):
        raise ArgumentError(
            f'memory="host" needs an array that is laid out as {element} on the device, but this one {problem}: '
            'use ctx.empty(shape, dtype, memory="host"), and write to that'
        )
    return as_bytes(array)


def _layout_like(array: Any, dtype: TypeLike | None) -> Layout:
    if is_array(array):
        from clarion.compute._memory.foreign import element_of

        element = element_of(array)
        shape = tuple(array.shape) + element.dtype.shape
    else:
        array = array if isinstance(array, Buffer | Image) else as_array(array)
        shape = array.shape
        element = array.type if isinstance(array, Buffer) else array.dtype
    element = as_type(element if dtype is None else dtype)
    return elements_of(shape or (1,), element), element
