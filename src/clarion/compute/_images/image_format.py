"""The kinds of image and the formats of their pixels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from clarion.errors import ArgumentError, DeviceError
from clarion.types.convert import describe


class Kind(NamedTuple):
    """An image's axes, each with the name of the device's limit on it."""

    code: cl.mem_object_type
    limits: dict[str, str]


_ROW = {"width": "image2d_max_width"}
_PLANE = {**_ROW, "height": "image2d_max_height"}
_LAYERS = {"layers": "image_max_array_size"}
KINDS = {
    "1d": Kind(cl.mem_object_type.IMAGE1D, _ROW),
    "2d": Kind(cl.mem_object_type.IMAGE2D, _PLANE),
    "3d": Kind(cl.mem_object_type.IMAGE3D, {axis: f"image3d_max_{axis}" for axis in ("width", "height", "depth")}),
    "1d_array": Kind(cl.mem_object_type.IMAGE1D_ARRAY, _ROW | _LAYERS),
    "2d_array": Kind(cl.mem_object_type.IMAGE2D_ARRAY, _PLANE | _LAYERS),
}

_ORDERS = {"r": cl.channel_order.R, "rg": cl.channel_order.RG, "rgba": cl.channel_order.RGBA}
_ORDERS |= {"bgra": cl.channel_order.BGRA}  # some drivers present a shared texture so
_CHANNEL_TYPES = {
    "8": (cl.channel_type.UNORM_INT8, "u1"), "16": (cl.channel_type.UNORM_INT16, "u2"),
    "8_snorm": (cl.channel_type.SNORM_INT8, "i1"), "16_snorm": (cl.channel_type.SNORM_INT16, "i2"),
    "16f": (cl.channel_type.HALF_FLOAT, "f2"), "32f": (cl.channel_type.FLOAT, "f4"),
    "8ui": (cl.channel_type.UNSIGNED_INT8, "u1"), "8i": (cl.channel_type.SIGNED_INT8, "i1"),
    "16ui": (cl.channel_type.UNSIGNED_INT16, "u2"), "16i": (cl.channel_type.SIGNED_INT16, "i2"),
    "32ui": (cl.channel_type.UNSIGNED_INT32, "u4"), "32i": (cl.channel_type.SIGNED_INT32, "i4"),
}  # fmt: skip
_SUFFIX_FOR_DTYPE = {
    "u1": "8", "u2": "16", "u4": "32ui", "u8": "32ui", "i1": "8i", "i2": "16i", "i4": "32i", "i8": "32i",
    "f2": "16f", "f4": "32f", "f8": "32f",
}  # fmt: skip
_NAMES = {order + suffix: (order, suffix) for order in ("r", "rg", "rgb", "rgba") for suffix in _CHANNEL_TYPES}
_NAMES["bgra8"] = ("bgra", "8")


class ImageFormat(str):
    """A pixel's layout. It is also its name, which is OpenGL's in lower case: "rgba8", "rg16f", "r32i".

    A pixel is `channels` numbers of `dtype`. A kernel sees those of a `normalized` format as floats up to 1.

    A name is `r`, `rg`, `rgb` or `rgba`, followed by a suffix. There is also `bgra8`. Python sees the stored values, so
    white in `rgba8` is 255.

    | Suffix | NumPy holds | A kernel calls |
    |---|---|---|
    | `8`, `16` | unsigned integers | `read_imagef`, giving 0 to 1 |
    | `8_snorm`, `16_snorm` | signed integers | `read_imagef`, giving -1 to 1 |
    | `16f`, `32f` | floats | `read_imagef` |
    | `8ui`, `16ui`, `32ui` | unsigned integers | `read_imageui` |
    | `8i`, `16i`, `32i` | signed integers | `read_imagei` |
    """

    __slots__ = ()

    def __new__(cls, name: str) -> ImageFormat:
        if not isinstance(name, str) or name not in _NAMES:
            raise ArgumentError(
                f"{describe(name)} is not an image format: "
                f"give r, rg, rgb or rgba followed by one of {', '.join(_CHANNEL_TYPES)}"
            )
        return super().__new__(cls, name)

    @property
    def channels(self) -> int:
        return len(_NAMES[self][0])

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_CHANNEL_TYPES[_NAMES[self][1]][1])

    @property
    def normalized(self) -> bool:
        return not self.endswith(("f", "i"))


def as_kind(kind: object) -> str:
    if not isinstance(kind, str) or kind.lower() not in KINDS:
        raise ArgumentError(f"an image's kind is one of {', '.join(KINDS)}, not {describe(kind)}")
    return kind.lower()


def format_for(dtype: np.dtype[Any], channels: int) -> ImageFormat:
    if (suffix := _SUFFIX_FOR_DTYPE.get(dtype.str[1:])) is None:
        raise ArgumentError(f"no image format holds {dtype} values: convert them first, with astype")
    return ImageFormat("rgba"[:channels] + suffix)


def with_channels(format: ImageFormat, channels: int) -> ImageFormat:
    return format if channels == format.channels else ImageFormat("rgba"[:channels] + _NAMES[format][1])


def to_driver(format: ImageFormat) -> cl.ImageFormat:
    order, suffix = _NAMES[format]
    return cl.ImageFormat(_ORDERS[order], _CHANNEL_TYPES[suffix][0])


_BY_CODES = {
    (int(_ORDERS[order]), int(_CHANNEL_TYPES[suffix][0])): ImageFormat(name)
    for name, (order, suffix) in _NAMES.items()
    if order in _ORDERS
}


def from_driver(raw: cl.ImageFormat) -> ImageFormat:
    if (format := _BY_CODES.get((raw.channel_order, raw.channel_data_type))) is None:
        raise DeviceError(
            f"an image of channel order {raw.channel_order:#x} and type {raw.channel_data_type:#x} is not supported: "
            "use a format such as rgba8 or rgba32f"
        )
    return format


def stored_formats(
    context: cl.Context, kind: str, flags: Any = cl.mem_flags.READ_WRITE
) -> dict[ImageFormat, ImageFormat]:
    """Each format that can be made, with the one that stores it: its own, or else that of four channels."""
    if not context.devices[0].image_support:
        return {}
    listed = cl.get_supported_image_formats(context, flags, KINDS[kind].code)
    native = {_BY_CODES.get((raw.channel_order, raw.channel_data_type)) for raw in listed}
    stored = {format: format if format in native else with_channels(format, 4) for format in map(ImageFormat, _NAMES)}
    return {format: storage for format, storage in stored.items() if storage in native}
