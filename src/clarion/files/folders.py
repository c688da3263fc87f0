"""Makes the folders that a file is written to."""

import os
from pathlib import Path

__all__ = ["make_folder", "nearest_folder"]


def make_folder(folder: Path) -> None:
    """Makes the folder, and any above it, unless it exists. Raises OSError if a file is in the way."""
    nearest_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)


def nearest_folder(folder: Path) -> Path:
    """The folder, or the nearest one above it that exists. Raises OSError if a file is in the way."""
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    if not nearest.is_dir():
        raise OSError(f"{nearest} is not a folder")
    return nearest
