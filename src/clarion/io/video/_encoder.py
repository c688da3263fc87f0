"""One encoder for each kind of output. Each writes beside its target, and renames when the file is whole."""

import math
import os
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.files.atomic import atomic_write, temporary_beside
from clarion.io.frame_pattern import FramePattern

Picture = NDArray[np.uint8]


class Encoder:
    """Turns RGBA pictures of one size into files."""

    threads: int = 1  # With more than one, `add` is called for several pictures at once.

    def __init__(self, path: Path, fps: float, first: int) -> None:
        self.path, self.fps, self.first = path, fps, first
        self.pattern, self.draft = FramePattern(path), temporary_beside(path)

    def faults(self) -> tuple[type[Exception], ...]:
        """What it raises if the file cannot be written."""
        return (OSError,)

    def add(self, picture: Picture, index: int) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Puts the output in place. At least one picture was added."""

    def discard(self) -> None:
        """Removes whatever was not put in place."""
        self.draft.unlink(missing_ok=True)


class _Movie(Encoder):
    format: ClassVar[str]
    options: ClassVar[dict[str, str]] = {}

    _container: Any = None

    def faults(self) -> tuple[type[Exception], ...]:
        import av

        return OSError, av.FFmpegError

    def add(self, picture: Picture, index: int) -> None:
        import av

        frame = self._frame(picture)
        if self._container is None:
            self._container = av.open(str(self.draft.absolute()), "w", self.format, options=dict(self.options))
            self._stream = self._add_stream()
            codec = self._stream.codec_context
            codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, frame.format.name
        frame.pts = index
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()
        self.draft.replace(self.path)

    def discard(self) -> None:
        try:
            if self._container is not None:
                self._container.close()
        finally:
            super().discard()

    def _add_stream(self) -> Any:
        raise NotImplementedError

    def _frame(self, picture: Picture) -> Any:
        raise NotImplementedError


class Mp4(_Movie):
    format = "mp4"
    options: ClassVar[dict[str, str]] = {"movflags": "+faststart"}

    def _add_stream(self) -> Any:
        # Untagged video is shown with whichever colour matrix the player guesses from its size.
        tags = "colorprim=bt709:transfer=iec61966-2-1:colormatrix=bt709"
        options = {"crf": "18", "preset": "veryfast", "x264-params": tags}
        stream = self._container.add_stream("libx264", Fraction(self.fps).limit_denominator(1001), options)
        stream.codec_context.thread_type = "AUTO"
        return stream

    def _frame(self, picture: Picture) -> Any:
        import av

        height, width = picture.shape[:2]
        if height % 2 or width % 2:  # 4:2:0, which every player takes, has even sides.
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        return av.VideoFrame.from_ndarray(picture, "rgba").reformat(format="yuv420p", dst_colorspace="ITU709")


class Gif(_Movie):
    """Pillow chooses each frame's palette, but FFmpeg writes the file, as Pillow would hold every frame."""

    format = "gif"
    FASTEST = 50  # Browsers stretch any shorter delay to a tenth of a second.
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


class PngFrames(Encoder):
    threads = min(os.cpu_count() or 1, 8)

    def add(self, picture: Picture, index: int) -> None:
        _save_png(picture, self.pattern.prepared(self.first + index))


class PngStill(Encoder):
    """Keeps only the last picture."""

    def add(self, picture: Picture, index: int) -> None:
        self._last = picture

    def finish(self) -> None:
        _save_png(self._last, self.path)


def encoder_for(path: Path) -> type[Encoder]:
    """The encoder that a file's name asks for."""
    whole: dict[str, type[Encoder]] = {".mp4": Mp4, ".gif": Gif, ".png": PngStill}
    suffix = path.suffix.lower()
    if suffix not in whole:
        raise ArgumentError(f"{path}: expected a name like movie.mp4, movie.gif, frames/%04d.png or last-frame.png")
    if not FramePattern(path):
        return whole[suffix]
    if suffix != ".png":
        raise ArgumentError(f"{path}: a video is one file, so it takes no frame number; numbered frames end in .png")
    return PngFrames


def _save_png(picture: Picture, path: Path) -> None:
    from PIL import Image

    with atomic_write(path) as draft:
        Image.fromarray(picture).convert("RGB").save(draft, "png", compress_level=3)
