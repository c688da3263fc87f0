"""Shows a picture in its own proportions, cell by cell."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from clarion.render._window.screen_shader import ScreenShader
from clarion.render.fitting import fitted_size

if TYPE_CHECKING:
    import moderngl

Box = tuple[int, int, int, int]  # left, top, width and height, in pixels

_SQUARE = 8  # the side of the checkerboard's squares, in points
_MOST_TAPS = 8  # across a pixel


def fitted(picture: tuple[int, int], window: tuple[int, int]) -> Box:
    """The largest box of the picture's proportions, in the middle of the window."""
    width, height = fitted_size(picture, window)
    return (window[0] - width) // 2, (window[1] - height) // 2, width, height


class Letterbox:
    """Draws inside a box, and leaves the rest of the window and the user's OpenGL settings as they were."""

    def __init__(self, gl: moderngl.Context) -> None:
        self._shader = ScreenShader(gl, "letterbox.glsl")

    def draw(self, texture: moderngl.Texture, box: Box, window_height: int, scale: float, *, alpha: bool) -> None:
        """A point is `scale` pixels. With `alpha`, a checkerboard shows through."""
        program = self._shader.program
        program["box"], program["height"], program["square"] = box, window_height, round(_SQUARE * scale) * alpha
        program["taps"] = tuple(
            min(math.ceil(cells / pixels), _MOST_TAPS) for cells, pixels in zip(texture.size, box[2:], strict=True)
        )
        self._shader.draw(3, texture)
