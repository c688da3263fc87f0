"""Plumbing for files that every package shares."""

import os
import reprlib
from pathlib import Path

from clarion.errors import ArgumentError

__all__ = ["as_path"]


def as_path(name: str, value: object) -> Path:
    """A user's argument as a Path. `name` is what the error calls the argument."""
    if not isinstance(value, str | os.PathLike):
        raise ArgumentError(f"{name}: expected a path, got {reprlib.repr(value)}")
    return Path(value)
