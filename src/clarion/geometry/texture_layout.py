"""What texture.cl reads from device memory, for the packages whose kernels sample a mesh's textures."""

from typing import get_args

from clarion.geometry._texture import LINEAR_FLOATS, Texture, Wrap

__all__ = ["LINEAR_FLOATS", "sampler_words"]


def sampler_words(texture: Texture) -> tuple[int, ...]:
    """The fields of texture.cl's `MeshTexture` that follow `pixels`."""
    rows, columns = texture.pixels.shape[:2]
    return columns, rows, *map(get_args(Wrap).index, texture.wrap), int(texture.filter == "linear")
