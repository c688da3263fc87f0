"""Pictures and volumes in device memory, which kernels reach through `read_image` and `write_image`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike, NDArray

from clarion.compute._buffer import Buffer
from clarion.compute._driver import Resource, driver_call
from clarion.compute._event import Event, ReadEvent
from clarion.compute._image_format import KINDS, ImageFormat, from_driver, with_channels
from clarion.compute._sizes import Shape, as_shape
from clarion.errors import ArgumentError, DeviceError
from clarion.types._convert import as_array, cast, describe

if TYPE_CHECKING:
    from clarion.compute._context import Context

_ORIGIN = (0, 0, 0)
_AXIS_INFO = {
    "width": cl.image_info.WIDTH,
    "height": cl.image_info.HEIGHT,
    "depth": cl.image_info.DEPTH,
    "layers": cl.image_info.ARRAY_SIZE,
}


class Image(Resource):
    """An image on a device, made by a `Context`. Transfers run on the context's queue, in order with its launches.

    `size` starts with the width. `shape` and `dtype` are those of the array that `read` gives, whose axes run the
    other way and end with the channels: 640 by 480 "rgb8" pixels have the shape (480, 640, 3).
    """

    def __init__(self, context: Context, raw: cl.Image, channels: int | None = None, allocation: object = None) -> None:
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
        self._access = (
            "read_only" if flags & cl.mem_flags.READ_ONLY else "write_only" if flags & cl.mem_flags.WRITE_ONLY else None
        )
        self._region = (*self.size, 1, 1)[:3]
        self._allocation = allocation
        self._raw: cl.Image | None = raw
        self._set_unusable(None)

    @classmethod
    def _wrap(cls, context: Context, raw: cl.Image, channels: int | None = None) -> Image:
        """Adopt an image that was made elsewhere. Stored channels beyond `channels` are padding."""
        return cls(context, raw, channels)

    def __repr__(self) -> str:
        return f"<Image of {self.format}, {self.kind}, size {self.size}>"

    def read(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Wait for the work queued so far, and give the pixels, in `out` if there is one."""
        raw, landing = self._usable(), self._landing(out)
        self.context.queue.finish()  # Ctrl-C can interrupt this wait, but not the transfer's
        with driver_call("read an image"):
            cl._cl._enqueue_read_image(self.context.queue._raw, raw, _ORIGIN, self._region, landing)
        return self._deliver(landing, out)

    def read_async(self, out: NDArray[Any] | None = None) -> ReadEvent:
        """Queue a read. The event's `result()` waits for it and gives the array."""
        raw, landing, queue = self._usable(), self._landing(out), self.context.queue
        with driver_call("read an image"):
            event = cl._cl._enqueue_read_image(queue._raw, raw, _ORIGIN, self._region, landing, is_blocking=False)
            queue._hold(event)
        return ReadEvent(event, queue, lambda: self._deliver(landing, out))

    def write(self, array: ArrayLike, offset: Shape | None = None) -> None:
        """Store an array of the image's shape, or a smaller one at `offset`, and wait until it is there."""
        self.write_async(array, offset).wait()

    def write_async(self, array: ArrayLike, offset: Shape | None = None) -> Event:
        """Queue a write. The array may be dropped at once, but must not change until the event is done."""
        raw, queue, axes = self._usable(), self.context.queue, len(self.size)
        given = self._cast(array)
        pixels = given[..., None] if given.ndim == axes else given
        size = pixels.shape[-2::-1]
        if pixels.shape[axes:] != (self.format.channels,) or (offset is None and size != self.size):
            raise ArgumentError(f"an array of shape {given.shape} does not suit an image of shape {self.shape}")
        start = (0,) * axes if offset is None else as_shape(offset, "offset")
        if len(start) != axes or any(a + n > limit for a, n, limit in zip(start, size, self.size, strict=True)):
            raise ArgumentError(f"pixels of size {size} at offset {start} do not fit an image of size {self.size}")
        with driver_call("write an image"):
            if not pixels.size:
                return Event(queue._marker(), queue)
            if self._stored == "bgra8" != self.format:
                pixels = pixels[..., ::-1]
            origin, region, data = (*start, 0, 0)[:3], (*size, 1, 1)[:3], self._padded(pixels, self._stored.channels)
            event = cl._cl._enqueue_write_image(queue._raw, raw, origin, region, data, is_blocking=False)
            queue._hold(event)
        return Event(event, queue)

    def fill(self, value: ArrayLike) -> Event:
        """Queue the setting of every pixel to a number or to one per channel, as `read` would give them."""
        raw, queue, pixel = self._usable(), self.context.queue, self._cast(value)
        if pixel.shape not in ((), (self.format.channels,)):
            raise ArgumentError(f"cannot fill an image of {self.format} with {describe(value)}")
        color = self._padded(np.broadcast_to(pixel, (self.format.channels,)), 4)
        if self.format == "bgra8":
            color = color[[2, 1, 0, 3]]
        if self.format.normalized:
            color = color / np.iinfo(self.dtype).max
        with driver_call("fill an image"):
            color = color.astype(f"{color.dtype.kind}4")
            return Event(cl.enqueue_fill_image(queue._raw, raw, color, _ORIGIN, self._region), queue)

    def copy_to(self, other: Image | Buffer) -> Event:
        """Queue a copy to an image of the same size and format, or of the pixels as stored to a buffer's start."""
        raw, queue = self._usable(), self.context.queue
        with driver_call("copy an image"):
            if not isinstance(other, Image):
                target = self._matching(other, "copy_to needs an Image or a Buffer")
                event = cl._cl._enqueue_copy_image_to_buffer(queue._raw, raw, target, _ORIGIN, self._region, 0)
            elif other.context is not self.context:
                raise ArgumentError("the other image belongs to another context")
            elif (other._stored, other.kind, other.size) != (self._stored, self.kind, self.size):
                raise ArgumentError(f"cannot copy {self} to {other}: their formats, kinds and sizes must match")
            elif other is self:
                event = queue._marker()
            else:
                event = cl._cl._enqueue_copy_image(queue._raw, raw, other._usable(), _ORIGIN, _ORIGIN, self._region)
        return Event(event, queue)

    def copy_from(self, buffer: Buffer) -> Event:
        """Queue a copy of the pixels, laid out as they are stored, from a buffer's start."""
        raw, queue, source = self._usable(), self.context.queue, self._matching(buffer, "copy_from needs a Buffer")
        with driver_call("copy a buffer to an image"):
            return Event(cl._cl._enqueue_copy_buffer_to_image(queue._raw, source, raw, 0, _ORIGIN, self._region), queue)

    def release(self) -> None:
        """Give the memory back now, or once queued work has used it. Dropping the image does the same."""
        self._set_unusable("the image has been released")
        self._raw = self._allocation = None

    def _set_unusable(self, reason: str | None) -> None:
        self._unusable = reason
        self._token = object()  # as a Buffer's: a new one makes kernels check the image again

    def _usable(self) -> cl.Image:
        if self._unusable or self._raw is None:
            raise ArgumentError(self._unusable or "the image has been released")
        return self._raw

    def _matching(self, buffer: object, need: str) -> Any:
        """The driver's object for a buffer in which each stored pixel is found in its right place."""
        if not isinstance(buffer, Buffer) or buffer.context is not self.context:
            raise ArgumentError(f"{need} of the same context, not {describe(buffer)}")
        buffer._check_usable()
        stored, lanes = self._stored.channels, buffer.type.lanes
        row = 4 if lanes == 3 else buffer.shape[-1]
        if buffer.dtype != self.dtype or not (len(buffer.shape) == 1 or row == stored or lanes == stored == 1):
            raise ArgumentError(f"a pixel of {self} is stored as {stored} {self.dtype}, which does not suit {buffer}")
        if buffer.nbytes < self.nbytes:
            raise ArgumentError(f"the image takes {self.nbytes:,} bytes, but the buffer has {buffer.nbytes:,}")
        return buffer._raw

    def _cast(self, values: ArrayLike) -> NDArray[Any]:
        try:
            return cast(as_array(values), self.dtype)
        except ArgumentError as error:
            raise ArgumentError(f"an image of {self.format} holds {self.dtype}: {error}") from None

    def _padded(self, pixels: NDArray[Any], channels: int) -> NDArray[Any]:
        """Added colours are 0 and an added alpha is 1, which is what a kernel reads for channels that are absent."""
        if pixels.shape[-1] == channels:
            return np.ascontiguousarray(pixels)
        padded = np.zeros((*pixels.shape[:-1], channels), self.dtype)
        padded[..., : pixels.shape[-1]] = pixels
        padded[..., 3] = np.iinfo(self.dtype).max if self.format.normalized else 1
        return padded

    def _landing(self, out: NDArray[Any] | None) -> NDArray[Any]:
        """The array that the driver reads into: `out` itself, where it has the device's layout."""
        is_padded = self.format != self._stored
        if out is not None:
            if not isinstance(out, np.ndarray) or (out.dtype, out.shape) != (self.dtype, self.shape):
                raise ArgumentError(
                    f"out must be an array of {self.dtype} with shape {self.shape}: got {describe(out)}"
                )
            if not out.flags.writeable:
                raise ArgumentError("out is read-only")
            if out.flags.c_contiguous and not is_padded:
                return out
        return np.empty((*self.size[::-1], self._stored.channels) if is_padded else self.shape, self.dtype)

    def _deliver(self, landing: NDArray[Any], out: NDArray[Any] | None) -> NDArray[Any]:
        values = landing
        if self.format != self._stored:
            values = landing[..., 2::-1] if self._stored == "bgra8" else landing[..., : self.format.channels]
            values = values.reshape(self.shape)
        if out is None:
            return np.ascontiguousarray(values)
        if out is not landing:
            out[...] = values
        return out
