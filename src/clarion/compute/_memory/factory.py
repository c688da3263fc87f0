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
        """Copy an array to the device, converting it to `dtype` if one is given.

        A vector's lanes are the last axis. Floats may be rounded to a narrower type. Structs are given as they are to a
        kernel, in a list or as an array of records.

        `memory` says where the contents lie:

        - "device" is the device's own memory.
        - "pinned" is host memory that the driver allocates (`CL_MEM_ALLOC_HOST_PTR`).
        - "host" is the array itself (`CL_MEM_USE_HOST_PTR`), which must already have the device's layout. A GPU may
          cache it, so reach it only through `map` or a transfer unless `has_zero_copy` is true.

        `access` promises what kernels will do: "read_write", "read_only" or "write_only". The host may still read and
        write. Launches do not check the promise, and OpenCL leaves a broken one undefined.

        A buffer above `device.max_allocation`, or one that takes this process past `device.memory`, raises
        `DeviceError`.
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
        """A buffer of `shape` elements, with undefined contents.

        `memory` and `access` are as for `buffer`. With memory="host", the contents lie in a new page-aligned array.
        """
        elements, element = as_shape(shape, "a buffer's shape") or (1,), as_type(dtype)
        allocation = Allocation(self, math.prod(elements) * element.itemsize, memory, access)
        return Buffer(self, elements, element, allocation=allocation)

    def zeros(self, shape: Shape, dtype: TypeLike, *, memory: str = "device", access: str = "read_write") -> Buffer:
        """A buffer of `shape` elements, all zero.

        The fill is queued on the context's queue, so work on other queues must wait for a `ctx.queue.marker()`.
        """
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
        """Make a buffer from any library's array that has `__dlpack__`.

        A CPU works in the array's own memory, if that is writable, C-contiguous and on the host. Otherwise the array is
        copied through the host. Before 2.2.5, NumPy may mark an array that it imported as read-only, so that one is
        copied.

        `copy=True` always copies. `copy=False` raises `BufferError` where a copy is needed.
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
        """Copy an array, a picture file or a Pillow image to the device.

        An array's axes are any depth or layers, the rows, the columns and the channels. The last may be left out for
        one channel. `kind` is "1d", "2d", "3d", "1d_array" or "2d_array". It defaults to "1d" for one axis, "2d" for
        two or three, and "3d" for four.

        `format` is a name such as "rgba16f" or "r8ui". By default uint8 and uint16 are normalised, other integers stay
        integers, and 64-bit numbers are stored in 32 bits. Values are never scaled. An integer format refuses floats,
        and integers that do not fit.

        `access` limits kernels, and not the host: "read_write", "read_only" or "write_only".

        Pictures are read as follows:

        - A palette or a transparent colour gives its colours, with alpha if any is transparent. With format="r8ui", a
          Pillow image gives its palette indices.
        - CMYK, YCbCr and Lab give RGB. An embedded colour profile is ignored.
        - Greys keep their depth, as in "r16" or "r32f". Colours of 16 bits give 8, as Pillow reads them.
        - A photo with an EXIF orientation is turned upright.

        Particle emitters and sprites read the same files. They take float greys from 0 for black to 1 for white, and
        scale a wider range to fit, with a warning. They take a 32-bit picture of whole numbers up to 255 as 8 bits, and
        one of integers up to 65,535 as 16.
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
        """Make the argument for a `sampler_t`.

        `filter` is "nearest", or "linear" for formats that are read as floats. With `normalized`, coordinates run from
        0 to 1 instead of counting pixels.

        `address` says what lies beyond the edge: "clamp_to_edge", "clamp" (zero) or "none" (undefined). With
        `normalized`, it may also be "repeat" or "mirrored_repeat".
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
