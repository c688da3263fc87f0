"""Records what a window plays as a video."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from clarion.files.numbered import next_numbered
from clarion.io.video import VideoWriter


class Recorder:
    """Writes a file such as `NAME-001.mp4` in the current folder, or the next number that is free."""

    def __init__(self, name: str, suffix: str, fps: float, size: tuple[int, int]) -> None:
        self.path = next_numbered(name, suffix)
        self.writer = VideoWriter(self.path, fps)
        self.fps, self._size = fps, size
        self._owed = 0.0  # seconds that the window has played and the video has not

    def paced(self, seconds: float) -> float:
        """The seconds to play in this frame of the window: one frame of the video, or none if the window is ahead."""
        self._owed = min(self._owed + seconds, 1.5 / self.fps)
        if not seconds or self._owed < 0.5 / self.fps:
            return 0.0
        self._owed -= 1 / self.fps
        return 1 / self.fps

    def write(self, picture: NDArray[np.uint8]) -> None:
        if picture.shape[1::-1] != self._size:  # The window has been resized.
            picture = np.asarray(ImageOps.pad(Image.fromarray(picture), self._size, color="black"))
        self.writer.write(picture)
