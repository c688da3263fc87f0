"""What the writers of pictures do with the straight alpha of RGBA bytes."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ClarionWarning

__all__ = ["has_transparency", "over_black", "warn_of_lost_alpha"]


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
