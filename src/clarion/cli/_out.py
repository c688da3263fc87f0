"""What `clarion run --out` names: pictures, or a point cache, for which nothing is drawn."""

from pathlib import Path

from clarion.cli._options import Options
from clarion.errors import ArgumentError
from clarion.io.cache._format import PlyStill
from clarion.io.cache._writer import NAMES, SUFFIXES, format_for
from clarion.io.frame_pattern import FramePattern
from clarion.io.video._encoder import PngStill, encoder_for


def check_out(options: Options, path: Path) -> bool:
    """Refuses a wrong name before the slow work, and tells whether it is a cache's."""
    source, cache = options.source, path.suffix.lower() in SUFFIXES
    if cache:
        _check_cache(options, path)
    else:
        try:
            encoder_for(path)
        except ArgumentError as error:
            if path.suffix.lower() in (".mp4", ".gif"):
                raise
            raise ArgumentError(f"{error}; or, for a point cache, {NAMES}") from None
    if not isinstance(source, Path):
        for file in source.files:
            if FramePattern(path).includes(file):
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


def keeps_only_the_last(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES:
        return isinstance(format_for(path, fps=1), PlyStill)
    return encoder_for(path) is PngStill
