"""Pictures and volumes in device memory, which kernels reach through `read_image` and `write_image`."""

from __future__ import annotations

import math
import os
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike, DTypeLike, NDArray

from clarion.compute._devices import quirks
from clarion.compute._images.image_base import ImageBase, as_pixels
from clarion.compute._memory.buffer import Buffer
from clarion.compute._memory.memory_map import MemoryMap
from clarion.compute._memory.transfer import Transfer, deliver, for_numpy
from clarion.compute._queues.event import Event, ReadEvent
from clarion.compute._queues.queue import After, Queue
from clarion.compute.checks import Shape
from clarion.errors import ArgumentError
from clarion.files import as_path
from clarion.files.picture_file import save_picture
from clarion.files.pictures import Picture
from clarion.types.convert import describe
from clarion.types.datatype import as_type

if TYPE_CHECKING:
    from clarion.compute._context import Context


class Image(ImageBase):
    """An image on a device, made by a `Context`. Transfers take `queue` and `after` as a `Buffer`'s do.

    `size` starts with the width. `shape` and `dtype` are those of the array that `read` gives, whose axes run the
    other way and end with the channels: 640 by 480 "rgb8" pixels have the shape (480, 640, 3).
    A transfer's `offset`, `size` and `to` are ordered like `size`.

    Three channels are stored as four, and so are one or two where the driver lacks them. A write from the host sets the
    added colours to 0 and the added alpha to 1, and `read` drops them. `nbytes` and copies to and from buffers include
    them, so "rgb8" pairs with `uchar4`.

    Jupyter shows an image at up to 2,048 pixels a side. Floats run from 0 to 1, and plain integers from 0 to their
    largest.
    """

    context: Context

    def read(
        self, out: NDArray[Any] | None = None, *, offset: Shape | None = None, size: Shape | None = None,
        queue: Queue | None = None, after: After = None,
    ) -> NDArray[Any]:  # fmt: skip
        """Wait for the work queued so far, and give the pixels, in `out` if there is one."""
        return deliver(self._read(out, offset, size, Transfer(self.context, queue, after), block=True)[1], out)

    def read_async(
        self, out: NDArray[Any] | None = None, *, offset: Shape | None = None, size: Shape | None = None,
        queue: Queue | None = None, after: After = None,
    ) -> ReadEvent:  # fmt: skip
        """Queue a read. The event's `result()` waits for it and gives the array."""
        transfer = Transfer(self.context, queue, after)
        return transfer.read_event(*self._read(out, offset, size, transfer, block=False), out)

    def write(
        self,
        array: ArrayLike | Picture,
        offset: Shape | None = None,
        *,
        queue: Queue | None = None,
        after: After = None,
    ) -> None:
        """Store an array of the image's shape, or a smaller one at `offset`, and wait until it is there."""
        self._write(array, offset, Transfer(self.context, queue, after), block=True)

    def write_async(
        self,
        array: ArrayLike | Picture,
        offset: Shape | None = None,
        *,
        queue: Queue | None = None,
        after: After = None,
    ) -> Event:
        """Queue a write. The array may be dropped at once, but must not change until the event is done."""
        return self._write(array, offset, Transfer(self.context, queue, after), block=False)

    def fill(
        self, value: ArrayLike, *, offset: Shape | None = None, size: Shape | None = None,
        queue: Queue | None = None, after: After = None,
    ) -> Event:  # fmt: skip
        """Queue the setting of pixels to a number or to one per channel, as `read` would give them."""
        raw, part, pixel = self._usable(), self._part(offset, size), self._cast(value)
        if pixel.shape not in ((), (self.format.channels,)):
            raise ArgumentError(f"cannot fill an image of {self.format} with {describe(value)}")
        color = self._padded(np.broadcast_to(pixel, (self.format.channels,)), 4)
        if self.format == "bgra8":
            color = color[[2, 1, 0, 3]]
        if self.format.normalized:
            color = color / np.iinfo(self.dtype).max
        color = color.astype(f"{color.dtype.kind}4")
        commands = part.commands(cl.enqueue_fill_image, raw, color, part.origin, part.region)
        return Transfer(self.context, queue, after).on_device("fill an image", commands)

    def copy_to(
        self, other: Image | Buffer, *, offset: Shape | None = None, size: Shape | None = None,
        to: Shape | None = None, queue: Queue | None = None, after: After = None,
    ) -> Event:  # fmt: skip
        """Queue a copy to pixel `to` of an image of the same format, or of the pixels as stored to a buffer's row.

        Images may be of different kinds, and the regions may overlap. With no region, their sizes must match. On
        NVIDIA's driver, a copy between a 1D image array and a buffer goes through the host, and waits.
        """
        raw, part, transfer = self._usable(), self._part(offset, size), Transfer(self.context, queue, after)
        if not isinstance(other, Image):
            target, start = self._place(other, "copy_to needs an Image or a Buffer", to, part)
            if self._copies_by_host() or (start and quirks.mistakes_buffer_offsets(self.context.device._raw)):
                pixels = np.empty(part.nbytes, "u1")
                commands = part.commands(cl._cl._enqueue_read_image, raw, part.origin, part.region, pixels)
                commands += part.commands(cl._cl._enqueue_write_buffer, target, pixels, start)
            else:
                copy = cl._cl._enqueue_copy_image_to_buffer
                commands = part.commands(copy, raw, target, part.origin, part.region, start)
            return transfer.on_device("copy an image to a buffer", commands)
        if other.context is not self.context:
            raise ArgumentError("the other image belongs to another context")
        is_whole = offset is None and size is None and to is None
        if other._stored != self._stored or (is_whole and other.size != self.size):
            raise ArgumentError(f"cannot copy {self} to {other}: their formats must match, and their sizes if whole")
        extent = (*part.size, 1, 1)
        if math.prod(extent[len(other.size) :]) != 1:
            raise ArgumentError(f"pixels of size {part.size} do not fit an image of size {other.size}")
        there = other._part(to, extent[: len(other.size)])
        if other._usable() != raw and other.kind == self.kind != "1d_array":
            commands = part.commands(
                cl._cl._enqueue_copy_image, raw, other._raw, part.origin, there.origin, part.region
            )
            return transfer.on_device("copy an image", commands)
        # Through a buffer, as OpenCL refuses overlaps, and drivers disagree about where other kinds keep their layers.
        spare = Buffer(self.context, (part.nbytes // self.dtype.itemsize,), as_type(self.dtype))
        saved = self.copy_to(spare, offset=part.start, size=part.size, queue=queue, after=transfer.after)
        return other.copy_from(spare, to=there.start, size=there.size, queue=queue, after=saved)

    def copy_from(
        self, buffer: Buffer, *, offset: int = 0, size: Shape | None = None, to: Shape | None = None,
        queue: Queue | None = None, after: After = None,
    ) -> Event:  # fmt: skip
        """Queue a copy of pixels, laid out as they are stored, from row `offset` of a buffer to pixel `to`."""
        raw, part = self._usable(), self._part(to, size)
        source, start = self._place(buffer, "copy_from needs a Buffer", offset, part)
        if self._copies_by_host():
            pixels = np.empty(part.nbytes, "u1")
            commands = part.commands(cl._cl._enqueue_read_buffer, source, pixels, start)
            commands += part.commands(cl._cl._enqueue_write_image, raw, part.origin, part.region, pixels)
        else:
            commands = part.commands(cl._cl._enqueue_copy_buffer_to_image, source, raw, start, part.origin, part.region)
        return Transfer(self.context, queue, after).on_device("copy a buffer to an image", commands)

    def map(
        self, access: str = "read_write", *, offset: Shape | None = None, size: Shape | None = None,
        queue: Queue | None = None, after: After = None,
    ) -> MemoryMap:  # fmt: skip
        """Lend the pixels to the host, as `Buffer.map` does: `with image.map() as array`."""
        raw, part = self._usable(), self._part(offset, size)
        mapping, shape = MemoryMap(self, access, Transfer(self.context, queue, after)), self._shape_of(part)
        is_on_host = self._allocation is not None and self.context.device.kind == "cpu"
        if is_on_host and part.nbytes and self.format == self._stored:

            def shaped(data: NDArray[Any], row_pitch: int, slice_pitch: int) -> NDArray[Any]:
                pitches = part.pixel_bytes, slice_pitch if self.kind == "1d_array" else row_pitch, slice_pitch
                strides = (*pitches[: len(self.size)][::-1], self.dtype.itemsize)[: len(shape)]
                return np.lib.stride_tricks.as_strided(data, shape, strides)

            place: Any = {"origin": part.origin, "region": part.region, "shape": (1,), "dtype": self.dtype}
            mapping._begin_in_place(partial(cl.enqueue_map_image, img=raw, **place), part.nbytes, shaped)
        else:
            read = partial(self.read_async, offset=part.start, size=part.size)
            write = partial(self.write_async, offset=part.start)
            mapping._begin_with_copy(np.empty(shape, self.dtype), read, write)
        mapping._lock(self._lock)
        return mapping

    def save(self, path: str | os.PathLike[str]) -> None:
        """Wait for the work queued so far, and write the pixels in the format that the suffix names.

        - .npy keeps exactly the array that `read` gives.
        - .exr keeps the values that a kernel reads, unclipped.
        - .png and .tif have 8 bits, or 16 for a deeper image of one channel. A TIFF keeps "r16f", "r32f", "r16i" and
          "r32i" as they are.
        - Any other format that Pillow writes has 8 bits. If it has no alpha, a transparent image is laid over black,
          with a warning.

        In 8 or 16 bits, floats run from 0 for black to 1 for white, and negative values are black. Plain integers are
        scaled down only if the largest does not fit. One channel is grey, and two are red and green. Layers lie one
        below another. Missing folders are made.
        """
        from clarion.compute._images import image_picture

        target, array = as_path("Image.save: path", path), self.read()
        suffix, pixels = target.suffix.lower(), array.reshape(-1, self.size[0], self.format.channels)
        if suffix == ".npy":
            image_picture.save_array(array, target)
        elif suffix == ".exr":
            image_picture.save_exr(pixels, self.format, target)
        else:
            save_picture(image_picture.for_file(pixels, self.format, suffix), target, keep_alpha=True)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return for_numpy(self.read, dtype, copy)

    def _repr_png_(self) -> bytes | None:
        """Shows the image in Jupyter. A volume or a 2D array shows its middle layer."""
        from clarion.compute._images.image_picture import as_png

        if self._unusable:
            return None
        width, height, depth = (*self.size, 1, 1)[:3]
        pixels = self.read(offset=(0, 0, depth // 2), size=(width, height, 1)) if depth > 1 else self.read()
        return as_png(pixels.reshape(height, width, -1), self.format)

    @staticmethod
    def from_pyopencl(context: Context, image: cl.Image) -> Image:
        """The memory of a PyOpenCL `Image`, with no copy."""
        from clarion.compute._memory.foreign import adopt_image

        return adopt_image(Image, context, image)

    def to_pyopencl(self) -> cl.Image:
        """The PyOpenCL `Image` that holds the pixels, as they are stored."""
        return self._usable()

    def _copies_by_host(self) -> bool:
        return self.kind == "1d_array" and not quirks.copies_1d_arrays(self.context.device._raw)

    def _read(
        self, out: NDArray[Any] | None, offset: Shape | None, size: Shape | None, transfer: Transfer, *, block: bool
    ) -> tuple[Event, NDArray[Any]]:
        raw, part, is_padded = self._usable(), self._part(offset, size), self.format != self._stored
        shape = self._shape_of(part)
        padded = (*part.size[::-1], self._stored.channels) if is_padded else None
        array = transfer.read_destination(out, self.dtype, shape, padded, block=block)
        commands = part.commands(cl._cl._enqueue_read_image, raw, part.origin, part.region, array)
        event = transfer.with_host("read an image", commands, array, block=block)
        if is_padded:
            array = array[..., 2::-1] if self._stored == "bgra8" else array[..., : self.format.channels]
            array = array if array.shape == shape else array[..., 0]
        return event, array

    def _write(self, array: ArrayLike | Picture, offset: Shape | None, transfer: Transfer, *, block: bool) -> Event:
        raw, axes, given = self._usable(), len(self.size), self._cast(as_pixels(array, self.format))
        pixels = given[..., None] if given.ndim == axes else given
        size = pixels.shape[-2::-1]
        if pixels.shape[axes:] != (self.format.channels,) or (offset is None and size != self.size):
            raise ArgumentError(f"an array of shape {given.shape} does not suit an image of shape {self.shape}")
        if self._stored == "bgra8" != self.format:
            pixels = pixels[..., ::-1]
        part, data = self._part(offset, size), self._padded(pixels, self._stored.channels)
        commands = part.commands(cl._cl._enqueue_write_image, raw, part.origin, part.region, data)
        return transfer.with_host("write an image", commands, data, block=block)
