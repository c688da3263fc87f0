"""The textures of the ray tracer's meshes, in one buffer of words."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer, Context
from clarion.geometry import Mesh, Texture
from clarion.geometry.inspection import surface_key
from clarion.geometry.texture_layout import LINEAR_FLOATS, sampler_words

_TEXTURE_WORDS = 6  # of a MeshTexture


class MeshTextures:
    """`buffer` has a table from sRGB bytes to light, then the textures, then each mesh's `Mapping` rows of trace.h.

    A mesh's poses share one entry, so an animation uploads its textures once.
    """

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self.buffer: Buffer | None = None
        self._starts: dict[object, int] = {}

    def start(self, mesh: Mesh) -> int:
        """The first word of its mappings, or 0 if it has no texture."""
        return self._starts.get(surface_key(mesh), 0)

    def update(self, meshes: Iterable[Mesh]) -> None:
        textured: dict[object, Mesh] = {surface_key(mesh): mesh for mesh in meshes if mesh.textures}
        if textured.keys() == self._starts.keys():
            return
        blocks: list[NDArray[Any]] = [LINEAR_FLOATS]
        end, places, starts = len(LINEAR_FLOATS), dict[Texture, int](), {}
        for texture in dict.fromkeys(texture for mesh in textured.values() for texture in mesh.textures):
            places[texture] = end
            blocks += [np.array([end + _TEXTURE_WORDS, *sampler_words(texture)], "u4"), texture.pixels]
            end += _TEXTURE_WORDS + texture.pixels.size // 4
        for surface, mesh in textured.items():
            starts[surface] = end
            blocks.append(_mappings(mesh, places))
            end += blocks[-1].size
        words = np.concatenate([block.reshape(-1).view("u4") for block in blocks])
        self.buffer, self._starts = self._ctx.buffer(words) if textured else None, starts


def _mappings(mesh: Mesh, places: dict[Texture, int]) -> NDArray[np.uint32]:
    assert mesh.uv is not None and mesh.texture_indices is not None
    textures = np.array([*(places[texture] for texture in mesh.textures), 0], "u4")  # an index of -1 takes the 0
    return np.column_stack([mesh.uv[mesh.triangles].reshape(-1, 6).view("u4"), textures[mesh.texture_indices]])
