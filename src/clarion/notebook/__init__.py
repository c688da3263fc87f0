"""Scenes, systems and pictures in Jupyter. `%load_ext clarion` adds the `%%opencl` cell."""

from clarion.notebook._play import play, show, slider
from clarion.notebook._viewer import Viewer

__all__ = ["Viewer", "play", "show", "slider"]
