"""The one reader of pictures, for images, emitters, sprites and textures."""

from __future__ import annotations

import io
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ClarionWarning, FileError
from clarion.files.quiet import quietly

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["Picture", "as_picture", "is_picture", "read_pixels", "read_rgba"]

Picture: TypeAlias = "str | os.PathLike[str] | bytes | Image"  # bytes are a file's contents

_MOST_PIXELS = 2**26
_BITS_PER_SAMPLE, _PHOTOMETRIC, _SAMPLE_FORMAT = 258, 262, 339  # TIFF's tags
_WHITE_IS_ZERO, _SIGNED = 0, 2


def is_picture(value: object) -> bool:
    """True for a path or a Pillow image. Pillow is slow to import, so its images are known by a method."""
    return isinstance(value, str | os.PathLike) or hasattr(value, "getbands")


def as_picture(value: Any) -> Path | NDArray[np.uint8]:
    """Checks a setting that takes a path, a Pillow image or an array."""
    if isinstance(value, str | os.PathLike):
        return Path(value)
    if is_picture(value):
        return read_rgba(value, "picture")
    pixels = np.asarray(value)
    if pixels.dtype.kind == "f" and ((pixels >= 0) & (pixels <= 1)).all():
        pixels = np.rint(pixels * 255).astype("u1")
    if pixels.dtype != "u1" or not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise ValueError("expected a path, or rows of grey, RGB or RGBA pixels: bytes, or floats from 0 to 1")
    return pixels


def read_rgba(picture: Picture | NDArray[np.uint8], subject: str, *, upright: bool = True) -> NDArray[np.uint8]:
    """The picture as (height, width, 4) bytes, top row first. The arguments are those of `read_pixels`."""
    from PIL import Image

    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture)
    pixels = read_pixels(picture, subject, upright=upright)
    if pixels.dtype != "u1":
        pixels = np.rint(_levels(pixels, f"{subject}: {_name(picture)}") * 255).astype("u1")
    return np.asarray(Image.fromarray(pixels).convert("RGBA"))


def read_pixels(picture: Picture, subject: str, *, upright: bool = True) -> NDArray[Any]:
    """Rows of grey, grey and alpha, RGB or RGBA, top row first. Greys keep a depth of 16 or 32 bits.

    `subject` is the setting that an error names. `upright` turns the picture as its EXIF orientation says.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    def decode(image: Image.Image) -> NDArray[Any]:
        if image.width * image.height > _MOST_PIXELS and image is not picture:
            raise ValueError(f"it has more than {_MOST_PIXELS:,} pixels")
        turned = (ImageOps.exif_transpose(image) if upright else None) or image
        return _deep_greys(np.asarray(turned), image) if image.mode.startswith(("I", "F")) else _colors(turned)

    try:
        with quietly():  # Pillow warns of a huge picture, which is refused here, and of damaged metadata
            if isinstance(picture, Image.Image):
                return decode(picture)
            # Given a path, Pillow maps the file into memory, which scrambles a TIFF that is stored on its side.
            with io.BytesIO(picture) if isinstance(picture, bytes) else Path(picture).open("rb") as file:
                return decode(Image.open(file))
    except UnidentifiedImageError:
        raise FileError(f"{subject}: cannot read {_name(picture)}: cannot identify its format") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:  # Pillow raises all of these
        raise FileError(f"{subject}: cannot read {_name(picture)}: {error}") from None


def _name(picture: Picture) -> str:
    return os.fspath(picture) if isinstance(picture, str | os.PathLike) else "the picture"


def _colors(image: Image) -> NDArray[np.uint8]:
    """Looks up a palette, and converts CMYK and other colour spaces."""
    mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + "A" * image.has_transparency_data
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _deep_greys(greys: NDArray[Any], image: Image) -> NDArray[Any]:
    """Greys in a type whose largest value, or 1.0, is white. Pillow's own conversion would clip them at 255."""
    greys = greys.astype(greys.dtype.newbyteorder("="), copy=False)
    if image.format in ("PNG", "PPM") and image.mode == "I":  # Pillow widens their 16 bits
        greys = greys.astype("u2")
    tags = getattr(image, "tag_v2", {})
    if tags and image.mode != "F":
        bits, kind = tags[_BITS_PER_SAMPLE][0], "i" if _SIGNED in tags.get(_SAMPLE_FORMAT, ()) else "u"
        greys = (greys << 4 | greys >> 8) if bits == 12 else greys.astype(f"{kind}{bits // 8}")
    white = 1 if image.mode == "F" else np.iinfo(greys.dtype).max
    if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        greys = white - greys
    if "transparency" in image.info:
        greys = np.dstack([greys, np.where(greys == image.info["transparency"], 0, white).astype(greys.dtype)])
    return greys


def _levels(greys: NDArray[Any], subject: str) -> NDArray[Any]:
    """From 0 for black to 1 for white."""
    finite = greys[np.isfinite(greys)]
    white, brightest = 1 if greys.dtype.kind == "f" else np.iinfo(greys.dtype).max, finite.max(initial=0)
    if greys.dtype.itemsize == 4 and not (finite % 1).any():  # programs widen pictures without scaling them
        widened = (1, 255) if greys.dtype.kind == "f" else (255, 2**16 - 1)
        white = next((each for each in widened if brightest <= each), white)
    low, high = float(finite.min(initial=0)), float(max(brightest, white))
    if (low, high) != (0, white):
        message = f"{subject} has values outside 0 to {white}, so {low:g} is taken as black and {high:g} as white"
        warnings.warn(message, ClarionWarning, stacklevel=3)
    levels: NDArray[Any] = np.nan_to_num((greys.astype("f8") - low) / (high - low))
    return levels.clip(0, 1)
