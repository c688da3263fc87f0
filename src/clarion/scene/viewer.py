"""Plays and edits a scene in a window. It is shared within Clarion, not public API."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from clarion.errors import Error
from clarion.render import RayTracer
from clarion.render.viewer import connect_editor, connect_panel, notify, present
from clarion.scene._editor.editor import Editor

if TYPE_CHECKING:
    from clarion.render import Window
    from clarion.scene._editor.live_player import LivePlayer
    from clarion.scene._file.scene import Scene

__all__ = ["Viewer"]

_POLL_SECONDS = 0.2  # between checks for a saved file


class Viewer:
    """Call `step` in each of the window's frames. `echo` is told, as the user is, of the files that it writes."""

    def __init__(
        self,
        window: Window,
        scene: Scene,
        *,
        particles: int | None,
        fps: float | None,
        echo: Callable[[str], None] = print,
    ) -> None:
        self._window, self._polled = window, time.monotonic()

        def report(text: str) -> None:
            notify(window, text)
            echo(text)

        self.editor = Editor(
            window.context,
            scene,
            notify=partial(notify, window),
            report=report,
            on_new_player=self._adopt,
            size=window.size,
            particles=particles,
            fps=fps,
            gl_context=window.gl,
        )
        connect_editor(window, self.editor)

    @property
    def player(self) -> LivePlayer:
        return self.editor.player

    def step(self) -> None:
        window, editor = self._window, self.editor
        if time.monotonic() - self._polled > _POLL_SECONDS:
            editor.saving.poll()
            self._polled = time.monotonic()
        if window.restarted:
            editor.timeline.restart()
        try:
            editor.step(window.dt, window.size)
            window.error = editor.saving.load_error
        except Error as error:  # The window stays open, so the user can move a slider back.
            window.error = editor.saving.load_error or str(error)
        player = editor.player
        present(window, player.renderer, player.systems, player.solids)

    def release(self) -> None:
        self.editor.release()

    def _adopt(self, player: LivePlayer) -> None:
        window = self._window
        window.camera, window.light = player.renderer.camera, player.renderer.light
        if not isinstance(player.renderer, RayTracer):
            window.look = player.renderer.look
        names = [plan.population.record.name for plan in player.scene._systems]
        connect_panel(window, {"playback": player._playback}, names)
