"""The floating-point target that sprites are drawn into, and the picture that is developed from it."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarion import gl
from clarion.errors import ArgumentError

from ._film import AdditiveFilm

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Context

    from ._camera import View
    from ._look import Look

_UNIT = 1024.0  # what a white particle adds to the film's 32-bit sums


class Canvas:
    """Added light goes through the splatter's film, so both renderers have one exposure, glow and tone curve."""

    texture: moderngl.Texture | None

    def __init__(self, ctx: Context, gl_context: moderngl.Context, size: tuple[int, int]) -> None:
        self._ctx, self._gl = ctx, gl_context
        self._program = ctx.program(Path(__file__).with_name("canvas.cl"))
        self._film = AdditiveFilm(ctx, wide_atomics=False)
        self._owned: list[Any] = []
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        limit = self._gl.info["GL_MAX_TEXTURE_SIZE"]
        if max(size) > limit:
            raise ArgumentError(f"this OpenGL draws up to {limit} pixels a side, got {size}")
        picture = self._ctx.zeros((size[1], size[0], 4), "u1")
        self.release()
        self.size, self.picture = size, picture
        self._film_loaded = False
        layer, self._layer = self._shared_texture("f4")
        self._framebuffer = self._gl.framebuffer([layer])
        self._owned.append(self._framebuffer)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Clears the canvas and draws into it, then goes back to the framebuffer that was in use."""
        previous = self._gl.fbo
        self._framebuffer.use()
        self._framebuffer.clear()
        try:
            yield
        finally:
            if previous is None:  # a headless context starts with none
                self._gl.fbo = previous
            else:
                previous.use()

    def develop(self, look: Look, view: View, seconds: float) -> None:
        if look.blend == "alpha":
            with self._layer.acquire("read") as layer:
                self._program["flatten"][self.size](layer, look.exposure, look.background[:3], self.picture)
        else:
            if not self._film_loaded:
                self._film.load(self.size, self.picture)
                self._film_loaded, seconds = True, math.inf
            with self._layer.acquire("read") as layer:
                self._program["collect"][self.size](layer, _UNIT, self._film.sums)
            self._film.develop(look, view, _UNIT, seconds)
        if self.texture is not None:
            self._publish()

    def make_texture(self) -> moderngl.Texture:
        """Only a picture that is shown pays for the way back to OpenGL."""
        self.texture, self._shown = self._shared_texture("f1")
        self._publish()
        return self.texture

    def release(self) -> None:
        self.texture = None
        while self._owned:
            self._owned.pop().release()

    def _publish(self) -> None:
        with self._shown.acquire("write") as shown:
            self._program["publish"][self.size](self.picture, shown)

    def _shared_texture(self, dtype: str) -> tuple[moderngl.Texture, gl.SharedTexture]:
        texture = self._gl.texture(self.size, 4, dtype=dtype)
        self._owned.append(texture)
        shared = gl.share_texture(self._ctx, texture)
        self._owned.append(shared)
        return texture, shared
