"""OpenCL for real-time work. Names load on first use, so importing this starts no driver.

Its names are these errors, the warning, and all of those in `clarion.types` and `clarion.compute`.
"""

from importlib import import_module as _import
from typing import TYPE_CHECKING

from clarion.errors import ArgumentError as ArgumentError
from clarion.errors import BuildError as BuildError
from clarion.errors import ClarionWarning as ClarionWarning
from clarion.errors import DeviceError as DeviceError
from clarion.errors import Error as Error
from clarion.errors import FileError as FileError
from clarion.errors import KernelError as KernelError
from clarion.errors import SceneError as SceneError
from clarion.errors import SimulationError as SimulationError

_ERRORS = [name for name in dir() if name.endswith(("Error", "Warning"))]
_PACKAGES = ("algorithms", "compute", "geometry", "gl", "notebook", "particles", "records", "render", "scene", "types")

if TYPE_CHECKING:
    from clarion import algorithms as algorithms
    from clarion import geometry as geometry
    from clarion import gl as gl
    from clarion import notebook as notebook
    from clarion import particles as particles
    from clarion import records as records
    from clarion import render as render
    from clarion import scene as scene
    from clarion.compute import *  # noqa: F403
    from clarion.types import *  # noqa: F403

    __version__: str
else:

    def __getattr__(name: str) -> object:
        globals()[name] = value = _load(name)
        return value


del TYPE_CHECKING


def __dir__() -> list[str]:
    return [*_names(), *_PACKAGES]


def _names() -> list[str]:
    return [*_ERRORS, *_import("clarion.types").__all__, *_import("clarion.compute").__all__]


def _load(name: str) -> object:
    if name in _PACKAGES:
        return _import(f"clarion.{name}")
    if name == "__all__":
        return _names()
    if name == "load_ipython_extension":  # what `%load_ext clarion` calls
        return _import("clarion.notebook").load_ipython_extension
    if name == "__version__":
        return _import("importlib.metadata").version("clarion")
    if not name.startswith("_") and name != "cli":  # tools probe for such names, and so does `from clarion import cli`
        for package in map(_import, ("clarion.types", "clarion.compute")):
            if name in package.__all__:
                return getattr(package, name)
    raise AttributeError(f"module 'clarion' has no attribute {name!r}")
