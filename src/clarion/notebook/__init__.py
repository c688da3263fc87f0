"""Scenes, systems and pictures in Jupyter. `%load_ext clarion` adds the `%%opencl` cell."""

import typing as _typing

from clarion.notebook._play import play, slider
from clarion.notebook._show import show
from clarion.notebook._viewer import Viewer

__all__ = ["Viewer", "play", "show", "slider"]


def load_ipython_extension(shell: _typing.Any) -> None:
    """What `%load_ext` calls."""
    from clarion.notebook._magic import OpenCLMagics  # it needs IPython, which may not be installed

    shell.register_magics(OpenCLMagics)
