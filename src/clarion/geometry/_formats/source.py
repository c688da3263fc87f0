"""A file that is being read, the files that it names, and the limits on both."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError, FileError
from clarion.files.pictures import read_rgba
from clarion.files.quiet import quietly

MAX_BYTES = 2**30
MAX_COUNT = 2**28  # of vertices, and of triangles; BVH_STACK and the children's encoding in bvh.h rely on it


class Source:
    """A file that is being read. `warnings` collects the faults that did not stop the reading."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []

    def error(self, reason: str) -> FileError:
        return FileError(" ".join(f"{self.path}: {reason}".splitlines()))

    def warn(self, reason: str) -> None:
        if (message := f"{self.path}: {reason}") not in self.warnings:
            self.warnings.append(message)

    @contextmanager
    def reading(self, kind: str = "a mesh") -> Iterator[None]:
        """Reports whatever goes wrong as a fault of this file. Readers raise ValueError to give the reason."""
        try:
            with quietly(), np.errstate(all="ignore"):
                yield
        except FileError:
            raise
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror}") from None
        except ArgumentError as error:
            raise self.error(str(error).partition(": ")[2]) from None
        except ValueError as error:
            raise self.error(f"cannot be read as {kind}: {error}") from error
        except Exception as error:  # A damaged file can trip a decoder in any way.
            raise self.error(f"cannot be read as {kind} ({type(error).__name__}: {error})") from error

    def require_few(self, count: int, what: str) -> None:
        if count > MAX_COUNT:
            raise self.error(f"it has {count:,} {what}, and the limit is {MAX_COUNT:,}")

    def find(self, name: str, folder: Path | None = None) -> Path | None:
        """A file that this one names. Such a name is often a path on its author's machine."""
        given, folder = PurePosixPath(name.replace("\\", "/")), folder or self.path.parent
        places = [folder / given.name, folder / "textures" / given.name, folder / "../textures" / given.name]
        if given.root != "//":  # Windows would contact the host in such a name.
            places.insert(0, folder / given)
        for place in places:
            if os.path.isfile(place):  # noqa: PTH113  Path.is_file raises on a name that is too long.
                return require_small(place)
        return None

    def picture(self, name: str, content: bytes | None = None, folder: Path | None = None) -> NDArray[np.uint8] | None:
        """The pixels of an embedded or a named texture. The model is still of use without them."""
        found = content or self.find(name, folder) or self.find(name)
        if found is None:
            self.warn(f"the texture {name!r} was not found, so it is left out")
            return None
        try:
            return read_rgba(found, f"the texture {name!r} is left out", upright=False)
        except FileError as error:
            self.warn(str(error))
            return None


def require_small(path: Path) -> Path:
    if path.stat().st_size > MAX_BYTES:
        raise FileError(f"{path}: larger than the limit of {MAX_BYTES >> 30} GiB for a mesh")
    return path
