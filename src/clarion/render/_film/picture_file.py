"""Writes a picture to a file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.errors import FileError
from clarion.files.atomic import atomic_write


def save_picture(pixels: NDArray[np.uint8], path: Path) -> None:
    """Writes the RGB channels atomically, in the format that the suffix names."""
    from PIL import Image

    try:
        with atomic_write(path, path.suffix) as draft:
            Image.fromarray(pixels[..., :3]).save(draft)
    except OSError as error:
        raise FileError(f"{path}: cannot write the picture: {error.strerror or error}") from None
    except (ValueError, KeyError):
        raise FileError(f"{path}: the suffix names no picture format that can be written; try .png") from None
