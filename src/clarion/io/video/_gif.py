"""Animated GIF."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from clarion.io.video._encoder import FfmpegEncoder, Picture


class Gif(FfmpegEncoder):
    """Pillow chooses each frame's palette, but FFmpeg writes the file, as Pillow would keep every frame in memory."""

    suffixes, example, format = (".gif",), "movie.gif", "gif"
    FASTEST = 50  # frames a second; browsers stretch any shorter delay to a tenth of a second
    PALETTE_SAMPLES = 20_000

    def _add_stream(self) -> Any:
        rate = Fraction(min(self.fps, self.FASTEST)).limit_denominator(100)
        # FFmpeg finds the unchanged parts of a frame by palette index, which is wrong when palettes differ.
        return self._container.add_stream("gif", rate, {"gifflags": "0"})

    def _frame(self, picture: Picture) -> Any:
        import av
        from PIL import Image

        colors = Image.fromarray(picture).convert("RGB")
        stride = max(math.isqrt(colors.width * colors.height // self.PALETTE_SAMPLES), 1)
        sample = Image.fromarray(picture[::stride, ::stride, :3])
        indexed = colors.quantize(palette=sample.quantize(method=Image.Quantize.MAXCOVERAGE))
        used = np.reshape(indexed.getpalette() or (), (-1, 3))
        argb = np.full((256, 4), 255, np.uint8)
        argb[: len(used), 1:] = used
        return av.VideoFrame.from_ndarray((np.asarray(indexed), argb), "pal8")  # type: ignore[arg-type]
