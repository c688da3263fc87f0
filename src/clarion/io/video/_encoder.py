"""The base classes of video formats. An encoder writes to a temporary file, and renames it when it is complete."""

from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from clarion.files.atomic import temporary_beside
from clarion.io._file_format import FileFormat
from clarion.io.frame_pattern import FramePattern

Picture = NDArray[np.uint8]


class Encoder(FileFormat):
    """Turns RGBA pictures of one size into files."""

    threads: int = 1  # With more than one, `add` is called for several pictures at once.
    has_alpha: ClassVar[bool] = False  # Without, it is given only opaque pictures.
    expects_alpha: ClassVar[bool] = False  # With, any picture's fourth channel is taken as opacity.
    takes_layers: ClassVar[bool] = False  # With, it is given `render.Layers` in place of pictures.

    def __init__(self, path: Path, fps: float, first: int) -> None:
        self.path, self.fps, self.first = path, fps, first
        self.pattern, self.temporary = FramePattern(path), temporary_beside(path)

    def faults(self) -> tuple[type[Exception], ...]:
        """The exceptions that it raises when the file cannot be written."""
        return (OSError,)

    def add(self, picture: Any, index: int) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Completes the output. It is called only if a picture was added."""

    def discard(self) -> None:
        """Removes any temporary file that is left."""
        self.temporary.unlink(missing_ok=True)


class FfmpegEncoder(Encoder):
    """One video file that FFmpeg writes. A subclass adds the stream, and converts pictures to its pixel format."""

    format: ClassVar[str]  # FFmpeg's name for the container
    options: ClassVar[dict[str, str]] = {}

    _container: Any = None

    def faults(self) -> tuple[type[Exception], ...]:
        import av

        return OSError, av.FFmpegError

    def add(self, picture: Picture, index: int) -> None:
        import av

        frame = self._frame(picture)
        if self._container is None:
            self._container = av.open(str(self.temporary.absolute()), "w", self.format, options=dict(self.options))
            self._stream = self._add_stream()
            codec = self._stream.codec_context
            codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, frame.format.name
        frame.pts = index
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()
        self.temporary.replace(self.path)

    def discard(self) -> None:
        try:
            if self._container is not None:
                self._container.close()
        finally:
            super().discard()

    def _add_tagged_stream(self, codec: str, options: dict[str, str]) -> Any:
        """A stream of sRGB pictures. Untagged video is shown with whichever colour matrix the player guesses."""
        tags = {"color_primaries": "bt709", "color_trc": "iec61966-2-1", "colorspace": "bt709", "color_range": "tv"}
        return self._add_codec_stream(codec, options | tags)

    def _add_codec_stream(self, codec: str, options: dict[str, str]) -> Any:
        stream = self._container.add_stream(codec, Fraction(self.fps).limit_denominator(1001), options)
        stream.codec_context.thread_type = "AUTO"
        return stream

    def _add_stream(self) -> Any:
        raise NotImplementedError

    def _frame(self, picture: Picture) -> Any:
        raise NotImplementedError
