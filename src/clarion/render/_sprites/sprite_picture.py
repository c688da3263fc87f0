"""Turns a file or an array into a sprite's texture."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clarion.errors import ArgumentError
from clarion.files.pictures import as_picture, read_rgba

if TYPE_CHECKING:
    import moderngl

_LONGEST_SIDE = 1024  # every OpenGL has textures this large, and few draw larger points


def sprite_texture(gl_context: moderngl.Context, picture: object) -> moderngl.Texture:
    """A mipmapped texture. It is premultiplied by alpha, so that filtering shows no fringe of hidden colour."""
    from PIL import Image

    try:
        pixels = read_rgba(as_picture(picture), "sprite")
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"sprite: {error}") from None
    image = Image.fromarray(pixels).convert("RGBa")
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.BOX)
    texture = gl_context.texture(image.size, 4, image.tobytes())
    texture.repeat_x = texture.repeat_y = False
    texture.build_mipmaps()
    return texture
