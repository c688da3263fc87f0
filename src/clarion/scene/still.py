"""Renders the last frame of a ray-traced scene, sample by sample. It is shared within Clarion, not public API."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Context
from clarion.render import Layers
from clarion.scene._file.scene import Scene
from clarion.scene._playback.player import Player

__all__ = ["Still", "still_samples"]

_GPU_SAMPLES, _CPU_SAMPLES = 1024, 32


def still_samples(ctx: Context, scene: Scene, asked: int | None) -> int:
    """The samples of a scene's solids in a single picture."""
    return asked or scene._playback.record.samples or (_GPU_SAMPLES if ctx.device.kind == "gpu" else _CPU_SAMPLES)


class Still:
    """Each of its `length` steps adds a sample. Earlier frames are skipped, as this one does not depend on them."""

    def __init__(
        self,
        ctx: Context,
        scene: Scene,
        *,
        size: tuple[int, int] | None,
        fps: float | None,
        frames: int | None,
        samples: int | None,
    ) -> None:
        self._player = player = Player(ctx, scene, size=size, fps=fps, samples=1)
        self.fps, self._seconds = player.fps, (frames or player.length) / player.fps
        self.length = still_samples(ctx, scene, samples)
        self._has_motion = bool(player.renderer.camera.shutter) or ("shutter", None) in scene._tables["camera"].tracks

    def step(self) -> None:
        if self._has_motion and self._seconds:  # which is measured from the frame before
            self._player.step(max(self._seconds - 1 / self.fps, 0.0))
            self._seconds = 1 / self.fps
        self._player.step(self._seconds)
        self._seconds = 0.0

    def read(self) -> NDArray[np.uint8]:
        return self._player.read()

    def keep_layers(self) -> None:
        self._player.keep_layers()
        self._has_motion = True

    def read_layers(self) -> Layers:
        return self._player.read_layers()
