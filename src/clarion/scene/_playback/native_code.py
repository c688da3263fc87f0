"""Warns the user when OpenCL C from a file is about to run as native code."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from clarion.errors import ClarionWarning
from clarion.particles.inspection import UserCode
from clarion.scene._file.scene import builtin_scenes

if TYPE_CHECKING:
    from clarion.compute import Device
    from clarion.scene._file.scene import Scene


def warn_of_native_code(source: Scene | Path, device: Device) -> None:
    """Warns on a CPU, whose driver runs kernels unconfined in this process. A path is a pixel kernel's file."""
    if device.kind == "cpu" and (isinstance(source, Path) or _has_own_code(source)):
        path = source if isinstance(source, Path) else source.path
        warnings.warn(
            f"{path} has its own OpenCL C, which runs on a CPU as native code with your rights; "
            "play only files that you trust",
            ClarionWarning,
            stacklevel=3,
        )


def _has_own_code(scene: Scene) -> bool:
    """The code of a built-in scene is Clarion's own."""
    has_code = any(isinstance(entry.record, UserCode) for plan in scene._systems for entry in plan.entries())
    return has_code and scene.path not in builtin_scenes().values()
