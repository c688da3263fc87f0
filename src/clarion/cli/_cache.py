"""Tells whether `clarion run --out` names a point cache, for which nothing is drawn."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from clarion.errors import ArgumentError

if TYPE_CHECKING:
    from clarion.scene import Scene


def wants_cache(source: Scene | Path, path: Path, size: tuple[int, int] | None) -> bool:
    """Also refuses a cache that cannot be made, before the slow work."""
    from clarion.scene._cache import FORMATS, NAMES, format_for
    from clarion.scene._encoders import encoder_for, numbered

    if path.suffix.lower() not in FORMATS:
        try:
            encoder_for(path)
        except ArgumentError as error:
            raise ArgumentError(f"{error}; or, for a point cache, {NAMES}") from None
        return False
    if isinstance(source, Path) or source._solids:
        name = source if isinstance(source, Path) else source.path
        raise ArgumentError(f"--out: {path} is a cache of particles, and {name} has none")
    if size is not None:
        raise ArgumentError(f"--size: {path} is a cache of particles, so no picture is drawn")
    format_for(path, fps=1)
    for file in source.files:
        if any(numbered(path, int(digits)).resolve() == file.resolve() for digits in re.findall("[0-9]+", file.name)):
            raise ArgumentError(f"--out: {file} is read by {source.path}; choose another name")
    return True
