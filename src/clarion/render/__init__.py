"""Pictures of particle systems and of solids, drawn in OpenCL."""

from clarion.render._camera.camera import Camera, View
from clarion.render._film.layers import Layers
from clarion.render._liquid.renderer import SurfaceRenderer
from clarion.render._look import Look
from clarion.render._pixel_kernel.pixel_kernel import PixelKernel
from clarion.render._raytrace.ray_tracer import RayTracer
from clarion.render._raytrace.solids import Floor, Light, MeshSolid, Solid, Sphere
from clarion.render._splat.splatter import Splatter
from clarion.render._sprites.sprite_renderer import SpriteRenderer
from clarion.render._sprites.sprites import Sprites
from clarion.render._window.window import Window
from clarion.render.slider import Slider

__all__ = [
    "Camera",
    "Floor",
    "Layers",
    "Light",
    "Look",
    "MeshSolid",
    "PixelKernel",
    "RayTracer",
    "Slider",
    "Solid",
    "Sphere",
    "Splatter",
    "SpriteRenderer",
    "Sprites",
    "SurfaceRenderer",
    "View",
    "Window",
]
