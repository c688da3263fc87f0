"""Blender's images as the engine's textures. Reading one is slow, so it is cached until it may have changed."""

from __future__ import annotations

import dataclasses
import zlib
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from clarion.color import to_linear, to_srgb
from clarion.geometry import Texture


@dataclasses.dataclass(frozen=True)
class Picture:
    """Pictures are equal if their checksums are."""

    checksum: int
    texture: Texture = dataclasses.field(compare=False, repr=False)


@dataclasses.dataclass(frozen=True)
class Pixels:
    """An image's RGBA as an Image Texture node gives it. The bottom row is first, so that v points up."""

    checksum: int
    is_color: bool  # false for data, such as a height map
    values: NDArray[np.float32] = dataclasses.field(compare=False, repr=False)


# Each entry has the image's settings when it was read, whether it had unsaved edits, and what was made of it.
_cache: dict[tuple[Any, ...], tuple[tuple[Any, ...], bool, Any]] = {}


def read(image: Any, wrap: Any, filter: Any, *, opaque: bool, linear: bool = False) -> Picture:
    """The picture's bytes are sRGB, or else `linear`, as weights must be."""

    def make() -> Picture:
        pixels = _pixels(image, linear)
        if opaque:
            pixels[..., 3] = 255
        checksum = zlib.crc32(repr((wrap, filter, pixels.shape)).encode(), zlib.crc32(pixels.data))
        return Picture(checksum, Texture(pixels, wrap, filter))

    return cast(Picture, _cached(image, make, wrap, filter, opaque, linear))


def read_values(image: Any) -> Pixels:
    def make() -> Pixels:
        values = np.ones((*reversed(image.size), 4), "f4")
        for target, row in zip(values[::-1], _rows(image, linear=True), strict=True):
            target[:] = row
        values.flags.writeable = False  # so that the engine need not copy it
        return Pixels(zlib.crc32(values.data, len(values)), not image.colorspace_settings.is_data, values)

    return cast(Pixels, _cached(image, make))


def _cached(image: Any, make: Callable[[], Any], *options: Any) -> Any:
    key = image.session_uid, *options
    origin = image.filepath, image.source, tuple(image.size), image.colorspace_settings.name, image.is_dirty
    origin += image.generated_type, tuple(image.generated_color)  # type: ignore[assignment]
    if key not in _cache or _cache[key][0] != origin:
        _cache[key] = origin, image.is_dirty, make()
    return _cache[key][2]


def is_linear(image: Any) -> bool:
    """Whether Blender gives an image's pixels as linear light. It gives 8-bit pixels as they are stored."""
    space = image.colorspace_settings
    return bool(image.is_float or space.is_data or space.name == "Linear Rec.709")


def forget(*, only_unsaved: bool = False) -> None:
    """Empties the cache. `only_unsaved` drops only edited images, since no event reports a script's painting."""
    for key in [key for key, (_, unsaved, _) in _cache.items() if unsaved or not only_unsaved]:
        del _cache[key]


def _pixels(image: Any, linear: bool) -> Any:
    """An image as RGBA bytes, with the top row first."""
    pixels = np.empty((*reversed(image.size), 4), "u1")
    for target, row in zip(pixels, _rows(image, linear=linear), strict=True):
        target[:] = np.rint(row.clip(0, 1) * 255)
    return pixels


def _rows(image: Any, *, linear: bool) -> Iterator[NDArray[Any]]:
    """Rows of RGBA from the top down, in linear light or sRGB. They are converted singly, as an image may be huge."""
    columns, rows = image.size
    given = np.empty((rows, columns, image.channels), "f4")
    image.pixels.foreach_get(given.ravel())
    convert = None if linear == is_linear(image) else to_linear if linear else to_srgb
    for row in given[::-1]:
        rgba = np.ones((columns, 4), "f4")
        rgba[:, : max(image.channels, 3)] = np.nan_to_num(row)
        yield convert(rgba) if convert else rgba
