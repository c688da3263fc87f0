"""What a frame loop needs of any renderer. It is shared within Clarion, and is not public API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clarion.particles.checkpoint import Tree, take
from clarion.records import NonNegative
from clarion.render._camera.camera import Camera, View, aim
from clarion.render._camera.extent import Extent
from clarion.render._film.layers import write_exr
from clarion.render._liquid.renderer import SurfaceRenderer
from clarion.render._look import choose_mode, leave_mode_open
from clarion.render._raytrace.path_tracer import Samples
from clarion.render._renderer import DRAWN_BY, Renderer
from clarion.render._splat.splatter import Splatter
from clarion.render._sprites.sprite_renderer import SpriteRenderer

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Buffer, Context
    from clarion.particles import System
    from clarion.render._look import Look
    from clarion.render._raytrace.ray_tracer import RayTracer

__all__ = [
    "OPENGL_MODES",
    "SPLATTER_SUBSTITUTES",
    "Renderer",
    "Samples",
    "choose_mode",
    "default_view",
    "leave_mode_open",
    "picture_of",
    "release",
    "renderer_for",
    "restore_shot",
    "shot_state",
    "write_exr",
]

OPENGL_MODES = tuple(mode for mode, name in DRAWN_BY.items() if name == SpriteRenderer._name)
# The nearest of a Splatter's modes, for where a mode lacks OpenGL, or all the particles on one device.
SPLATTER_SUBSTITUTES: dict[str, Any] = {
    "points": "additive",
    "sprites": "additive",
    "spheres": "opaque",
    "surface": "opaque",
    "grains": "opaque",
}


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
        if last is not None and last._keeps_layers:
            made.keep_layers()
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


def default_view(size: tuple[int, int], camera: Camera | None = None, time: float = 0.0) -> View:
    """What a camera, or a default one, sees of a ball of radius 1 at the origin."""
    return aim(camera or Camera(), size, time, Extent.ball())


def shot_state(renderer: Renderer) -> Tree:
    """The automatic framing and exposure, for a checkpoint. Blocks until the device has finished."""
    solids = {"solids": renderer._solid_layer.tracer.state()} if renderer._solid_layer else {}
    return renderer._tracker.state() | {"exposure": renderer._read_exposure(), "by": renderer._name} | solids


def restore_shot(renderer: Renderer, systems: Sequence[System], state: Tree) -> None:
    """Continues from `shot_state`. Framing and exposure adapt over many frames, so otherwise the picture would jump."""
    renderer._tracker.restore(tuple(systems), state)
    renderer._take_solids(0.0)
    if renderer._scenery is not None and "solids" in state:
        renderer._layer_of(renderer._scenery).tracer.restore(*take(state, "solids", tuple[Samples, int]))
    if (exposure := take(state, "exposure", NonNegative)) and state["by"] == renderer._name:
        renderer._restore_exposure(exposure)
