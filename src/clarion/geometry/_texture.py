"""A picture that is laid over a mesh."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.color import to_linear
from clarion.errors import ArgumentError

Wrap = Literal["repeat", "clamp", "mirror"]
Filter = Literal["linear", "nearest"]

_LINEAR_OF_BYTE = to_linear(np.repeat(np.arange(256)[:, None] / 255, 4, axis=1))
LINEAR_FLOATS = _LINEAR_OF_BYTE[:, 0].astype(np.float32)  # for texture.cl


class Texture:
    """A picture to lay over a mesh.

    `pixels` are rows of sRGB bytes, RGB or RGBA, with the top row first. They are copied and read-only. `wrap` is
    "repeat", "clamp" or "mirror", or a pair of those for u and v. `filter` is "linear" or "nearest".
    """

    def __init__(self, pixels: ArrayLike, wrap: Wrap | tuple[Wrap, Wrap] = "repeat", filter: Filter = "linear") -> None:
        given = np.asarray(pixels)
        if given.dtype != np.uint8 or given.ndim != 3 or given.shape[2] not in (3, 4) or not given.size:
            raise ArgumentError(
                f"Texture.pixels: expected uint8 of shape (rows, columns, 3 or 4), got {given.dtype} of {given.shape}"
            )
        wraps = tuple(wrap) if isinstance(wrap, tuple | list) else (wrap, wrap)
        if len(wraps) != 2 or any(mode not in get_args(Wrap) for mode in wraps):
            raise ArgumentError(f"Texture.wrap: expected one or two of {', '.join(get_args(Wrap))}, got {wrap!r}")
        if filter not in get_args(Filter):
            raise ArgumentError(f"Texture.filter: expected one of {', '.join(get_args(Filter))}, got {filter!r}")
        self._pixels = np.full((*given.shape[:2], 4), 255, np.uint8)
        self._pixels[..., : given.shape[2]] = given
        self._pixels.flags.writeable = False
        self._wrap, self._filter = (wraps[0], wraps[1]), filter

    @property
    def pixels(self) -> NDArray[np.uint8]:
        """RGBA, (rows, columns, 4)."""
        return self._pixels

    @property
    def wrap(self) -> tuple[Wrap, Wrap]:
        """The modes along u and along v."""
        return self._wrap

    @property
    def filter(self) -> Filter:
        """Whether four texels are blended, or the nearest is taken."""
        return self._filter

    def __repr__(self) -> str:
        return f"<Texture of {self._pixels.shape[1]} x {self._pixels.shape[0]} pixels>"

    def _linear_at(self, uv: NDArray[Any]) -> NDArray[np.float64]:
        """Linear RGBA at rows of (u, v), filtered in linear light as OpenGL filters an sRGB texture."""
        rows, columns = self._pixels.shape[:2]
        x, y = uv[:, 0].astype(np.float64) * columns, (1 - uv[:, 1].astype(np.float64)) * rows
        if self._filter == "nearest":
            return self._texels(np.floor(x), np.floor(y))
        left, top = np.floor(x - 0.5), np.floor(y - 0.5)
        across, down = (x - 0.5 - left)[:, None], (y - 0.5 - top)[:, None]
        upper = self._texels(left, top) * (1 - across) + self._texels(left + 1, top) * across
        lower = self._texels(left, top + 1) * (1 - across) + self._texels(left + 1, top + 1) * across
        return np.asarray(upper * (1 - down) + lower * down)

    def _texels(self, column: NDArray[Any], row: NDArray[Any]) -> NDArray[np.float64]:
        rows, columns = self._pixels.shape[:2]
        texels = self._pixels[_wrapped(row, rows, self._wrap[1]), _wrapped(column, columns, self._wrap[0])]
        return _LINEAR_OF_BYTE[texels, np.arange(4)]


def _wrapped(index: NDArray[Any], size: int, mode: Wrap) -> NDArray[np.intp]:
    if mode == "repeat":
        index = index % size
    elif mode == "mirror":
        index = np.minimum(index % (2 * size), (-1 - index) % (2 * size))
    return np.asarray(np.clip(index, 0, size - 1), np.intp)
