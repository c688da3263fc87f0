"""Blender's images as the engine's textures. Reading one is slow, so it is cached until it may have changed."""

from __future__ import annotations

import dataclasses
import zlib
from typing import Any

import numpy as np

from clarion.color import to_srgb
from clarion.geometry import Texture


@dataclasses.dataclass(frozen=True)
class Picture:
    """Pictures are equal if their checksums are."""

    checksum: int
    texture: Texture = dataclasses.field(compare=False, repr=False)


# Each entry has the image's settings when it was read, whether it had unsaved edits, and the picture.
_cache: dict[tuple[Any, ...], tuple[tuple[Any, ...], bool, Picture]] = {}


def read(image: Any, wrap: Any, filter: Any, *, opaque: bool) -> Picture:
    key = image.session_uid, wrap, filter, opaque
    origin = image.filepath, image.source, tuple(image.size), image.colorspace_settings.name, image.is_dirty
    origin += image.generated_type, tuple(image.generated_color)  # type: ignore[assignment]
    if key not in _cache or _cache[key][0] != origin:
        pixels = _pixels(image)
        if opaque:
            pixels[..., 3] = 255
        checksum = zlib.crc32(repr((key[1:], pixels.shape)).encode(), zlib.crc32(pixels.data))
        _cache[key] = origin, image.is_dirty, Picture(checksum, Texture(pixels, wrap, filter))
    return _cache[key][2]


def is_linear(image: Any) -> bool:
    """Whether Blender gives an image's pixels as linear light. It gives 8-bit pixels as they are stored."""
    space = image.colorspace_settings
    return bool(image.is_float or space.is_data or space.name == "Linear Rec.709")


def forget(*, only_unsaved: bool = False) -> None:
    """Empties the cache. `only_unsaved` drops only edited images, since no event reports a script's painting."""
    for key in [key for key, (_, unsaved, _) in _cache.items() if unsaved or not only_unsaved]:
        del _cache[key]


def _pixels(image: Any) -> Any:
    """An image as sRGB bytes, RGBA, with the top row first."""
    columns, rows = image.size
    given = np.empty((rows, columns, image.channels), "f4")
    image.pixels.foreach_get(given.ravel())
    pixels, linear = np.empty((rows, columns, 4), "u1"), is_linear(image)
    for target, row in zip(pixels, given[::-1], strict=True):  # a row at a time, as an image may be huge
        rgba = np.ones((columns, 4), "f4")
        rgba[:, : max(image.channels, 3)] = np.nan_to_num(row)
        target[:] = np.rint((to_srgb(rgba) if linear else rgba) * 255)
    return pixels
