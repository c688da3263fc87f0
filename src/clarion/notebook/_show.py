"""Shows a buffer, an array or an image as a cell's value."""

from __future__ import annotations

from typing import Any

from clarion.compute import Buffer, Context, Image
from clarion.files.png import as_png
from clarion.notebook import _cells
from clarion.notebook._fitting import page_size, resized
from clarion.notebook._subjects import Pixels
from clarion.render.colormap import ColorMapper


class Still:
    """A picture that shows as a cell's value."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels

    def __repr__(self) -> str:
        return f"<Picture of size {self._pixels.shape[1::-1]}>"

    def _repr_png_(self) -> bytes:
        return as_png(resized(self._pixels, page_size(self._pixels)))


def show(
    picture: Any,
    colormap: Any = None,
    range: tuple[float, float] | None = None,
    *,
    channel: int | None = None,
    layer: int | None = None,
) -> Still:
    """Shows a Buffer, an array or an Image as a cell's value.

    It takes the arguments of `Window.show`, and fits the picture to 640 by 480. It does not need the `notebook` extra.
    """
    return Still(Colorer()(picture, colormap=colormap, range=range, channel=channel, layer=layer))


class Colorer:
    """Colours each picture in its own context, and keeps the last mapper for the next."""

    _context: Context | None = None

    def __call__(self, picture: Any, **options: Any) -> Pixels:
        ctx = picture.context if isinstance(picture, Buffer | Image) else self._context or _cells.default_context()
        if ctx is not self._context:
            self._context, self._mapper = ctx, ColorMapper(ctx)
        return self._mapper.map(picture, **options).read()
