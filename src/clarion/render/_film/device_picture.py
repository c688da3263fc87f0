"""A renderer's film, and the ways to read its picture."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clarion.color import decode_gamma
from clarion.compute import Buffer, Context, ReadEvent
from clarion.files.alpha import TransparentPicture
from clarion.files.picture_file import save_picture
from clarion.files.png import as_png
from clarion.render._checks import checked_size
from clarion.render._film.film import Film
from clarion.render._film.layers import Layers, is_exr


class DevicePicture(ABC):
    """The base of every renderer. A subclass's `resize` calls `_new_film`, and binds its kernels to the result."""

    _ctx: Context
    _film: Film
    _keeps_layers = False
    _has_gas = False  # a gas is drawn into linear light, by depth
    _background: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)
    _gamma = 2.0  # by which the background is decoded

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
        pixels = self._film.picture.read()
        return pixels.view(TransparentPicture) if self._film.transparent else pixels

    def read_async(self) -> ReadEvent:
        """Starts reading the picture; the event's `result()` is as `read()`. Later frames do not disturb it."""
        return self._film.picture.read_async()

    def keep_layers(self) -> None:
        """Makes later frames keep their layers for `read_layers`, which costs time and memory.

        The last frame, if there is one, is drawn again. The first `read_layers` does all this by itself.
        """
        if not self._keeps_layers:
            self._keeps_layers = True
            self._renew_with_last_frame()

    def read_layers(self) -> Layers:
        """Blocks until the frame is ready, and returns its linear colour, depth and velocity."""
        self.keep_layers()
        film = self._film
        assert film.color is not None and film.depth is not None and film.velocity is not None
        color = film.color.read()
        if alpha := self._background[3]:
            color += (1 - color[..., 3:]) * np.array([*decode_gamma(self._background, self._gamma, alpha), alpha], "f4")
        return Layers(color, film.depth.read(), film.velocity.read())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the picture, in the format that the suffix names. An `.exr` file gets the layers."""
        if is_exr(Path(path)):
            self.read_layers().save(path)
        else:
            save_picture(self.read(), Path(path))

    def _repr_png_(self) -> bytes:
        """Shows the picture in Jupyter."""
        return as_png(self.read())

    def _set_background(self, color: tuple[float, ...]) -> None:
        """Call it before each frame, with RGBA. It replaces the film if that must gain or lose transparency."""
        if color != self._background:
            self._background = color
            if (color[3] < 1) != self._film.transparent:
                self._renew_film()
            elif self._film.background is not None:
                self._film.background.write_async(np.array([color], "f4"))

    @abstractmethod
    def _renew_with_last_frame(self) -> None:
        """Calls `_renew_film`, and draws the last frame again if the old film had one."""

    def _renew_film(self) -> None:
        self.resize(self.size)

    def _new_film(self, size: tuple[int, int]) -> Film:
        linear = self._keeps_layers or self._has_gas
        film = Film(self._ctx, checked_size(size), linear=linear, transparent=self._background[3] < 1)
        if film.background is not None:
            film.background.write(np.array([self._background], "f4"))
        return film
