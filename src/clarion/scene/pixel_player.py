"""Plays a pixel kernel, to a video or in a window. It is shared within Clarion, not public API."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarion.render import PixelKernel
from clarion.render.renderers import default_view
from clarion.scene._file.schema import Playback
from clarion.scene._playback.native_code import warn_of_native_code

if TYPE_CHECKING:
    from clarion.compute import Context
    from clarion.render import Window

__all__ = ["PixelPlayer", "PixelViewer"]


class PixelPlayer:
    """Draws frames at equal steps of time from 0, with the mouse in the middle and the default camera."""

    def __init__(self, ctx: Context, path: Path, *, size: tuple[int, int] | None, fps: float | None) -> None:
        playback = Playback()
        self.fps, self._size = fps or playback.fps, size or playback.size
        self.length = max(round(playback.duration * self.fps), 1)
        self._kernel, self._image = PixelKernel(ctx, path), ctx.empty_image(self._size, "rgba8")
        warn_of_native_code(path, ctx.device)
        self._view = default_view(self._size)
        self._frame = 0

    def step(self) -> None:
        mouse = self._size[0] / 2, self._size[1] / 2, False
        self._kernel.draw(self._image, time=self._frame / self.fps, frame=self._frame, mouse=mouse, camera=self._view)
        self._frame += 1

    def read(self) -> NDArray[np.uint8]:
        pixels: NDArray[np.uint8] = self._image.read()
        pixels[..., 3] = 255  # as in a window, a kernel's alpha is not used
        return pixels


class PixelViewer:
    """Draws in a window, and reloads the kernel when its file is saved. Call `step` in each frame."""

    def __init__(self, window: Window, path: Path) -> None:
        self._window, self._kernel = window, PixelKernel(window.context, path)
        warn_of_native_code(path, window.context.device)

    def step(self) -> None:
        self._window.paint(self._kernel)
