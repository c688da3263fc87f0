"""What all renderers have in common, and which one draws a look."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from ._liquid_renderer import SurfaceRenderer
from ._look import OPENGL_MODES
from ._splatter import Splatter
from ._sprite_renderer import SpriteRenderer

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Buffer, Context
    from clarion.particles import System

    from ._camera import Camera, View
    from ._look import Look
    from ._ray_tracer import RayTracer


class Renderer(Protocol):
    """`Splatter` documents these."""

    look: Look
    camera: Camera

    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def view(self) -> View | None: ...

    def resize(self, size: tuple[int, int]) -> None: ...

    def draw(self, systems: System | Sequence[System], advance: float = 0.0) -> None: ...

    def read(self) -> NDArray[np.uint8]: ...

    def save(self, path: str | os.PathLike[str]) -> None: ...


def renderer_for(
    ctx: Context,
    size: tuple[int, int],
    look: Look,
    camera: Camera,
    gl_context: moderngl.Context | None,
    last: Renderer | None = None,
) -> Renderer:
    """A renderer with these settings: `last` if it can draw the look's mode, or else a new one in its place."""
    in_opencl = SurfaceRenderer if look.mode == "surface" else Splatter
    cls = SpriteRenderer if look.mode in OPENGL_MODES else in_opencl
    if last is None or type(last) is not cls:
        made: Renderer = (
            SpriteRenderer(ctx, size, look, camera, gl_context)
            if cls is SpriteRenderer
            else in_opencl(ctx, size, look, camera)
        )
        release(last)
        return made
    last.look, last.camera = look, camera
    if last.size != size:
        last.resize(size)
    return last


def picture_of(renderer: Renderer | RayTracer) -> Buffer | moderngl.Texture:
    """The last picture, where the renderer has it."""
    if isinstance(renderer, SpriteRenderer):
        return renderer.texture
    return cast("Splatter | SurfaceRenderer | RayTracer", renderer).picture


def release(renderer: Renderer | RayTracer | None) -> None:
    """Frees what cannot wait for the garbage collector."""
    if isinstance(renderer, SpriteRenderer):
        renderer.release()
