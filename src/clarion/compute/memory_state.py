"""What packages that lend or alias memory need to know of a Buffer or an Image, beyond its public API."""

from typing import Any, TypeAlias

from clarion.compute._images.image import Image
from clarion.compute._images.image_format import ImageFormat
from clarion.compute._launch.arrays import is_array as is_pyopencl_array
from clarion.compute._memory.buffer import Buffer

__all__ = [
    "RawMemory",
    "check_holds_image",
    "clear",
    "is_pyopencl_array",
    "overlap",
    "raw_memory",
    "set_unusable",
    "start_together",
    "stored_format",
    "why_unusable",
]

RawMemory: TypeAlias = Any  # a PyOpenCL buffer or image, which other packages only pass on


def raw_memory(buffer: Buffer) -> RawMemory:
    """The driver's object, or None for an empty buffer. `Buffer(ctx, shape, type, raw)` is another view of it."""
    return buffer._raw


def why_unusable(memory: Buffer | Image) -> str | None:
    """The reason that launches and transfers give for refusing the memory, or None if they accept it."""
    return memory._unusable


def set_unusable(memory: Buffer | Image, reason: str | None) -> None:
    """Make launches and transfers refuse the memory with this reason. None makes them accept it again."""
    memory._set_unusable(reason)


def overlap(first: Buffer, second: Buffer) -> bool:
    """Whether two buffers or slices have any bytes in common."""
    return first._root is second._root and -first.nbytes < first._start - second._start < second.nbytes


def start_together(first: Buffer, second: Buffer) -> bool:
    """Whether two buffers or slices begin at the same byte of the same memory."""
    return first._root is second._root and first._start == second._start


def clear(buffer: Buffer) -> None:
    """Queue the zeroing of every byte, on the device, whatever the buffer's type."""
    buffer._fill_bytes(b"\0")


def stored_format(image: Image) -> ImageFormat:
    """The format on the device, which has four channels where the device lacks the image's own format."""
    return image._stored


def check_holds_image(buffer: object, image: Image, need: str) -> None:
    """Raise unless `buffer` is a Buffer that can hold the image's stored pixels. `need` starts the message."""
    image._place(buffer, need, 0, image._part(None, None))
