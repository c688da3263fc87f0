"""ProRes 4444 video, with straight alpha, in a QuickTime file."""

from typing import Any

from clarion.io.video._encoder import FfmpegEncoder, Picture


class ProRes(FfmpegEncoder):
    suffixes, example, format = (".mov",), "movie.mov", "mov"
    has_alpha = expects_alpha = True

    def _add_stream(self) -> Any:
        return self._add_tagged_stream("prores_ks", {"profile": "4444", "alpha_bits": "8"})

    def _frame(self, picture: Picture) -> Any:
        import av

        return av.VideoFrame.from_ndarray(picture, "rgba").reformat(format="yuva444p10le", dst_colorspace="ITU709")
