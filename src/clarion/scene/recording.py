"""The loop that writes a player's frames to a video or a point cache. It is shared within Clarion, not public API."""

import time
from array import array
from collections.abc import Callable

from clarion.compute import Context
from clarion.io.cache import CacheWriter
from clarion.io.video import VideoWriter
from clarion.scene._playback.player import Player
from clarion.scene.pixel_player import PixelPlayer
from clarion.scene.still import Still

__all__ = ["AnyPlayer", "Recording", "Writer"]

AnyPlayer = Player | PixelPlayer | Still
Writer = VideoWriter | CacheWriter


class Recording:
    """Records how long each frame takes, on the device and in all. The caller closes the writer, if there is one."""

    def __init__(self, ctx: Context, player: AnyPlayer, writer: Writer | None) -> None:
        self.context, self.player, self.writer = ctx, player, writer
        self.device_seconds, self.whole_seconds = array("f"), array("f")

    def run(self, frames: int, after_frame: Callable[[], None]) -> None:
        """Makes and writes this many frames, or takes this many samples of a still."""
        refining = isinstance(self.player, Still)
        try:
            for _ in range(frames):
                start = time.perf_counter()
                self.player.step()
                self.context.finish()
                drawn = time.perf_counter()
                if not refining:
                    self._write()
                self.device_seconds.append(drawn - start)
                self.whole_seconds.append(time.perf_counter() - start)
                after_frame()
        finally:
            if refining and self.whole_seconds:  # Ctrl-C keeps the picture so far
                self._write()
        if isinstance(self.player, Player):
            self.player._check()

    def _write(self) -> None:
        if isinstance(self.writer, VideoWriter):
            player, takes_layers = self.player, self.writer.takes_layers
            self.writer.write(
                player.read_layers() if takes_layers and not isinstance(player, PixelPlayer) else player.read()
            )
        elif self.writer is not None and isinstance(self.player, Player):
            self.writer.write(self.player.world, time_scale=self.player._playback.time_scale)
