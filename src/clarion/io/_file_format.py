"""What every output format declares, so that it can be chosen by a file's name."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from clarion.io.frame_pattern import FramePattern


class FileFormat:
    suffixes: ClassVar[tuple[str, ...]]
    """In lower case, with the dot."""
    example: ClassVar[str]
    """A name that selects it, for error messages."""
    is_numbered: ClassVar[bool] = False
    """Whether it writes a file for each frame, and so needs a frame number in the name."""
    keeps_only_last: ClassVar[bool] = False
    """Whether it writes only the last frame."""


F = TypeVar("F", bound=FileFormat)


def find_format(formats: Sequence[type[F]], path: Path) -> type[F] | None:
    suffix, is_numbered = path.suffix.lower(), bool(FramePattern(path))
    return next((each for each in formats if suffix in each.suffixes and each.is_numbered == is_numbered), None)


def examples(formats: Sequence[type[FileFormat]]) -> str:
    *others, last = (each.example for each in formats)
    return f"{', '.join(others)} or {last}"
