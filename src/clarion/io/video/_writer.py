"""Encodes pictures in the background, while the caller makes the next ones."""

import copy
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from clarion.errors import ArgumentError, FileError
from clarion.files import as_path
from clarion.files.alpha import TransparentPicture, has_transparency, over_black, warn_of_lost_alpha
from clarion.io._background import BackgroundWriter, FrameNumber
from clarion.io.video._registry import encoder_for
from clarion.records import FrameRate, checked
from clarion.render import Layers
from clarion.types.convert import as_array

_SPARE_PICTURES = 2  # How far the caller may run ahead of the encoder's threads.


class VideoWriter(BackgroundWriter):
    """Writes pictures to a video or to image files, in the background.

    The path may be a video (.mp4, .mov, .webm, .gif), numbered frames (`frames/%04d.png`, or .exr), or one .png or .exr
    for the last frame alone. Numbered frames count from `first`. For .exr, write a renderer's `read_layers()`.

    Use it in a `with` block. A video replaces an earlier file only when the block ends, or is left by Ctrl-C. After any
    other exception, or with no pictures, the earlier file stays as it was. A second writer of the same output, in any
    process, raises `FileError` until this one is closed.

    `alpha` says whether a fourth channel is opacity. By default it is opacity for .mov and .webm, and for the pictures
    of a renderer whose background is transparent. Otherwise it is ignored, since `picture // 2` halves it by accident.
    """

    def __init__(
        self, path: str | os.PathLike[str], fps: float = 60.0, *, first: int = 0, alpha: bool | None = None
    ) -> None:
        path = as_path("VideoWriter.path", path)
        self._alpha: bool | None = None if alpha is None else checked("alpha", bool, alpha)
        self._encoder = encoder_for(path)(path, checked("fps", FrameRate, fps), checked("first", FrameNumber, first))
        if self._alpha is False and self.takes_layers:
            raise ArgumentError(f"{path}: alpha=False does not apply to layers; give the renderer an opaque background")
        super().__init__(path, [self._encoder.pattern.path(first)], self._encoder.faults(), self._encoder.threads)
        self._shape: tuple[int, ...] | None = None
        self._has_warned = False

    @property
    def takes_layers(self) -> bool:
        """Whether `write` wants a renderer's `read_layers()`, as for OpenEXR, and not its `read()`."""
        return self._encoder.takes_layers

    def write(self, picture: ArrayLike | Layers) -> None:
        """Queues a copy of a picture: rows of RGB or straight RGBA bytes, top row first, or `Layers` for OpenEXR.

        It blocks if the encoder is behind.
        """
        self._require_open()
        if isinstance(picture, Layers) != self.takes_layers:
            wanted = "linear layers, as from read_layers()" if self.takes_layers else "a picture, as from read()"
            raise ArgumentError(f"{self._path}: this format takes {wanted}, got {type(picture).__name__}")
        add = self._layers_task(picture) if isinstance(picture, Layers) else self._picture_task(picture)
        self._queue(add, behind=self._encoder.threads + _SPARE_PICTURES)

    def close(self) -> None:
        """Encodes what is still waiting and puts the file in place."""
        if self._closed:
            return
        try:
            self._stop()
            self.flush()
            if self.count:
                with self._reporting():
                    self._encoder.finish()
        finally:
            self._discard()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None or issubclass(kind, KeyboardInterrupt):
            self.close()
        else:
            self._discard()

    def _discard(self) -> None:
        self._stop(cancel=True)
        with suppress(FileError), self._reporting():  # The failure that led here is the one to report.
            self._encoder.discard()
        self._unlock()

    def _layers_task(self, layers: Layers) -> Callable[[int], None]:
        self._require_same_shape(np.shape(layers.color))
        return partial(self._encoder.add, copy.deepcopy(layers))

    def _picture_task(self, picture: ArrayLike) -> Callable[[int], None]:
        pixels, encoder = np.array(as_array(picture), order="C"), self._encoder
        if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
            raise ArgumentError(f"{self._path}: expected RGB or RGBA rows of uint8, got {pixels.dtype} {pixels.shape}")
        self._require_same_shape(pixels.shape)
        if pixels.shape[2] == 3:
            pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=255)
        elif not (self._has_alpha(picture) and has_transparency(pixels)):
            pixels[..., 3] = 255
        elif not encoder.has_alpha:
            if not self._has_warned:
                warn_of_lost_alpha(self._path, ".mov, .webm, .png or .exr")
                self._has_warned = True
            return lambda index: encoder.add(over_black(pixels), index)
        return partial(encoder.add, pixels)

    def _has_alpha(self, picture: ArrayLike) -> bool:
        if self._alpha is None:
            return self._encoder.expects_alpha or isinstance(picture, TransparentPicture)
        return self._alpha

    def _require_same_shape(self, shape: tuple[int, ...]) -> None:
        self._shape = self._shape or shape
        if shape != self._shape:
            raise ArgumentError(f"{self._path}: expected the first picture's shape {self._shape}, got {shape}")
