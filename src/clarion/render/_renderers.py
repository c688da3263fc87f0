"""Makes the renderer that draws a look, and hides how the renderers differ."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clarion.render._liquid.renderer import SurfaceRenderer
from clarion.render._renderer import DRAWN_BY, Renderer
from clarion.render._splat.splatter import Splatter
from clarion.render._sprites.sprite_renderer import SpriteRenderer

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Buffer, Context
    from clarion.render._camera.camera import Camera
    from clarion.render._look import Look
    from clarion.render._raytrace.ray_tracer import RayTracer


def renderer_for(
    ctx: Context,
    size: tuple[int, int],
    look: Look,
    camera: Camera,
    gl_context: moderngl.Context | None,
    last: Renderer | None = None,
) -> Renderer:
    """A renderer with these settings: `last` if it can draw the look's mode, or else a new one in its place."""
    name = DRAWN_BY[look.mode]
    if last is None or last._name != name:
        made: Renderer
        if name == SpriteRenderer._name:
            made = SpriteRenderer(ctx, size, look, camera, gl_context)
        else:
            made = (Splatter if name == Splatter._name else SurfaceRenderer)(ctx, size, look, camera)
        release(last)
        return made
    last.look, last.camera = look, camera
    if last.size != size:
        last.resize(size)
    return last


def picture_of(renderer: Renderer | RayTracer) -> Buffer | moderngl.Texture:
    """The last picture, where the renderer has it."""
    return renderer.texture if isinstance(renderer, SpriteRenderer) else renderer.picture


def release(renderer: Renderer | RayTracer | None) -> None:
    """Frees what cannot wait for the garbage collector."""
    if isinstance(renderer, SpriteRenderer):
        renderer.release()
