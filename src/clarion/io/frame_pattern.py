"""Frame numbers in the name of an output, as FFmpeg, Blender and Houdini write them.

`%04d`, `%4d`, `####`, `$F4` and `${F4}` are padded numbers, and `%d`, `#` and `$F` are unpadded. These are plain text:

- `%d` or `%4d` before a lower-case letter.
- A single `#`, unless it stands between dots, dashes, underscores or the ends of the name.
- The name of a folder that exists.
- A bare `%d` in a folder's name, if the file's own name has a number.
"""

import os
import re
from pathlib import Path

__all__ = ["FramePattern"]

_FIELD = re.compile(
    r"""
      %(?P<zeros>0\d{1,2})d
    | %(?P<width>[1-9]\d?)?d(?![a-z])           # not 50%done or my%20documents
    | (?P<hashes>\#{2,} | (?<![^._-])\#(?![^._-]))  # not take#2 or C#
    | \$F(?P<digits>\d{1,2}|(?![A-Za-z]))       # not $FOO
    | \$\{F(?P<braced>\d{0,2})\}
    """,
    re.VERBOSE,
)


class FramePattern:
    """A path that may have frame numbers in it. It is false if it has none."""

    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        """The deepest folder that is the same for all frames."""
        name_is_numbered = bool(_FIELD.search(path.name))
        for folder in path.parents:
            if os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
                break  # The name of an existing folder is taken literally.
            fields = {field[0] for field in _FIELD.finditer(folder.name)}
            # A bare %d beside a numbered file is more likely part of a name such as 100%d.
            if fields - {"%d"} if name_is_numbered else fields:
                self.folder = folder.parent
        self._parts = path.parts[len(self.folder.parts) :]

    def __bool__(self) -> bool:
        return any(map(_FIELD.search, self._parts))

    @property
    def key(self) -> str:
        """The path below `folder`, in a form that is the same for `%04d`, `####` and `$F4`."""
        return "/".join(_FIELD.sub("\0", part) for part in self._parts)

    def path(self, number: int) -> Path:
        def padded(field: re.Match[str]) -> str:
            digits = field["zeros"] or field["width"] or field["digits"] or field["braced"]
            return str(number).zfill(int(digits) if digits else len(field["hashes"] or ""))

        return self.folder.joinpath(*(_FIELD.sub(padded, part) for part in self._parts))

    def prepared(self, number: int) -> Path:
        """A frame's path. Any folders that have the frame number in their name are created."""
        path = self.path(number)
        if len(self._parts) > 1:
            path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def includes(self, file: Path) -> bool:
        """Whether some frame would be written to this file. Its number may follow other digits, as in `shot2%03d`."""
        real = os.path.realpath(file)
        runs = re.findall("[0-9]+", "/".join([file.name, *Path(real).parts[-len(self._parts) :]]))
        numbers = {0} | {int(run[start:end]) for run in runs for end in range(len(run) + 1) for start in range(end)}
        return any(os.path.realpath(self.path(number)) == real for number in numbers)
