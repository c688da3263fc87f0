"""The framebuffers that sprites are drawn into, and the passes that resolve them into the film."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarion import gl
from clarion.errors import ArgumentError
from clarion.render._splat.resolve import AdditiveResolver

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Buffer
    from clarion.render._backdrop.backdrop import Layer
    from clarion.render._camera.camera import View
    from clarion.render._film.film import Film
    from clarion.render._look import Look

_UNIT = 1024.0  # what a white particle adds to a 32-bit channel of the accumulation buffer
# Blending is quicker in fewer bits, but added light has no bound, and bytes would lose faint layers of smoke.
_PRECISIONS = {"additive": "f4", "alpha": "f2", "solid": "f1", "depth": "f4"}


def _blending(look: Look) -> str:
    return "solid" if look.mode == "spheres" else look.blend


class RenderTarget:
    """Added light goes through the splatter's resolver, so that both renderers have the same exposure and glow."""

    texture: moderngl.Texture | None

    def __init__(self, film: Film, gl_context: moderngl.Context) -> None:
        self._ctx, self._gl = film.context, gl_context
        self._owned: list[Any] = []
        self.set_film(film)

    def set_film(self, film: Film) -> None:
        limit = self._gl.info["GL_MAX_TEXTURE_SIZE"]
        if max(film.size) > limit:
            raise ArgumentError(f"this OpenGL draws up to {limit} pixels a side, got {film.size}")
        self._program = film.program(Path(__file__).with_name("render_target.cl"))
        self.release()
        self._film, self._size = film, film.size
        self._resolver: AdditiveResolver | None = None
        self._framebuffers: dict[str, tuple[moderngl.Framebuffer, gl.SharedTexture]] = {}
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

    def color_pass(self, look: Look, *, clears: bool = True) -> contextlib.AbstractContextManager[None]:
        """A block in which OpenGL draws the colour that `resolve` reads."""
        return self._drawing_into(_blending(look), 0.0 if clears else None)

    @contextlib.contextmanager
    def depth_pass(self, depth: Buffer) -> Iterator[None]:
        """A block in which OpenGL draws depths, which are then copied to a buffer."""
        with self._drawing_into("depth", math.inf):
            yield
        with self._framebuffer("depth")[1].acquire("read") as image:
            image.copy_to(depth)

    def resolve(self, look: Look, view: View, seconds: float, backdrop: Film | None) -> None:
        film, blending = self._film, _blending(look)
        _, drawn = self._framebuffer(blending)
        if blending != "additive":
            behind = look.background[:3], None if backdrop is None else backdrop.picture
            with drawn.acquire("read") as image:
                resolve = self._program["resolve"].covering(self._size)
                resolve(image, look.exposure, *behind, **film.arguments | film.over(backdrop))
        else:
            if self._resolver is None:
                self._resolver, seconds = AdditiveResolver(film, wide_atomics=False), math.inf
            with drawn.acquire("read") as image:
                self._program["accumulate"].covering(self._size)(image, _UNIT, self._resolver.accum)
            self._resolver.resolve(look, view, _UNIT, seconds, backdrop)

    def publish(self) -> None:
        """Copies the picture to the `texture`, if there is one."""
        if self.texture is not None:
            with self._shown.acquire("write") as shown:
                self._program["publish"].covering(self._size)(self._film.picture, shown)

    def read_exposure(self) -> float:
        return 0.0 if self._resolver is None else self._resolver.read_exposure()

    def restore_exposure(self, exposure: float) -> None:
        self._resolver = AdditiveResolver(self._film, wide_atomics=False)
        self._resolver.write_exposure(exposure)

    def make_texture(self) -> moderngl.Texture:
        """From now on each picture is also copied to this texture."""
        self.texture, self._shown = self._shared_texture("f1")
        self.publish()
        return self.texture

    def release(self) -> None:
        self.texture = None
        while self._owned:
            self._owned.pop().release()

    @contextlib.contextmanager
    def _drawing_into(self, name: str, red: float | None) -> Iterator[None]:
        """Binds a framebuffer and clears it to any `red`, then goes back to the one that was in use."""
        previous = self._gl.fbo
        framebuffer, _ = self._framebuffer(name)
        framebuffer.use()
        if red is not None:
            framebuffer.clear(red)
        try:
            yield
        finally:
            if previous is None:  # a headless context starts with none
                self._gl.fbo = previous
            else:
                previous.use()

    def _framebuffer(self, name: str) -> tuple[moderngl.Framebuffer, gl.SharedTexture]:
        if name not in self._framebuffers:
            texture, shared = self._shared_texture(_PRECISIONS[name], channels=1 if name == "depth" else 4)
            depth = self._gl.depth_renderbuffer(self._size) if name == "solid" else None
            framebuffer = self._gl.framebuffer([texture], depth)
            self._owned += [framebuffer] if depth is None else [depth, framebuffer]
            self._framebuffers[name] = framebuffer, shared
        return self._framebuffers[name]

    def _shared_texture(self, dtype: str, channels: int = 4) -> tuple[moderngl.Texture, gl.SharedTexture]:
        texture = self._gl.texture(self._size, channels, dtype=dtype)
        self._owned.append(texture)
        shared = gl.share_texture(self._ctx, texture)
        self._owned.append(shared)
        return texture, shared
