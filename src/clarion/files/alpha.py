"""What the writers of pictures do with the straight alpha of RGBA bytes."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ClarionWarning

__all__ = ["TransparentPicture", "has_transparency", "over_black", "warn_of_lost_alpha"]


class TransparentPicture(np.ndarray[Any, np.dtype[np.uint8]]):
    """RGBA bytes whose alpha is known to be meant. Slices and copies stay so, but arithmetic gives plain arrays."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return array[()] if array.ndim == 0 else np.asarray(array)


def has_transparency(pixels: NDArray[np.uint8]) -> bool:
    """Whether any pixel is less than opaque. Colour whose alpha is 0 throughout is taken to have left alpha unset."""
    words = np.ascontiguousarray(pixels).view("<u4")  # alpha is the top byte
    return bool(words.min() >> 24 < 255 and not 0 < words.max() < 1 << 24)


def over_black(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The opaque picture that a browser would show on a black page."""
    from PIL import Image

    picture = Image.fromarray(pixels)
    return np.asarray(Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture))


def warn_of_lost_alpha(path: Path, better: str) -> None:
    """`better` names formats that have alpha."""
    message = (
        f"{path}: this format has no alpha, so the transparent picture is laid over black; use {better} to keep it"
    )
    warnings.warn(message, ClarionWarning, 4)
