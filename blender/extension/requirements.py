"""Checks that Blender's Python has what Clarion needs. A Linux distribution's Blender uses the system's Python."""

import sys
from importlib import util
from pathlib import Path

_LEAST_NUMPY = 1, 26
_COMPILED = "msgspec", "pyopencl"  # the zip has these only for some versions of Python
_OTHER_BLENDER = "or use the Blender from blender.org"


def unload_replaced_clarion() -> None:
    """Unloads Clarion if an upgrade has removed any of its loaded modules, as old and new ones cannot be mixed."""
    loaded = {name: module for name, module in sys.modules.items() if name.partition(".")[0] == "clarion"}
    files = (vars(module).get("__file__") for module in loaded.values())
    if any(file and not Path(file).exists() for file in files):
        for name in loaded:
            del sys.modules[name]


def check() -> None:
    """Raises a RuntimeError, which Blender shows as the reason why it cannot enable the extension.

    It is not an ImportError, because Blender would reword that.
    """
    if not util.find_spec("numpy"):
        raise RuntimeError(
            "Clarion needs NumPy, which this Blender lacks. Install your system's package "
            f"(python3-numpy on Debian, Ubuntu and Fedora) and restart Blender, {_OTHER_BLENDER}"
        )
    import numpy

    if tuple(map(int, numpy.__version__.split(".")[:2])) < _LEAST_NUMPY:
        raise RuntimeError(
            f"Clarion needs NumPy {_LEAST_NUMPY[0]}.{_LEAST_NUMPY[1]} or later, and this Blender has "
            f"{numpy.__version__}. Upgrade your system's package, {_OTHER_BLENDER}"
        )
    if missing := [name for name in _COMPILED if not util.find_spec(name)]:
        raise RuntimeError(
            f"Clarion's zip has no {' or '.join(missing)} for this Blender's Python "
            f"{sys.version_info.major}.{sys.version_info.minor}. Install {' and '.join(missing)} for that Python, "
            f"{_OTHER_BLENDER}"
        )
