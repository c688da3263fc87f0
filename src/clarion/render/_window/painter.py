"""Puts pictures, text and rings on the screen, and leaves the user's OpenGL settings as they were."""

from __future__ import annotations

import functools
import textwrap
import unicodedata

import moderngl
from PIL import Image, ImageDraw, ImageFont

from clarion.render._window.screen_shader import ScreenShader

Rgb = tuple[int, int, int]

_TEXT_HEIGHT = 14  # in points
_MOST_LINES = 24


class Painter:
    """Positions are in pixels from the top left of a window of `size`. A point is `scale` pixels."""

    def __init__(self, gl: moderngl.Context) -> None:
        self.size, self.scale = (1, 1), 1.0
        self._gl = gl
        self._shader = ScreenShader(gl, "quad.glsl")
        self._swatches: dict[Rgb, moderngl.Texture] = {}
        self._labels: dict[str, tuple[object, moderngl.Texture]] = {}

    def picture(self, texture: moderngl.Texture, *, flip: bool = False) -> None:
        """Fills the window, with row 0 at the top unless flipped."""
        self._draw((0, 0), self.size, texture, flip=flip)

    def ring(self, center: tuple[float, float], radius: float, color: tuple[float, float, float]) -> None:
        self._draw((center[0] - radius, center[1] - radius), (2 * radius, 2 * radius), ring=(*color, 1))

    def box(self, corner: tuple[float, float], size: tuple[float, float], color: Rgb) -> None:
        if color not in self._swatches:
            self._swatches[color] = self._gl.texture((1, 1), 4, bytes((*color, 255)))
        self._draw(corner, size, self._swatches[color])

    def text(self, name: str, text: str, background: Rgb, *, margin: int = 0) -> moderngl.Texture:
        """Text in a box, `margin` narrower than the window at most. It is kept under `name` until it changes."""
        key = (text, background, self.size[0], self.scale)
        if name not in self._labels or self._labels[name][0] != key:
            if name in self._labels:
                self._labels[name][1].release()
            image = _typeset(text, background, self.size[0] - margin, self.scale)
            self._labels[name] = key, self._gl.texture(image.size, 4, image.tobytes())
        return self._labels[name][1]

    def place(self, texture: moderngl.Texture, corner: tuple[float, float]) -> None:
        self._draw((round(corner[0]), round(corner[1])), texture.size, texture)

    def label(self, name: str, text: str, background: Rgb, *, above: float) -> float:
        """Text at the left edge, above a row. Returns the row of its top."""
        texture = self.text(name, text, background)
        top = max(above - texture.height, 0)
        self.place(texture, (0, top))
        return float(top)

    def _draw(
        self,
        corner: tuple[float, float],
        size: tuple[float, float],
        texture: moderngl.Texture | None = None,
        *,
        flip: bool = False,
        ring: tuple[float, ...] = (0, 0, 0, 0),
    ) -> None:
        (x, y), (width, height), program = corner, self.size, self._shader.program
        program["corners"] = x / width, y / height, (x + size[0]) / width, (y + size[1]) / height
        program["flip"], program["ring"] = flip, ring
        self._shader.draw(4, texture)


@functools.cache
def _font(height: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(height)


def _without_accents(text: str) -> str:
    """Pillow's own font would draw a box for each accented letter."""
    return "".join(each for each in unicodedata.normalize("NFD", text) if not unicodedata.combining(each))


def _typeset(text: str, background: Rgb, widest: int, scale: float) -> Image.Image:
    font, margin = _font(round(_TEXT_HEIGHT * scale)), round(6 * scale)
    columns = max(int((widest - 2 * margin) / font.getlength("n")), 8)
    lines = []
    for line in (_without_accents(each[:2000].expandtabs()) for each in text.splitlines()[:_MOST_LINES]):
        fits = len(line) <= columns or font.getlength(line) <= widest - 2 * margin
        lines += [line] if fits else textwrap.wrap(line, columns)
    del lines[_MOST_LINES:]
    pitch = round(1.35 * _TEXT_HEIGHT * scale)
    width = int(max(map(font.getlength, lines))) + 2 * margin
    image = Image.new("RGBA", (width, pitch * len(lines) + 2 * margin), background)
    pen = ImageDraw.Draw(image)
    for index, line in enumerate(lines):
        pen.text((margin, margin + index * pitch), line, (235, 238, 245), font)
    return image
