"""A picture as the bytes of a PNG file, which is how Jupyter takes one."""

import io

import numpy as np
from numpy.typing import NDArray

__all__ = ["as_png"]


def as_png(pixels: NDArray[np.uint8]) -> bytes:
    from PIL import Image

    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
