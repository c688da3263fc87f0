"""Blender's images as the engine's textures. Reading one takes long, so it is kept until the image may have changed."""

from __future__ import annotations

import dataclasses
import zlib
from typing import Any

import numpy as np

from clarion.color._srgb import to_srgb
from clarion.geometry import Texture


@dataclasses.dataclass(frozen=True)
class Picture:
    """Pictures are equal if their checksums are."""

    checksum: int
    texture: Texture = dataclasses.field(compare=False, repr=False)


_kept: dict[tuple[Any, ...], tuple[tuple[Any, ...], bool, Picture]] = {}  # with what it was read from, and if unsaved


def read(image: Any, wrap: Any, filter: Any, *, opaque: bool) -> Picture:
    key = image.session_uid, wrap, filter, opaque
    origin = image.filepath, image.source, tuple(image.size), image.colorspace_settings.name, image.is_dirty
    origin += image.generated_type, tuple(image.generated_color)  # type: ignore[assignment]
    if key not in _kept or _kept[key][0] != origin:
        pixels = _pixels(image)
        if opaque:
            pixels[..., 3] = 255
        checksum = zlib.crc32(repr((key[1:], pixels.shape)).encode(), zlib.crc32(pixels.data))
        _kept[key] = origin, image.is_dirty, Picture(checksum, Texture(pixels, wrap, filter))
    return _kept[key][2]


def holds_light(image: Any) -> bool:
    """Whether Blender gives its pixels as linear light. Those of 8 bits come as they are stored."""
    space = image.colorspace_settings
    return bool(image.is_float or space.is_data or space.name == "Linear Rec.709")


def forget(*, only_unsaved: bool = False) -> None:
    """Nothing reports that a script has painted on an image."""
    for key in [key for key, (_, unsaved, _) in _kept.items() if unsaved or not only_unsaved]:
        del _kept[key]


def _pixels(image: Any) -> Any:
    """As sRGB bytes, RGBA, with the top row first."""
    columns, rows = image.size
    given = np.empty((rows, columns, image.channels), "f4")
    image.pixels.foreach_get(given.ravel())
    pixels, is_light = np.empty((rows, columns, 4), "u1"), holds_light(image)
    for target, row in zip(pixels, given[::-1], strict=True):  # a row at a time, as an image may be huge
        rgba = np.ones((columns, 4), "f4")
        rgba[:, : max(image.channels, 3)] = np.nan_to_num(row)
        target[:] = np.rint((to_srgb(rgba) if is_light else rgba) * 255)
    return pixels
