"""Makes pictures of systems from points or sprites, in a window's OpenGL context or in none."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clarion.errors import ArgumentError
from clarion.render._camera.camera import Camera
from clarion.render._checks import checked_gl_context, checked_size
from clarion.render._look import Look
from clarion.render._renderer import Renderer
from clarion.render._sprites.headless import headless_context, headless_current, release_after
from clarion.render._sprites.sprites import Sprites

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Context
    from clarion.particles import System
    from clarion.render._sprites.canvas import Canvas


class SpriteRenderer(Renderer):
    """A `Splatter` for the modes "points", "sprites" and "spheres", which OpenGL draws.

    It works in `gl_context`, which must be current at each call, or else in a headless context.
    """

    _name = "SpriteRenderer"

    def __init__(
        self,
        ctx: Context,
        size: tuple[int, int] = (1280, 720),
        look: Look | None = None,
        camera: Camera | None = None,
        gl_context: moderngl.Context | None = None,
    ) -> None:
        from clarion.render._sprites.canvas import Canvas

        super().__init__(ctx, Look(mode="sprites") if look is None else look, camera)
        size = checked_size(size)
        self._headless, self._released = gl_context is None, False
        self._gl = headless_context() if gl_context is None else checked_gl_context("SpriteRenderer", gl_context)
        self._dressed: tuple[Any, ...] = ()
        with self._current():
            self._sprites = Sprites(ctx, self._gl)
            self._follow_look()
            self._canvas: Canvas = Canvas(ctx, self._gl, size)
        self._picture, self._size = self._canvas.picture, size
        if self._headless:
            release_after(self, self._sprites, self._canvas)

    @property
    def gl_context(self) -> moderngl.Context:
        """Where `texture` lives. A headless context is current only inside `with renderer.gl_context:`."""
        return self._gl

    @property
    def texture(self) -> moderngl.Texture:
        """The picture as RGBA bytes, with row 0 at the top. It is kept up to date until the next `resize`."""
        if self._canvas.texture is not None:
            return self._canvas.texture
        with self._current():
            return self._canvas.make_texture()

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the picture's size, keeping the framing. The picture is blank until the next `draw`."""
        size = checked_size(size)
        with self._current():
            self._canvas.resize(size)
        self._picture, self._size = self._canvas.picture, size

    def draw(self, systems: System | Sequence[System], advance: float = 0.0) -> None:
        """Advances the systems by that many seconds, and draws them."""
        systems = self._checked_frame(systems, advance)
        with self._current():
            self._follow_look()
            view, advance = self._aiming.begin(systems, self.camera, self.size, float(advance))
            vertices = self._sprites._written(systems, view, advance)
            layer = self._backdrop.draw(systems, view, self.look.background)
            cutoff = None if layer is None else self._canvas.cutoff_texture(layer)
            with self._canvas.in_use(self.look):
                self._sprites._render(vertices, view, canvas=True, cutoff=cutoff)
            self._canvas.develop(self.look, view, self._aiming.seconds, None if layer is None else layer.color)

    def release(self) -> None:
        """Frees the OpenGL objects. The last picture can still be read."""
        if not self._released:
            with self._current():
                self._sprites.release()
                self._canvas.release()
            self._released = True

    def _read_exposure(self) -> float:
        return self._canvas.read_exposure()

    def _restore_exposure(self, exposure: float) -> None:
        self._canvas.restore_exposure(exposure)

    def _current(self) -> contextlib.AbstractContextManager[None]:
        if self._released:
            raise ArgumentError("this SpriteRenderer has been released")
        return headless_current() if self._headless else contextlib.nullcontext()

    def _follow_look(self) -> None:
        look = self.look
        if self._dressed != (look.mode, look.sprite):
            self._sprites._dress(look.mode, look.sprite)
            self._dressed = (look.mode, look.sprite)
        self._sprites.blend, self._sprites.point_size = look.blend, look.point_size
