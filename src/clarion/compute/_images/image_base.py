"""An image's layout, and whether it may be used."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike, NDArray

from clarion.compute._context_base import ContextBase
from clarion.compute._driver import driver_call
from clarion.compute._images.image_format import KINDS, ImageFormat, from_driver, with_channels
from clarion.compute._images.image_region import Region, region_of
from clarion.compute._memory.allocation import access_of
from clarion.compute._memory.buffer_base import BufferBase
from clarion.compute._memory.memory_map import MAPPED
from clarion.compute._resource import Releasable
from clarion.compute.checks import Shape, as_count, as_shape
from clarion.errors import ArgumentError, DeviceError
from clarion.files.pictures import is_picture, read_pixels
from clarion.types.convert import as_array, cast, describe

_AXIS_INFO = {
    "width": cl.image_info.WIDTH,
    "height": cl.image_info.HEIGHT,
    "depth": cl.image_info.DEPTH,
    "layers": cl.image_info.ARRAY_SIZE,
}


def as_pixels(values: Any, format: ImageFormat | None) -> NDArray[Any]:
    """The pixels of an array, a picture file or a Pillow image.

    For an integer format, a Pillow image with a palette gives its indices instead of its colours.
    """
    if type(values) is np.ndarray or not is_picture(values):
        return as_array(values)
    wants_indices = format is not None and not format.normalized and getattr(values, "mode", None) == "P"
    return as_array(values) if wants_indices else read_pixels(values, "image")


class ImageBase(Releasable):
    def __init__(
        self, context: ContextBase, raw: cl.Image, channels: int | None = None, allocation: object = None
    ) -> None:
        self.context = context
        with driver_call("describe an image"):
            kind = next((name for name, each in KINDS.items() if each.code == raw.type), None)
            if kind is None:
                raise DeviceError(f"an image must be of one of the kinds {', '.join(KINDS)}")
            self.kind: str = kind
            self.size: tuple[int, ...] = as_shape(
                [raw.get_image_info(_AXIS_INFO[axis]) for axis in KINDS[kind].limits], "an image's size"
            )
            self._stored = from_driver(raw.format)
            flags = raw.flags
        self.format: ImageFormat = with_channels(self._stored, channels or self._stored.channels)
        self.dtype: np.dtype[Any] = self.format.dtype
        self.shape: tuple[int, ...] = self.size[::-1] + ((self.format.channels,) if self.format.channels > 1 else ())
        self.nbytes: int = math.prod(self.size) * self._stored.channels * self.dtype.itemsize
        # What kernels may do with it, spelt as a parameter's qualifier.
        self.access: str = access_of(flags)
        self._state_changes = 0
        self._allocation = allocation
        self._raw: cl.Image | None = raw
        self._set_unusable(None)
        context._own(self)

    def __repr__(self) -> str:
        return f"<Image of {self.format}, {self.kind}, size {self.size}>"

    def release(self) -> None:
        """Give the memory back now, or once queued work has used it. Dropping the image does the same."""
        self._set_unusable("the image has been released")
        self._raw = self._allocation = None

    def _set_unusable(self, reason: str | None) -> None:
        self._unusable = reason
        self._state_changes += 1
        self._token = object()  # as a Buffer's: a new one makes kernels check the image again

    def _lock(self) -> Callable[[], None]:
        def unlock() -> None:
            if self._unusable == MAPPED:
                self._unusable = None

        self._unusable, self._token = MAPPED, object()
        return unlock

    def _usable(self) -> cl.Image:
        if self._unusable or self._raw is None:
            raise ArgumentError(self._unusable or "the image has been released")
        return self._raw

    def _part(self, offset: Shape | None, size: Shape | None) -> Region:
        return region_of(self.size, self._stored.channels * self.dtype.itemsize, offset, size)

    def _shape_of(self, part: Region) -> tuple[int, ...]:
        return part.size[::-1] + self.shape[len(self.size) :]

    def _place(self, buffer: object, need: str, row: Any, part: Region) -> tuple[Any, int]:
        """Check that a buffer can hold `part` as it is stored, and give its driver object and the row's first byte."""
        if not isinstance(buffer, BufferBase) or buffer.context is not self.context:
            raise ArgumentError(f"{need} of the same context, not {describe(buffer)}")
        buffer._check_usable()
        stored, lanes = self._stored.channels, buffer.type.lanes
        width = 4 if lanes == 3 else buffer.shape[-1]
        if buffer.dtype != self.dtype or not (len(buffer.shape) == 1 or width == stored or lanes == stored == 1):
            raise ArgumentError(f"a pixel of {self} is stored as {stored} {self.dtype}, which does not suit {buffer}")
        rest = buffer._block(as_count(0 if row is None else row, "a buffer's row"), None)
        if rest.nbytes < part.nbytes:
            raise ArgumentError(f"the pixels take {part.nbytes:,} bytes, but the buffer has room for {rest.nbytes:,}")
        if rest.span.start % part.pixel_bytes:
            raise ArgumentError(f"row {row} of {buffer} is not at a multiple of a pixel's {part.pixel_bytes} bytes")
        return buffer._raw, rest.span.start

    def _cast(self, values: ArrayLike) -> NDArray[Any]:
        try:
            return cast(as_array(values), self.dtype)
        except ArgumentError as error:
            raise ArgumentError(f"an image of {self.format} holds {self.dtype}: {error}") from None

    def _padded(self, pixels: NDArray[Any], channels: int) -> NDArray[Any]:
        """Add channels. Colours are 0 and alpha is 1, which is what a kernel reads for channels that are absent."""
        if pixels.shape[-1] == channels:
            return np.ascontiguousarray(pixels)
        padded = np.zeros((*pixels.shape[:-1], channels), self.dtype)
        padded[..., : pixels.shape[-1]] = pixels
        padded[..., 3] = np.iinfo(self.dtype).max if self.format.normalized else 1
        return padded
