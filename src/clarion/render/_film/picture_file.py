"""Writes a picture to a file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.errors import FileError
from clarion.files.alpha import has_transparency, over_black, warn_of_lost_alpha
from clarion.files.atomic import atomic_write

_WITH_ALPHA = {".png", ".apng", ".tif", ".tiff", ".tga", ".webp", ".avif", ".qoi", ".dds", ".jp2", ".ico", ".sgi"}


def save_picture(pixels: NDArray[np.uint8], path: Path) -> None:
    """Writes atomically, in the format that the suffix names. An opaque picture is written as RGB."""
    from PIL import Image

    is_transparent = has_transparency(pixels)
    loses_alpha = is_transparent and path.suffix.lower() not in _WITH_ALPHA
    if loses_alpha or not is_transparent:
        pixels = (over_black(pixels) if loses_alpha else pixels)[..., :3]
    try:
        with atomic_write(path, path.suffix) as draft:
            Image.fromarray(pixels).save(draft)
    except OSError as error:
        raise FileError(f"{path}: cannot write the picture: {error.strerror or error}") from None
    except (ValueError, KeyError):
        raise FileError(f"{path}: the suffix names no picture format that can be written; try .png") from None
    if loses_alpha:
        warn_of_lost_alpha(path, ".png or .exr")
