"""Pictures of particle systems, drawn in OpenCL."""

from ._camera import Camera, View
from ._look import Look
from ._splatter import Splatter

__all__ = ["Camera", "Look", "Splatter", "View"]
