"""The part of a Context that makes buffers, images and samplers."""

import numpy as np
from numpy.typing import ArrayLike
from clarion.compute._buffer import Buffer
from clarion.compute._image import Image
from clarion.compute._image_format import ImageFormat, as_kind, stored_formats
from clarion.compute._image_making import allocate_image, upload_image
from clarion.compute._sizes import Shape, as_shape
from clarion.types._convert import as_array
from clarion.types._datatype import TypeLike, as_type
from clarion.compute._driver import driver_call
from clarion.compute._sampler import Sampler
from clarion.errors import ArgumentError


class MemoryFactory:
    def buffer(self, array: ArrayLike, type: TypeLike | None = None) -> Buffer:
        """Copy an array to the device, converting it to `type` if given. A vector's lanes are the last axis."""
        values = np.atleast_1d(as_array(array))
        element = as_type(values.dtype if type is None else type)
        shape = values.shape
        if element.lanes > 1 and shape != (0,):
            if shape[-1] != element.lanes:
                raise ArgumentError(f"a buffer of {element} needs an array of shape (n, {element.lanes}), not {shape}")
            shape = shape[:-1] or (1,)
        buffer = Buffer(self, shape, element)
        buffer.write(values)
        return buffer

    def empty(self, shape: Shape, type: TypeLike) -> Buffer:
        """A buffer of `shape` elements, with undefined contents."""
        return Buffer(self, as_shape(shape, "a buffer's shape") or (1,), as_type(type))

    def zeros(self, shape: Shape, type: TypeLike) -> Buffer:
        """A buffer of `shape` elements, all zero."""
        buffer = self.empty(shape, type)
        buffer._fill_bytes(b"\0")
        return buffer

    def image(self, array: ArrayLike, kind: str | None = None, format: str | None = None) -> Image:
        """Copy an array of rows, columns and channels to the device. uint8 and uint16 are normalised by default.

        `kind` is "1d", "2d", "3d", "1d_array" or "2d_array", and `format` a name such as "rgba16f" or "r8ui".
        """
        return upload_image(self, as_array(array), kind, format)

    def empty_image(self, size: Shape, format: str = "rgba8", kind: str | None = None) -> Image:
        """An image with undefined contents. `size` is the width, then any height, then any depth or layers."""
        return allocate_image(self, as_shape(size, "an image's size", least=1), ImageFormat(format), kind)

    def image_formats(self, kind: str = "2d") -> list[ImageFormat]:
        """The formats in which this device can make an image of a kind. Empty if it has no images."""
        with driver_call("list the image formats"):
            return list(stored_formats(self._raw, as_kind(kind)))

    def sampler(self, filter: str = "nearest", address: str = "clamp_to_edge", normalized: bool = False) -> Sampler:
        """An argument for a `sampler_t`. With `normalized`, coordinates run from 0 to 1 instead of counting pixels.

        `filter` is "nearest" or "linear". `address` is "clamp_to_edge", "clamp", "repeat", "mirrored_repeat" or "none".
        """
        sampler = Sampler(self, filter, address, normalized)
        # The few that can exist are kept: a driver need not hold on to one for the launches that it has queued.
        return self._samplers.setdefault(repr(sampler), sampler)
