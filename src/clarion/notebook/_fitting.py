"""Scales a picture of any size to suit a page."""

import numpy as np
from numpy.typing import NDArray

from clarion.render.fitting import fitted_size

_BOX = 640, 480


def page_size(pixels: NDArray[np.uint8]) -> tuple[int, int]:
    height, width = pixels.shape[:2]
    return fitted_size((width, height), _BOX)


def resized(pixels: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """A small grid keeps its sharp cells, which a browser would blur."""
    from PIL import Image

    if size == pixels.shape[1::-1]:
        return pixels
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BOX))
