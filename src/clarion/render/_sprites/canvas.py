"""The target that sprites are drawn into, and the picture that is developed from it."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarion import gl
from clarion.errors import ArgumentError
from clarion.render._launches import over_grid
from clarion.render._splat.film import AdditiveFilm

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Buffer, Context
    from clarion.render._backdrop.backdrop import Layer
    from clarion.render._camera.camera import View
    from clarion.render._look import Look

_UNIT = 1024.0  # what a white particle adds to the film's 32-bit sums
# Blending is quicker in fewer bits, but sums of light have no bound, and bytes would lose faint layers of smoke.
_PRECISIONS = {"additive": "f4", "alpha": "f2", "solid": "f1"}


def _joining(look: Look) -> str:
    return "solid" if look.mode == "spheres" else look.blend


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
        self._targets: dict[str, tuple[moderngl.Framebuffer, gl.SharedTexture]] = {}
        self._cutoff: tuple[moderngl.Texture, gl.SharedTexture] | None = None
        self._cutoff_of: Layer | None = None

    def cutoff_texture(self, layer: Layer) -> moderngl.Texture:
        """A backdrop's cutoff, which goes to OpenGL only when it has changed."""
        if self._cutoff is None:
            self._cutoff = self._shared_texture("f4", channels=1)
        texture, shared = self._cutoff
        if layer is not self._cutoff_of:
            shared.write(layer.cutoff)
            self._cutoff_of = layer
        return texture

    @contextlib.contextmanager
    def in_use(self, look: Look) -> Iterator[None]:
        """Clears the canvas and draws into it, then goes back to the framebuffer that was in use."""
        previous = self._gl.fbo
        framebuffer, _ = self._target(_joining(look))
        framebuffer.use()
        framebuffer.clear()
        try:
            yield
        finally:
            if previous is None:  # a headless context starts with none
                self._gl.fbo = previous
            else:
                previous.use()

    def develop(self, look: Look, view: View, seconds: float, backdrop: Buffer | None) -> None:
        joining = _joining(look)
        _, drawn = self._target(joining)
        if joining != "additive":
            with drawn.acquire("read") as layer:
                over_grid(self._program["flatten"], self.size)(
                    layer, look.exposure, look.background[:3], backdrop, self.picture
                )
        else:
            if not self._film_loaded:
                self._film.load(self.size, self.picture)
                self._film_loaded, seconds = True, math.inf
            with drawn.acquire("read") as layer:
                over_grid(self._program["collect"], self.size)(layer, _UNIT, self._film.sums)
            self._film.develop(look, view, _UNIT, seconds, backdrop)
        if self.texture is not None:
            self._publish()

    def read_exposure(self) -> float:
        return self._film.read_exposure()

    def restore_exposure(self, exposure: float) -> None:
        self._film.load(self.size, self.picture)
        self._film.write_exposure(exposure)
        self._film_loaded = True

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
            over_grid(self._program["publish"], self.size)(self.picture, shown)

    def _target(self, joining: str) -> tuple[moderngl.Framebuffer, gl.SharedTexture]:
        if joining not in self._targets:
            texture, shared = self._shared_texture(_PRECISIONS[joining])
            depth = self._gl.depth_renderbuffer(self.size) if joining == "solid" else None
            framebuffer = self._gl.framebuffer([texture], depth)
            self._owned += [framebuffer] if depth is None else [depth, framebuffer]
            self._targets[joining] = framebuffer, shared
        return self._targets[joining]

    def _shared_texture(self, dtype: str, channels: int = 4) -> tuple[moderngl.Texture, gl.SharedTexture]:
        texture = self._gl.texture(self.size, channels, dtype=dtype)
        self._owned.append(texture)
        shared = gl.share_texture(self._ctx, texture)
        self._owned.append(shared)
        return texture, shared
