"""OpenEXR files of linear layers: one for each frame, or only the last."""

import os
from pathlib import Path

from clarion.files.atomic import atomic_write
from clarion.io.video._encoder import Encoder
from clarion.render import Layers
from clarion.render.renderers import write_exr


class ExrFrames(Encoder):
    suffixes, example, is_numbered = (".exr",), "frames/%04d.exr", True
    takes_layers = True
    threads = min(os.cpu_count() or 1, 4)

    def add(self, picture: Layers, index: int) -> None:
        _save_exr(picture, self.pattern.prepared(self.first + index))


class ExrStill(Encoder):
    suffixes, example, keeps_only_last = (".exr",), "last-frame.exr", True
    takes_layers = True

    def add(self, picture: Layers, index: int) -> None:
        self._last = picture

    def finish(self) -> None:
        _save_exr(self._last, self.path)


def _save_exr(layers: Layers, path: Path) -> None:
    with atomic_write(path) as temporary:
        write_exr(layers, temporary)
