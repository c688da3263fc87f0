"""VP9 video, with straight alpha, in a WebM file."""

from typing import Any

import numpy as np

from clarion.io.video._encoder import FfmpegEncoder, Picture


class WebM(FfmpegEncoder):
    suffixes, example, format = (".webm",), "movie.webm", "webm"
    has_alpha = expects_alpha = True

    def _add_stream(self) -> Any:
        return self._add_tagged_stream("libvpx-vp9", {"crf": "18", "b": "0", "cpu-used": "5", "row-mt": "1"})

    def _frame(self, picture: Picture) -> Any:
        import av

        frame = av.VideoFrame.from_ndarray(_with_colors_spread(picture), "rgba")
        return frame.reformat(format="yuva420p", dst_colorspace="ITU709")


def _with_colors_spread(picture: Picture) -> Picture:
    """Gives unseen pixels a nearby colour. Neighbours share their chroma, so black would dull each edge."""
    from PIL import Image

    is_unseen, solid = picture[..., 3:] == 0, picture.copy()
    solid[..., 3:] = np.where(is_unseen, 0, 255)
    image = Image.fromarray(solid)
    nearby = np.asarray(image.reduce(4).resize(image.size, Image.Resampling.BILINEAR))  # both weigh colour by alpha
    spread = np.where(is_unseen, nearby, picture)
    spread[..., 3] = picture[..., 3]
    return spread
