"""Encodes pictures in the background, while the caller makes the next ones."""

import os
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from clarion.errors import ArgumentError, FileError
from clarion.files import as_path
from clarion.io._background import BackgroundWriter, FrameNumber
from clarion.io.video._registry import encoder_for
from clarion.records import FrameRate, checked
from clarion.types.convert import as_array

_SPARE_PICTURES = 2  # How far the caller may run ahead of the encoder's threads.


class VideoWriter(BackgroundWriter):
    """Writes `movie.mp4`, `movie.gif`, numbered frames such as `frames/%04d.png`, or the last frame to `still.png`.

    Use it in a `with` block. A file is replaced only by a whole one: when the block ends, or is left by
    Ctrl-C. After any other exception, or with no pictures, an earlier video stays as it was. Numbered frames count
    from `first`. A second writer of the same output, in any process, raises `FileError` until this one is closed.
    """

    def __init__(self, path: str | os.PathLike[str], fps: float = 60.0, *, first: int = 0) -> None:
        path = as_path("VideoWriter.path", path)
        self._encoder = encoder_for(path)(path, checked("fps", FrameRate, fps), checked("first", FrameNumber, first))
        super().__init__(path, [self._encoder.pattern.path(first)], self._encoder.faults(), self._encoder.threads)
        self._shape: tuple[int, ...] | None = None

    def write(self, picture: ArrayLike) -> None:
        """Queues a copy of a picture: rows of RGB or RGBA bytes, top row first. Blocks if the encoder is behind."""
        self._require_open()
        pixels = np.array(as_array(picture), order="C")
        if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
            raise ArgumentError(f"{self._path}: expected RGB or RGBA rows of uint8, got {pixels.dtype} {pixels.shape}")
        self._shape = self._shape or pixels.shape
        if pixels.shape != self._shape:
            raise ArgumentError(f"{self._path}: expected the first picture's shape {self._shape}, got {pixels.shape}")
        if pixels.shape[2] == 3:
            pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=255)
        self._queue(partial(self._encoder.add, pixels), behind=self._encoder.threads + _SPARE_PICTURES)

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
