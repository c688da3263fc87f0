"""Pictures of particle systems, drawn in OpenCL."""

from ._camera import Camera, View
from ._look import Look
from ._pixels import PixelKernel
from ._splatter import Splatter
from ._sprite_renderer import SpriteRenderer
from ._sprites import Sprites
from ._window import Window

__all__ = ["Camera", "Look", "PixelKernel", "Splatter", "SpriteRenderer", "Sprites", "View", "Window"]
