"""Encodes pictures in the background, while the caller makes the next ones."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.errors import ArgumentError, FileError
from clarion.scene._encoders import encoder_for
from clarion.scene._settings import FrameRate
from clarion.types._records import checked

_SPARE_PICTURES = 2  # How far the caller may run ahead of the encoder's threads.


class VideoWriter:
    """Writes `movie.mp4`, `movie.gif`, numbered frames such as `frames/%04d.png`, or the last frame to `still.png`.

    Use it in a `with` block. A file is replaced only by a whole one: when the block ends, or is left by
    Ctrl-C. After any other exception, or with no pictures, an earlier video stays as it was.
    """

    def __init__(self, path: str | os.PathLike[str], fps: float = 60.0) -> None:
        self._path = Path(path)
        self._encoder = encoder_for(self._path)(self._path, checked("fps", FrameRate, fps))
        with self._reporting():
            if self._path.is_dir():
                raise FileError(f"{self._path}: cannot be written: it is a folder")
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._encoder.draft.touch()  # Finds a read-only folder now, and not after a long run.
        self._threads = ThreadPoolExecutor(self._encoder.threads, "clarion-encoder")
        self._pending: deque[Future[None]] = deque()
        self._shape: tuple[int, ...] | None = None
        self._count = self._encoded = 0
        self._lock = threading.Lock()
        self._closed = False

    @property
    def count(self) -> int:
        """How many pictures were written."""
        return self._count

    def write(self, picture: ArrayLike) -> None:
        """Takes a copy of rows of RGB or RGBA bytes, top row first. Waits only if the encoder is behind."""
        if self._closed:
            raise ArgumentError(f"{self._path}: the writer is closed")
        pixels = np.array(picture, order="C")
        if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
            raise ArgumentError(f"{self._path}: expected RGB or RGBA rows of uint8, got {pixels.dtype} {pixels.shape}")
        self._shape = self._shape or pixels.shape
        if pixels.shape != self._shape:
            raise ArgumentError(f"{self._path}: expected the first picture's shape {self._shape}, got {pixels.shape}")
        if pixels.shape[2] == 3:
            pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=255)
        self._wait(leaving=self._encoder.threads + _SPARE_PICTURES)
        self._count += 1
        self._pending.append(self._threads.submit(self._encode, pixels, self._count - 1))

    def close(self) -> None:
        """Encodes what is still waiting and puts the file in place."""
        try:
            if self._count and not self._closed:
                self._wait(leaving=0)
                self._threads.shutdown()
                self._count = self._encoded  # Ctrl-C may have come between counting a picture and queuing it
                if self._count:
                    with self._reporting():
                        self._encoder.finish()
        finally:
            self._discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None or issubclass(kind, KeyboardInterrupt):
            self.close()
        else:
            self._discard()

    def _encode(self, pixels: NDArray[np.uint8], index: int) -> None:
        self._encoder.add(pixels, index)
        with self._lock:
            self._encoded = max(self._encoded, index + 1)

    def _wait(self, leaving: int) -> None:
        with self._reporting():
            while len(self._pending) > leaving:
                self._pending[0].result()  # A failure stays in the queue, so that `close` meets it too.
                self._pending.popleft()

    def _discard(self) -> None:
        self._closed = True
        self._threads.shutdown(cancel_futures=True)
        with suppress(FileError), self._reporting():  # The failure that led here is the one to report.
            self._encoder.discard()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self._encoder.faults() as error:
            raise FileError(f"{self._path}: cannot be written: {getattr(error, 'strerror', None) or error}") from error
