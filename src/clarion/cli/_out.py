"""Checks what `clarion run --out` names: a video, pictures or a point cache."""

from pathlib import Path

from clarion.cli._options import Options
from clarion.errors import ArgumentError
from clarion.io import cache, video
from clarion.io.frame_pattern import FramePattern
from clarion.scene.inspection import has_gas, is_ray_traced


def check_out(options: Options, path: Path) -> bool:
    """Raises an ArgumentError for a name that cannot work, and returns whether it is a point cache's."""
    source, is_cache = options.source, path.suffix.lower() in cache.SUFFIXES
    if is_cache:
        _check_cache(options, path)
    elif options.surface:
        raise ArgumentError(f"--surface: {path} is not a cache; expected a name like water.usdc or water/%04d.ply")
    else:
        try:
            video.encoder_for(path)
        except ArgumentError as error:
            if path.suffix.lower() in video.SUFFIXES:
                raise
            raise ArgumentError(f"{error}; or, for a cache, {cache.EXAMPLES}") from None
    if isinstance(source, Path) and takes_layers(path):
        raise ArgumentError(f"--out: {path} holds linear layers, and {source} is a pixel kernel, which has none")
    if not isinstance(source, Path):
        for file in source.files:
            if FramePattern(path).includes(file):
                raise ArgumentError(f"--out: {file} is read by {source.path}; choose another name")
    return is_cache


def _check_cache(options: Options, path: Path) -> None:
    source = options.source
    holds_volumes = cache.format_for(path, fps=1, surface=options.surface).holds_volumes
    what = f"{path} is a cache of {'gases' if holds_volumes else 'particles'}"
    if isinstance(source, Path) or is_ray_traced(source) or (holds_volumes and not has_gas(source)):
        raise ArgumentError(f"--out: {what}, and {source if isinstance(source, Path) else source.path} has none")
    for flag, value in ("--size", options.size), ("--samples", options.samples):
        if value is not None:
            raise ArgumentError(f"{flag}: {what}, so no picture is drawn")


def takes_layers(path: Path) -> bool:
    return path.suffix.lower() not in cache.SUFFIXES and video.encoder_for(path).takes_layers


def keeps_only_the_last(path: Path) -> bool:
    if path.suffix.lower() in cache.SUFFIXES:
        return cache.format_for(path, fps=1).keeps_only_last
    return video.encoder_for(path).keeps_only_last
