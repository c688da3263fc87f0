"""Warns the user when OpenCL C from a file is about to run as native code."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from clarion.errors import ClarionWarning
from clarion.particles.inspection import UserCode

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
    groups = [group for plan in scene._systems for group in (plan.tables.values(), *plan.lists.values())]
    return any(isinstance(entry.record, UserCode) for group in groups for entry in group)
