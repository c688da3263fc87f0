"""What `clarion run --out` names: pictures, or a point cache, for which nothing is drawn."""

import re
from pathlib import Path

from clarion.cli._options import Options
from clarion.errors import ArgumentError
from clarion.scene._cache import NAMES, SUFFIXES, format_for
from clarion.scene._encoders import encoder_for, numbered


def check_out(options: Options, path: Path) -> bool:
    """Refuses a wrong name before the slow work, and tells whether it is a cache's."""
    source, cache = options.source, path.suffix.lower() in SUFFIXES
    if cache:
        _check_cache(options, path)
    else:
        try:
            encoder_for(path)
        except ArgumentError as error:
            raise ArgumentError(f"{error}; or, for a point cache, {NAMES}") from None
    if not isinstance(source, Path):
        for file in source.files:
            if _would_replace(path, file):
                raise ArgumentError(f"--out: {file} is read by {source.path}; choose another name")
    return cache


def _check_cache(options: Options, path: Path) -> None:
    source = options.source
    if isinstance(source, Path) or source._solids:
        name = source if isinstance(source, Path) else source.path
        raise ArgumentError(f"--out: {path} is a cache of particles, and {name} has none")
    if options.size is not None:
        raise ArgumentError(f"--size: {path} is a cache of particles, so no picture is drawn")
    format_for(path, fps=1)


def _would_replace(out: Path, file: Path) -> bool:
    """A frame's number may follow other digits, as in `shot2%03d.png`."""
    numbers = map(int, re.findall("(?=([0-9]+))", file.name))
    return file.resolve() in (name.resolve() for name in (out, *(numbered(out, number) for number in numbers)))
