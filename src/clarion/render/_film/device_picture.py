"""A renderer's film, and the ways to read its picture."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer, Context, ReadEvent
from clarion.render._checks import checked_size
from clarion.render._film.film import Film
from clarion.render._film.picture_file import save_picture


class DevicePicture(ABC):
    """The base of every renderer. A subclass's `resize` calls `_new_film`, and binds its kernels to the result."""

    _ctx: Context
    _film: Film
    _is_linear = False

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self._film.size

    @property
    def picture(self) -> Buffer:
        """The picture on the device: (height, width, 4) bytes, top row first. `resize` replaces it."""
        return self._film.picture

    @abstractmethod
    def resize(self, size: tuple[int, int]) -> None: ...

    def read(self) -> NDArray[np.uint8]:
        """Blocks until the picture is ready, and returns it: (height, width, 4) RGBA, with row 0 at the top."""
        return self._film.picture.read()

    def read_async(self) -> ReadEvent:
        """Starts reading the picture; the event's `result()` is as `read()`. Later frames do not disturb it."""
        return self._film.picture.read_async()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the picture, in the format that the suffix names."""
        save_picture(self.read(), Path(path))

    def _keep_linear(self) -> None:
        """Makes later frames fill the film's `color` and `depth` too."""
        self._is_linear = True
        self.resize(self.size)

    def _new_film(self, size: tuple[int, int]) -> Film:
        return Film(self._ctx, checked_size(size), linear=self._is_linear)
