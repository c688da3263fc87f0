"""Plays a scene without OpenGL, for a notebook. It is shared within Clarion, not public API."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clarion.render.renderers import OPENGL_MODES, SPLATTER_SUBSTITUTES, Renderer
from clarion.scene._playback.player import Player
from clarion.scene.backend import Backend

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Context
    from clarion.records import Record
    from clarion.render import Camera, Look
    from clarion.scene._file.scene import Scene

__all__ = ["InlinePlayer"]


class _BackendWithoutOpenGL(Backend):
    note = ""

    def renderer_for(
        self,
        ctx: Context,
        size: tuple[int, int],
        look: Look,
        camera: Camera,
        gl: moderngl.Context | None,
        last: Renderer | None,
    ) -> Renderer:
        if (asked := look.mode) in OPENGL_MODES:
            look.mode = SPLATTER_SUBSTITUTES[asked]
            self.note = f"The mode {asked!r} needs OpenGL, so this scene is drawn as {look.mode!r}."
        return super().renderer_for(ctx, size, look, camera, gl, last)


class InlinePlayer(Player):
    _backend: _BackendWithoutOpenGL

    def __init__(self, ctx: Context, scene: Scene, size: tuple[int, int], particles: int | None) -> None:
        self._backend = _BackendWithoutOpenGL()
        # A viewer adds a ray tracer's samples from frame to frame.
        super().__init__(ctx, scene, size=size, particles=particles, samples=1 if scene._solids else None)
        self.system_names = [plan.population.record.name for plan in scene._systems]
        self.playback = self._playback

    @property
    def note(self) -> str:
        """How the picture differs from what the scene asks for, if it does."""
        return self._backend.note

    def drop_keyframes(self, record: Record, name: str) -> None:
        self._drop_keyframes(record, name)
