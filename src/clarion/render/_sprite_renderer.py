"""Makes pictures of systems from points or sprites, in a window's OpenGL context or in none."""

from __future__ import annotations

import contextlib
import math
import numbers
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError

from ._aiming import Aiming
from ._backdrop import Backdrop
from ._camera import Camera, View
from ._headless import headless_context, headless_current, release_after
from ._look import OPENGL_MODES, Look
from ._picture_file import save_picture
from ._splatter import _checked_size
from ._sprites import Sprites, checked_gl_context, checked_systems

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Buffer, Context, ReadEvent
    from clarion.particles import System

    from ._canvas import Canvas


class SpriteRenderer:
    """A `Splatter` for the modes "points", "sprites" and "spheres", which OpenGL draws.

    It works in `gl_context`, which must be current at each call, or else in a headless context.
    """

    def __init__(
        self,
        ctx: Context,
        size: tuple[int, int] = (1280, 720),
        look: Look | None = None,
        camera: Camera | None = None,
        gl_context: moderngl.Context | None = None,
    ) -> None:
        from ._canvas import Canvas

        self.look = Look(mode="sprites") if look is None else look
        self.camera = Camera() if camera is None else camera
        self._check_settings()
        size = _checked_size(size)
        self._ctx, self._headless, self._released = ctx, gl_context is None, False
        self._gl = headless_context() if gl_context is None else checked_gl_context("SpriteRenderer", gl_context)
        self._aiming, self._backdrop = Aiming(), Backdrop(ctx)
        self._dressed: tuple[Any, ...] = ()
        with self._current():
            self._sprites = Sprites(ctx, self._gl)
            self._follow_look()
            self._canvas: Canvas = Canvas(ctx, self._gl, size)
        if self._headless:
            release_after(self, self._sprites, self._canvas)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self._canvas.size

    @property
    def view(self) -> View | None:
        """The view of the last frame drawn, with the automatic framing worked in."""
        return self._aiming.view

    @property
    def picture(self) -> Buffer:
        """The picture on the device, as `read` gives it. `resize` replaces it."""
        return self._canvas.picture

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
        size = _checked_size(size)
        with self._current():
            self._canvas.resize(size)

    def draw(self, systems: System | Sequence[System], advance: float = 0.0) -> None:
        """Advances the systems by that many seconds, and draws them."""
        systems = checked_systems("SpriteRenderer.draw", systems, self._ctx)
        if not isinstance(advance, float | numbers.Real) or not 0 <= advance < math.inf:
            raise ArgumentError(
                f"SpriteRenderer.draw: advance must be a finite number of seconds, 0 or more, got {advance!r}"
            )
        self._check_settings()
        with self._current():
            self._follow_look()
            view, advance = self._aiming.begin(systems, self.camera, self.size, float(advance))
            vertices = self._sprites._written(systems, view, advance)
            layer = self._backdrop.draw(systems, view, self.look.background)
            cutoff = None if layer is None else self._canvas.cutoff_texture(layer)
            with self._canvas.in_use(self.look):
                self._sprites._render(vertices, view, canvas=True, cutoff=cutoff)
            self._canvas.develop(self.look, view, self._aiming.seconds, None if layer is None else layer.color)

    def read(self) -> NDArray[np.uint8]:
        """Waits for the picture: (height, width, 4) RGBA, with row 0 at the top."""
        return self._canvas.picture.read()

    def read_async(self) -> ReadEvent:
        """Starts reading the picture; the event's `result()` is as `read()`. Later frames do not disturb it."""
        return self._canvas.picture.read_async()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the picture, in the format that the suffix names."""
        save_picture(self.read(), Path(path))

    def release(self) -> None:
        """Frees the OpenGL objects. The last picture can still be read."""
        if not self._released:
            with self._current():
                self._sprites.release()
                self._canvas.release()
            self._released = True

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

    def _check_settings(self) -> None:
        for name, value, cls in ("look", self.look, Look), ("camera", self.camera, Camera):
            if not isinstance(value, cls):
                raise ArgumentError(f"SpriteRenderer.{name}: expected a {cls.__name__}, got {type(value).__name__}")
        if self.look.mode not in OPENGL_MODES:
            raise ArgumentError(f"SpriteRenderer.look: mode {self.look.mode!r} is drawn by OpenCL, not OpenGL")
