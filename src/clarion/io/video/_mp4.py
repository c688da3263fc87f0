"""H.264 video in an MP4 file."""

from typing import Any, ClassVar

import numpy as np

from clarion.io.video._encoder import FfmpegEncoder, Picture


class Mp4(FfmpegEncoder):
    suffixes, example, format = (".mp4",), "movie.mp4", "mp4"
    options: ClassVar[dict[str, str]] = {"movflags": "+faststart"}

    def _add_stream(self) -> Any:
        # Untagged video is shown with whichever colour matrix the player guesses from its size.
        tags = "colorprim=bt709:transfer=iec61966-2-1:colormatrix=bt709"
        return self._add_codec_stream("libx264", {"crf": "18", "preset": "veryfast", "x264-params": tags})

    def _frame(self, picture: Picture) -> Any:
        import av

        height, width = picture.shape[:2]
        if height % 2 or width % 2:  # 4:2:0 chroma, which every player supports, needs even sides.
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        return av.VideoFrame.from_ndarray(picture, "rgba").reformat(format="yuv420p", dst_colorspace="ITU709")
