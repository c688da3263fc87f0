"""Pictures of particle systems and of solids, drawn in OpenCL."""

from ._camera import Camera, View
from ._liquid_renderer import SurfaceRenderer
from ._look import Look
from ._pixels import PixelKernel
from ._ray_tracer import RayTracer
from ._solids import Floor, Light, MeshSolid, Solid, Sphere
from ._splatter import Splatter
from ._sprite_renderer import SpriteRenderer
from ._sprites import Sprites
from ._window import Window

__all__ = [
    "Camera",
    "Floor",
    "Light",
    "Look",
    "MeshSolid",
    "PixelKernel",
    "RayTracer",
    "Solid",
    "Sphere",
    "Splatter",
    "SpriteRenderer",
    "Sprites",
    "SurfaceRenderer",
    "View",
    "Window",
]
