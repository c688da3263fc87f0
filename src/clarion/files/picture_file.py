"""Writes a picture to a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from clarion.errors import FileError
from clarion.files.alpha import has_transparency, over_black, warn_of_lost_alpha
from clarion.files.atomic import atomic_write

__all__ = ["save_picture", "writing_picture"]

_WITH_ALPHA = {".png", ".apng", ".tif", ".tiff", ".tga", ".webp", ".avif", ".qoi", ".dds", ".jp2", ".ico", ".sgi"}


def save_picture(pixels: NDArray[Any], path: Path, *, keep_alpha: bool = False) -> None:
    """Writes greys, RGB or RGBA atomically, in the format that the suffix names.

    An opaque picture is written as RGB, unless `keep_alpha` is set.
    """
    from PIL import Image

    if Image.registered_extensions().get(path.suffix.lower()) not in Image.SAVE:
        raise FileError(f"{path}: the suffix names no picture format that can be written; try .png")
    is_rgba, holds_alpha = pixels.shape[2:] == (4,), path.suffix.lower() in _WITH_ALPHA
    is_transparent = is_rgba and has_transparency(pixels)
    loses_alpha = is_transparent and not holds_alpha
    if is_rgba and not (holds_alpha and (is_transparent or keep_alpha)):
        pixels = (over_black(pixels) if loses_alpha else pixels)[..., :3]
    try:
        with writing_picture(path) as draft:
            Image.fromarray(pixels).save(draft)
    except ValueError as error:
        raise FileError(f"{path}: cannot write the picture: {error}") from None
    if loses_alpha:
        warn_of_lost_alpha(path, ".png or .exr")


@contextmanager
def writing_picture(path: Path) -> Iterator[Path]:
    """As `atomic_write`, but the temporary path keeps the suffix, and a failure is a FileError."""
    try:
        with atomic_write(path, path.suffix) as draft:
            yield draft
    except OSError as error:
        raise FileError(f"{path}: cannot write the picture: {error.strerror or error}") from None
