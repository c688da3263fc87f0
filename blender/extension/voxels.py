"""A gas at one frame. Blender takes a volume only as an OpenVDB file."""

from __future__ import annotations

import shutil
import tempfile
import uuid
import weakref
from contextlib import suppress
from pathlib import Path

from clarion import FileError, particles
from clarion.files.atomic import atomic_write
from clarion.io.vdb import write_volumes


class Voxels:
    """A baked file, or a gas's arrays until a file is asked for."""

    def __init__(self, source: particles.Volume | Path) -> None:
        self._source = source

    def file(self) -> Path:
        """Its file. A temporary one lasts as long as this object, and has a new name, as Blender caches by name."""
        if not isinstance(self._source, Path):
            path = Path(tempfile.gettempdir(), f"clarion-gas-{uuid.uuid4().hex}.vdb")
            self.save(path)
            weakref.finalize(self, _delete, path)
            self._source = path
        return self._source

    def save(self, path: Path) -> None:
        try:
            if isinstance(source := self._source, Path):
                with atomic_write(path) as temporary:
                    shutil.copyfile(source, temporary)
            else:
                write_volumes(path, [source])
        except OSError as error:
            raise FileError(f"{path}: cannot write the gas: {error.strerror}") from None


def _delete(path: Path) -> None:
    with suppress(OSError):  # Windows refuses while Blender is reading it.
        path.unlink()
