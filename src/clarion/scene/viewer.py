"""Plays a scene in a window. It is shared within Clarion, not public API."""

from __future__ import annotations

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from clarion.errors import Error
from clarion.render import RayTracer
from clarion.render.viewer import connect_panel, present
from clarion.scene._file.scene import Scene
from clarion.scene._playback.player import Player

if TYPE_CHECKING:
    from clarion.render import Window

__all__ = ["Viewer"]

_POLL_SECONDS = 0.2  # between checks for a saved file
_MOST_VIDEO_FRAMES = 2  # the most that one frame of the window advances; a slower device plays in slow motion

Stamps = dict[Path, tuple[int, int] | None]


class Viewer:
    """Call `step` in each of the window's frames. It reloads the scene whenever one of its files is saved."""

    def __init__(self, window: Window, scene: Scene, *, particles: int | None, fps: float | None) -> None:
        self._window, self._particles, self._fps = window, particles, fps
        self._stamps, self._polled = _stamps(scene.files), time.monotonic()
        self._load_error: str | None = None
        self._adopt(scene, self._started(scene))

    def step(self) -> None:
        window = self._window
        if time.monotonic() - self._polled > _POLL_SECONDS:
            self._reload_if_saved()
        player = self.player
        try:
            if window.restarted:
                player.reset()
            player.size = window.size
            player.step(min(window.dt, _MOST_VIDEO_FRAMES / player.fps))
            window.error = self._load_error
        except Error as error:  # The window stays open, so the user can move a slider back.
            window.error = self._load_error or str(error)
        present(window, player.renderer, player.systems, player.solids)

    def release(self) -> None:
        self.player.release()

    def _started(self, scene: Scene) -> Player:
        """A player that has drawn a frame, which proves that its kernels build."""
        window = self._window
        samples = 1 if scene._solids else None  # A window adds samples from frame to frame.
        player = Player(
            window.context,
            scene,
            size=window.size,
            particles=self._particles,
            fps=self._fps,
            gl_context=window.gl,
            samples=samples,
        )
        try:
            player.step(0)
        except Error:
            player.release()
            raise
        return player

    def _adopt(self, scene: Scene, player: Player) -> None:
        self._scene, self.player, window = scene, player, self._window
        window.camera = player.renderer.camera
        if isinstance(player.renderer, RayTracer):
            window.light = player.renderer.light
        else:
            window.look = player.renderer.look
        names = [plan.population.record.name for plan in scene._systems]
        connect_panel(window, {"playback": player._playback}, names, player._drop_keyframes)

    def _reload_if_saved(self) -> None:
        self._polled, stamps = time.monotonic(), _stamps(self._stamps)
        if stamps == self._stamps:
            return
        self._stamps = stamps  # taken before reading, so that a save during the load is not missed
        try:
            scene = Scene(self._scene.path, up=self._scene._up)
            self._stamps = {path: stamps.get(path, stamp) for path, stamp in _stamps(scene.files).items()}
            player = self._started(scene)
        except Error as error:
            self._load_error = str(error)
            return
        old, new = (source._tables["camera"] for source in (self._scene, scene))
        if not (old.tracks or new.tracks) and vars(old.record) == vars(new.record):
            player.renderer.camera = self._window.camera  # stays where the user has put it
        self.player.release()
        self._load_error = None
        self._adopt(scene, player)


def _stamps(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = {}
    for path in paths:
        try:
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size
        except OSError:  # some editors remove a file while they save it
            stamps[path] = None
    return stamps
