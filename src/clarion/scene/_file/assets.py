"""Reads the files and primitives that a scene names."""

import reprlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError, FileError, SceneError
from clarion.files.pictures import read_rgba
from clarion.geometry import Animation, Mesh
from clarion.geometry.reading import SUFFIXES
from clarion.records import settings, suggestion
from clarion.scene._file.document import Table, only, read_keyframes
from clarion.scene._file.entry import Place
from clarion.scene._file.keyframes import Keyframes
from clarion.scene._file.schema import MeshOptions
from clarion.scene._file.shape_keyframes import AnimationKeyframes, AnimationOptions, MeshKeyframes

MESH_OPTIONS = settings(MeshOptions) | settings(AnimationOptions)


def names_mesh(value: Any) -> bool:
    """Whether a value that may also name a picture means a mesh. A table holds a mesh's keyframes."""
    return isinstance(value, dict) or (isinstance(value, str) and Path(value).suffix.lower() in ("", *SUFFIXES))


def names_array(value: Any) -> bool:
    return isinstance(value, str) and value.lower().endswith(".npy")


class Assets:
    """Reads them for one scene, and notes the files."""

    def __init__(self) -> None:
        self.files: list[Path] = []

    def file(self, name: Any, place: Place) -> Path:
        """The path of a file that the scene names, which must exist."""
        if not isinstance(name, str):
            raise place.error(f"expected text in quotes, got {reprlib.repr(name)}")
        path = place.file.parent / name.replace("\\", "/")  # A scene written on Windows runs anywhere.
        try:
            found = path.is_file()
        except OSError as error:
            raise place.error(f"{path}: {error.strerror}") from None
        if not found:
            raise place.error(f"{path}: no such file")
        self.files.append(path)
        return path

    def array(self, name: str, place: Place) -> NDArray[Any]:
        """The array in a .npy file."""
        path = self.file(name, place)
        try:  # Mapping the file checks its length before any memory is taken.
            return np.array(np.lib.format.open_memmap(path, "r"))
        except (OSError, ValueError) as error:
            raise place.error(f"{path}: cannot be read as a NumPy array: {error}") from None

    def picture(self, name: str, place: Place) -> NDArray[np.uint8]:
        try:
            return read_rgba(self.file(name, place), str(place))
        except FileError as error:
            raise SceneError(str(error)) from None

    def mesh(self, key: str, value: Any, options: Table, place: Place) -> Mesh | Keyframes:
        """The mesh under a key of the table at `place`, or its keyframes. `options` are the keys beside it."""
        given = only(options, settings(AnimationOptions))
        with place.locating_errors():
            playing = AnimationOptions(**given)
            fit = MeshOptions(**only(options, settings(MeshOptions)))
        if given and "animation" not in given:
            raise (place / next(iter(given))).error("applies only beside `animation`")
        if playing.animation is not False and (isinstance(value, dict) or value in Mesh.PRIMITIVES):
            raise (place / "animation").error(f"needs `{key}` to name one glTF or FBX file")
        with place.locating_errors():
            if isinstance(value, dict):
                if stray := only(options, ["size", "detail"]):  # Fitting each file to a size would undo its motion.
                    raise (place / next(iter(stray))).error("does not apply to a keyframed mesh")
                return self._mesh_keyframes(value, fit.up, place / key)
            if value in Mesh.PRIMITIVES:
                return Mesh.primitive(value, fit.detail, up=fit.up, size=fit.size)
            if isinstance(value, str) and not Path(value).suffix:
                advice = suggestion(value, Mesh.PRIMITIVES)
                raise (place / key).error(f"{value!r} is no mesh file or primitive; {advice}")
            if "detail" in options:
                raise (place / "detail").error("applies only to a primitive")
            path = self.file(value, place / key)
            if playing.animation is not False:
                return _animation(path, fit, playing, place / key)
            return _load_mesh(path, fit.up, fit.size, place / key)

    def _mesh_keyframes(self, table: Table, up: str | None, place: Place) -> Keyframes:
        track, keys = read_keyframes(MeshKeyframes, table, place), place / "values"
        files = track.values = tuple(self.file(name, keys / index) for index, name in enumerate(track.values))
        track.read_with(lambda index: _load_mesh(files[index], up, None, keys / index))
        return track


def _animation(path: Path, fit: MeshOptions, playing: AnimationOptions, place: Place) -> Keyframes:
    clip = 0 if playing.animation is True else playing.animation
    try:
        animation = Animation(path, clip, up=fit.up, size=fit.size, loop=playing.animation_loop)
    except FileError as error:
        raise place.error(str(error)) from None
    except ArgumentError as error:
        raise ArgumentError(str(error).replace("Animation.clip:", "Animation.animation:", 1)) from None
    return AnimationKeyframes(animation, playing)


def _load_mesh(path: Path, up: str | None, size: float | None, place: Place) -> Mesh:
    try:
        return Mesh.load(path, up, size)
    except FileError as error:
        raise place.error(str(error)) from None
