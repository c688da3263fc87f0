"""Turns a file or an array into a sprite's texture."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clarion.errors import ArgumentError, FileError
from clarion.particles._table_emitters import _as_picture, _rgba

if TYPE_CHECKING:
    import moderngl

_LONGEST_SIDE = 1024  # which every OpenGL can hold, and few can draw a point beyond


def sprite_texture(gl_context: moderngl.Context, picture: object) -> moderngl.Texture:
    """With mipmaps. Colour is multiplied by alpha first, so that filtering brings out no hidden fringe."""
    from PIL import Image

    try:
        pixels = _rgba(Path(picture) if isinstance(picture, str | os.PathLike) else np.asarray(_as_picture(picture)))
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"sprite: {error}") from None
    except FileError as error:
        raise FileError(f"sprite: {str(error).removeprefix('PictureEmitter.picture: ')}") from None
    image = Image.fromarray(pixels).convert("RGBa")
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.BOX)
    texture = gl_context.texture(image.size, 4, image.tobytes())
    texture.repeat_x = texture.repeat_y = False
    texture.build_mipmaps()
    return texture
