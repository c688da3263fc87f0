"""Pictures that users give as files or arrays, for emitters and sprites."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion._quiet import quietly
from clarion.errors import FileError

_MOST_PIXELS = 2**26


def as_picture(value: Any) -> Path | NDArray[np.uint8]:
    if isinstance(value, str | os.PathLike):
        return Path(value)
    pixels = np.asarray(value)
    if pixels.dtype.kind == "f" and ((pixels >= 0) & (pixels <= 1)).all():
        pixels = np.rint(pixels * 255).astype("u1")
    if pixels.dtype != "u1" or not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise ValueError("expected a path, or rows of grey, RGB or RGBA pixels: bytes, or floats from 0 to 1")
    return pixels


def read_rgba(picture: Path | NDArray[np.uint8], subject: str) -> NDArray[np.uint8]:
    """`subject` is the setting that an error names."""
    from PIL import Image, ImageOps

    try:
        # Pillow warns of a huge picture, which is refused here, and of damaged metadata.
        with quietly(), Image.open(picture) if isinstance(picture, Path) else Image.fromarray(picture) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise ValueError(f"it has more than {_MOST_PIXELS:,} pixels")
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I;16"):  # converting would clip it to white
                upright = Image.fromarray((np.asarray(upright) >> 8).astype("u1"))
            return np.asarray(upright.convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        name = picture if isinstance(picture, Path) else "the array"
        raise FileError(f"{subject}: cannot read {name}: {error}") from None
