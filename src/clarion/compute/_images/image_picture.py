"""An image as a PNG, for notebooks."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from clarion.compute._images.image_format import ImageFormat

_LONGEST_SIDE = 2048
_STRIP_HEIGHT = 16


def as_png(pixels: NDArray[Any], format: ImageFormat) -> bytes:
    """Encode rows, columns and channels. Floats are shown from 0 to 1, and plain integers from 0 to their largest."""
    if format.normalized:
        white = np.iinfo(pixels.dtype).max
    else:
        white = 1 if pixels.dtype.kind == "f" else max(int(pixels.max()), 1)
    levels = (np.nan_to_num(pixels.astype("f4") / white).clip(0, 1) * 255).round().astype("u1")
    if format == "bgra8":
        levels = levels[..., [2, 1, 0, 3]]
    elif format.channels == 2:
        levels = np.pad(levels, [(0, 0), (0, 0), (0, 1)])
    if len(levels) == 1:
        levels = levels.repeat(_STRIP_HEIGHT, axis=0)
    picture, file = Image.fromarray(levels[..., 0] if format.channels == 1 else levels), io.BytesIO()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(file, "PNG")
    return file.getvalue()
