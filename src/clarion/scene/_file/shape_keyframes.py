"""Keyframes that are not plain numbers: matrices, a series of mesh files, and a mesh file's own animation.

A matrix is exact at its key, shear included, and turns the shorter way round between keys. Two meshes with the same
triangles blend their vertices, and keep the first one's colours. Only two mesh files are in memory at a time.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from clarion.geometry import Animation, Mesh
from clarion.particles.placement import Matrix, path_between
from clarion.records import Record, setting
from clarion.scene._file.keyframes import Keyframes


class TransformKeyframes(Keyframes):
    """Keyframes whose values are 4x4 matrices."""

    def is_unchanged(self, present: Any, value: Any) -> bool:
        return np.array_equal(present, value)

    def _between(self, index: int, share: float) -> Matrix:
        first: Matrix = self.values[index]
        last: Matrix = self.values[index + 1]
        return first if np.array_equal(first, last) else path_between(first, last)(share)


class MeshKeyframes(Keyframes):
    """Keyframes whose values are mesh files. Only the two that were used last stay in memory."""

    def read_with(self, read: Callable[[int], Mesh]) -> None:
        """Sets the function that loads the mesh of a key, given its index."""
        self._read = read
        self._kept: list[tuple[object, Mesh]] = []

    def is_unchanged(self, present: Any, value: Any) -> bool:
        if not isinstance(present, Mesh):
            return False
        parts = "vertices", "triangles", "colors", "textures", "uv", "texture_indices"
        return present is value or all(np.array_equal(getattr(present, part), getattr(value, part)) for part in parts)

    def _key(self, index: int) -> Mesh:
        file = self.values[index]
        others = dict(self._kept)
        mesh = others.pop(file, None) or self._read(index)
        self._kept = [*others.items(), (file, mesh)][-2:]
        return mesh

    def _between(self, index: int, share: float) -> Mesh:
        first, last = self._key(index), self._key(index + 1)
        if len(first.vertices) != len(last.vertices) or not np.array_equal(first.triangles, last.triangles):
            return first
        return first.with_vertices(first.vertices + (last.vertices.astype("f8") - first.vertices) * share)


class AnimationOptions(Record):
    """The keys that play a mesh file's animation."""

    animation: bool | int | str | tuple[int | str, ...] = setting(
        False, "Plays a clip of a glTF or FBX file: a name, an index, a list to play together, or true for the first."
    )
    animation_speed: Annotated[float, Meta(ge=-1e6, le=1e6)] = setting(1.0, "Seconds of the clip in a second of video.")
    animation_offset: Annotated[float, Meta(ge=-1e9, le=1e9)] = setting(0.0, "The clip's time when the video starts.")
    animation_loop: bool = setting(True, "Repeats the clip. Otherwise its last pose holds.")


class AnimationKeyframes(Keyframes):
    """Plays the animation that is stored in a mesh's own file."""

    def __init__(self, animation: Animation, options: AnimationOptions) -> None:
        super().__init__(times=(0,), values=(None,), ease="linear", repeat=False)
        self._animation, self._options = animation, options

    def at(self, time: float) -> Mesh:
        return self._animation.at(self._options.animation_offset + self._options.animation_speed * time)

    def is_unchanged(self, present: Any, value: Any) -> bool:
        return present is value
