"""The formats of point cache, and which one a file's name asks for."""

from pathlib import Path

from clarion.errors import ArgumentError
from clarion.io._file_format import examples, find_format
from clarion.io.cache._format import Format
from clarion.io.cache._ply import PlyFrames, PlyStill
from clarion.io.cache._usd import Usd
from clarion.io.cache._vdb import VdbFrames, VdbStill
from clarion.io.cache._vtk import Vtk, VtuFrames

FORMATS: list[type[Format]] = [Usd, Vtk, VtuFrames, PlyFrames, PlyStill, VdbFrames, VdbStill]

SUFFIXES = {suffix for each in FORMATS for suffix in each.suffixes}
EXAMPLES = examples(FORMATS)


def format_for(path: Path, fps: float, *, surface: bool = False) -> Format:
    """The format that a file's name asks for, or an ArgumentError. Nothing is written yet."""
    if chosen := find_format(FORMATS, path):
        if surface and not chosen.holds_surfaces:
            able = examples([each for each in FORMATS if each.holds_surfaces])
            raise ArgumentError(f"{path}: this format cannot hold a surface; expected a name like {able}")
        return chosen(path, fps)
    suffix = path.suffix.lower()
    has_index = any(suffix in each.suffixes and not each.is_numbered for each in FORMATS)
    hint = f"; a {suffix} file lists all the frames, so it takes no frame number" * has_index
    raise ArgumentError(f"{path}: expected a name like {EXAMPLES}{hint}")
