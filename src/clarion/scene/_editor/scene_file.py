"""The file that is being edited: whether someone else has changed it, and where a save may write."""

from __future__ import annotations

import codecs
import itertools
import os
import shutil
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from clarion.files.atomic import atomic_write
from clarion.io.outputs import writing
from clarion.scene._editor import toml_text
from clarion.scene._editor.statements import leaves
from clarion.scene._file.scene import Scene

_PACKAGE = Path(__file__).resolve().parents[2]


class SceneFile:
    def __init__(self, scene: Scene) -> None:
        self.path = scene.path
        self._known = scene._data  # as it was last read or written; None while the scene is a mesh's preview
        self._mark = codecs.BOM_UTF8 * (self._known or b"").startswith(codecs.BOM_UTF8)

    @property
    def is_preview(self) -> bool:
        return self._known is None

    def table(self) -> dict[str, Any]:
        """What it held when it was last read or written."""
        return tomllib.loads((self._known or b"").decode("utf-8-sig"))

    def is_changed_elsewhere(self) -> bool:
        try:
            return not self.is_preview and self.path.read_bytes() != self._known
        except FileNotFoundError:  # Nothing is lost by writing it again.
            return False
        except OSError:
            return True

    def why_not_writable(self) -> str | None:
        target = self.path.resolve()
        if self.is_preview:
            return f"{self.path.name} is a mesh"
        if target.is_relative_to(_PACKAGE):
            return f"{self.path.stem} is a built-in scene"
        # Replacing a file needs only its folder's permission, so its own is looked at too.
        if not _is_writable(target.parent) or (target.exists() and not _is_writable(target)):
            return f"{self.path.name} is read-only"
        return None

    def write(self, text: str, path: Path) -> None:
        """Writes the scene to `path`, which is the file from then on. A link is followed, and stays a link."""
        data, target = self._mark + text.encode(), path.resolve()
        with writing(path), atomic_write(target) as temporary, temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
                with suppress(OSError, AttributeError):  # It takes a privilege, and Windows has no owners.
                    os.chown(temporary, target.stat().st_uid, target.stat().st_gid)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        self.path, self._known = path, data

    def prepare_copy(self, assets: Iterable[Path], label: str = "") -> Path:
        """A free name for a copy: beside the file if it may be, or else in the current folder.

        A built-in scene's assets are copied there, since an upgrade may take them away.
        """
        is_builtin = self.path.resolve().is_relative_to(_PACKAGE)
        folder = self.path.parent if _is_writable(self.path.parent) and not is_builtin else Path.cwd()
        if folder.resolve().is_relative_to(_PACKAGE):
            folder = Path.home()
        with writing(folder):
            contents = {each.name: each.read_bytes() for each in assets if each.resolve().is_relative_to(_PACKAGE)}
            stem = self.path.stem + label
            if any((folder / name).exists() and (folder / name).read_bytes() != contents[name] for name in contents):
                folder = _free_path(folder, stem, "")
            for name, content in contents.items():
                if not (folder / name).exists():
                    with atomic_write(folder / name) as temporary:
                        temporary.write_bytes(content)
        return _free_path(folder, stem, ".toml")


def relocate(text: str, source: Path, assets: Iterable[Path], copy: Path) -> str:
    """The text of `source` for a copy in another folder. It names the assets that stay behind by their full paths."""
    staying = {each for each in assets if not each.resolve().is_relative_to(_PACKAGE)}
    if staying and copy.parent.resolve() != source.parent.resolve():
        for key, name in leaves(tomllib.loads(text)):
            if isinstance(name, str) and (path := source.parent / name.replace("\\", "/")) in staying:
                text = toml_text.set_value(text, key, path.resolve().as_posix())
    return text


def _free_path(folder: Path, stem: str, suffix: str) -> Path:
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not os.path.lexists(path := folder / f"{name}{suffix}"))


def _is_writable(path: Path) -> bool:
    """An administrator may write anything, but should not undo a file's protection by accident."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
