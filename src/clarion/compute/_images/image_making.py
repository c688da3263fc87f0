"""Makes an image from an array, or from a size and a format."""

from __future__ import annotations

import math
from typing import Any

import pyopencl as cl
from numpy.typing import NDArray

from clarion.compute._context_base import ContextBase
from clarion.compute._driver import driver_call
from clarion.compute._images.image import Image
from clarion.compute._images.image_format import KINDS, ImageFormat, as_kind, format_for, stored_formats, to_driver
from clarion.compute._memory.allocation import ACCESSES, reserving
from clarion.compute.checks import choice
from clarion.errors import ArgumentError, DeviceError


class _Reservation:
    """Stands for an image's memory, which counts as in use while this object lives."""


def allocate_image(
    context: ContextBase, size: tuple[int, ...], format: ImageFormat, kind: str | None, access: str
) -> Image:
    if kind is None and not 1 <= len(size) <= 3:
        raise ArgumentError(f"an image's size has 1 to 3 numbers, not {len(size)}")
    kind, device = as_kind(f"{len(size)}d" if kind is None else kind), context.device
    code, limits = KINDS[kind]
    flags = ACCESSES[choice("access", access, ACCESSES)]
    if len(size) != len(limits):
        raise ArgumentError(f"the size of a {kind} image is ({', '.join(limits)}), not {size}")
    with driver_call("make an image"):
        formats = stored_formats(context._raw, kind, flags)
        if format not in formats:
            known = ", ".join(formats) or "none"
            raise DeviceError(f"{device.name} has no {kind} images of {format}: its formats are {known}")
        for count, (axis, query) in zip(size, limits.items(), strict=True):
            if count > (limit := getattr(device._raw, query)):
                raise DeviceError(f"a {kind} image's {axis} is at most {limit:,} on {device.name}, not {count:,}")
    description = cl.ImageDescriptor()
    description.image_type = code
    # PyOpenCL takes the number of layers from the third place, whatever the kind.
    width, height, depth = (*size, 1, 1)[:3]
    description.shape = (width, 1, height) if kind == "1d_array" else (width, height, depth)
    description.pitches = (0, 0)
    description.num_mip_levels = description.num_samples = 0
    stored, reservation = formats[format], _Reservation()
    with reserving(reservation, device, math.prod(size) * stored.channels * stored.dtype.itemsize, "image"):
        raw = cl.Image(context._raw, flags, to_driver(stored), desc=description)
    return Image(context, raw, format.channels, reservation)


def upload_image(context: ContextBase, array: NDArray[Any], kind: str | None, format: str | None, access: str) -> Image:
    kind = {1: "1d", 4: "3d"}.get(array.ndim, "2d") if kind is None else as_kind(kind)
    axes = list(KINDS[kind].limits)[::-1]
    channels = array.shape[-1] if array.ndim > len(axes) else 1
    if array.ndim - len(axes) not in (0, 1) or channels > 4:
        raise ArgumentError(
            f"a {kind} image needs an array of shape ({', '.join(axes)}), with up to 4 channels as a further axis, "
            f"not {array.shape}: for another kind, give kind="
        )
    if not array.size:
        raise ArgumentError(f"an image needs at least one pixel, but the array's shape is {array.shape}")
    chosen = format_for(array.dtype, channels) if format is None else ImageFormat(format)
    if chosen.channels != channels:
        raise ArgumentError(
            f"{chosen} has {chosen.channels} channels, but as a {kind} image an array of shape {array.shape} "
            f"has {channels}"
        )
    image = allocate_image(context, array.shape[: len(axes)][::-1], chosen, kind, access)
    image.shape = array.shape  # a last axis of one channel is kept
    image.write(array)
    return image
