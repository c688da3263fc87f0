"""PNG pictures: one for each frame, or only the last."""

import os
from pathlib import Path

from clarion.files.alpha import has_transparency
from clarion.files.atomic import atomic_write
from clarion.io.video._encoder import Encoder, Picture


class PngFrames(Encoder):
    suffixes, example, is_numbered = (".png",), "frames/%04d.png", True
    has_alpha = True
    threads = min(os.cpu_count() or 1, 8)

    def add(self, picture: Picture, index: int) -> None:
        _save_png(picture, self.pattern.prepared(self.first + index))


class PngStill(Encoder):
    suffixes, example, keeps_only_last = (".png",), "last-frame.png", True
    has_alpha = True

    def add(self, picture: Picture, index: int) -> None:
        self._last = picture

    def finish(self) -> None:
        _save_png(self._last, self.path)


def _save_png(picture: Picture, path: Path) -> None:
    from PIL import Image

    with atomic_write(path) as temporary:
        image = Image.fromarray(picture)
        (image if has_transparency(picture) else image.convert("RGB")).save(temporary, "png", compress_level=3)
