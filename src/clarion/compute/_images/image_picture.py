"""An image as a picture: in a file, or as a PNG for notebooks."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from clarion.compute._images.image_format import ImageFormat
from clarion.files.picture_file import writing_picture

_LONGEST_SIDE = 2048
_STRIP_HEIGHT = 16
_TIFF = (".tif", ".tiff")
_EXR_CHANNELS = {1: "Y", 2: "RG", 3: "RGB", 4: "RGBA"}


def as_png(pixels: NDArray[Any], format: ImageFormat) -> bytes:
    """Encode rows, columns and channels. Floats are shown from 0 to 1, and plain integers from 0 to their largest."""
    levels = _for_pillow(_levels(pixels, _white(pixels, format, 1), np.uint8), format)
    if len(levels) == 1:
        levels = levels.repeat(_STRIP_HEIGHT, axis=0)
    picture, file = Image.fromarray(levels), io.BytesIO()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(file, "PNG")
    return file.getvalue()


def for_file(pixels: NDArray[Any], format: ImageFormat, suffix: str) -> NDArray[Any]:
    """Rows, columns and channels as Pillow writes them. It can keep more than 8 bits only of greys."""
    is_deep_grey = format.channels == 1 and format.dtype.itemsize > 1
    if is_deep_grey and suffix in _TIFF and (format.dtype.kind == "f" or format in ("r16i", "r32i")):
        return pixels[..., 0].astype(f"{format.dtype.kind}4")
    depth = np.uint16 if is_deep_grey and suffix in (".png", *_TIFF) else np.uint8
    return _for_pillow(_levels(pixels, _white(pixels, format, np.iinfo(depth).max), depth), format)


def save_exr(pixels: NDArray[Any], format: ImageFormat, path: Path) -> None:
    """Writes the values that a kernel reads. OpenEXR holds halves, floats and unsigned integers."""
    import OpenEXR

    if format.normalized:
        pixels = np.maximum(pixels.astype("f4") / np.iinfo(pixels.dtype).max, -1)
    elif pixels.dtype.kind != "f":
        pixels = pixels.astype("u4" if pixels.dtype.kind == "u" else "f4")
    names = "BGRA" if format == "bgra8" else _EXR_CHANNELS[format.channels]
    channels = {name: np.ascontiguousarray(pixels[..., index]) for index, name in enumerate(names)}
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    with writing_picture(path) as draft, draft.open("wb") as file:
        OpenEXR.File(header, channels).write(file)


def save_array(pixels: NDArray[Any], path: Path) -> None:
    with writing_picture(path) as draft, draft.open("wb") as file:
        np.save(file, pixels)


def _white(pixels: NDArray[Any], format: ImageFormat, least: int) -> int:
    """The value that is shown as white. For plain integers it is their largest, or `least` if that is more."""
    if format.normalized:
        return int(np.iinfo(pixels.dtype).max)
    return 1 if pixels.dtype.kind == "f" else max(int(pixels.max()), least)


def _levels(pixels: NDArray[Any], white: int, depth: type[np.uint8 | np.uint16]) -> NDArray[Any]:
    if pixels.dtype == depth and white == np.iinfo(depth).max:
        return pixels
    shares: NDArray[Any] = np.nan_to_num(pixels.astype("f4") / white).clip(0, 1)
    return np.asarray(np.rint(shares * np.iinfo(depth).max), depth)


def _for_pillow(levels: NDArray[Any], format: ImageFormat) -> NDArray[Any]:
    """Greys, RGB or RGBA. Two channels are red and green."""
    if format == "bgra8":
        return levels[..., [2, 1, 0, 3]]
    if format.channels == 2:
        return np.pad(levels, [(0, 0), (0, 0), (0, 1)])
    return levels[..., 0] if format.channels == 1 else levels
