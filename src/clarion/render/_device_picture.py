"""A renderer's picture on the device, and the ways to get it off."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer, ReadEvent
from clarion.render._picture_file import save_picture


class DevicePicture:
    _picture: Buffer
    _size: tuple[int, int]

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self._size

    @property
    def picture(self) -> Buffer:
        """The picture on the device: (height, width, 4) bytes, top row first. `resize` replaces it."""
        return self._picture

    def read(self) -> NDArray[np.uint8]:
        """Waits for the picture: (height, width, 4) RGBA, with row 0 at the top."""
        return self._picture.read()

    def read_async(self) -> ReadEvent:
        """Starts reading the picture; the event's `result()` is as `read()`. Later frames do not disturb it."""
        return self._picture.read_async()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the picture, in the format that the suffix names."""
        save_picture(self.read(), Path(path))
