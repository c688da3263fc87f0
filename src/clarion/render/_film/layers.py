"""A frame's linear layers, and their OpenEXR file."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.files import as_path
from clarion.files.picture_file import writing_picture

_NO_DEPTH = 1e10  # as Cycles writes it; an infinity would spread through a compositor's filters
_LARGEST_HALF = float(np.finfo("f2").max)


@dataclasses.dataclass(frozen=True, eq=False)
class Layers:
    """A frame's linear colour, depth and velocity, for compositing.

    Row 0 is at the top. Linear light is the square of a screen colour, or its 2.2nd power in the ray tracer. An sRGB
    view of it is therefore a little paler than the renderer's own picture.

    Depth and velocity are those of the sharp picture, except that blurred additive light has depth wherever it falls.
    Glow has none. A gas has those of the place where it first hides a twentieth of what is behind it, or adds as much
    light. Velocity includes the camera's motion, but not a mesh's spin or a collider's change of shape. A frame is the
    simulated time since the last `draw`, or 1/60 s before any has passed.
    """

    color: NDArray[np.float32]
    """(height, width, 4): linear light, premultiplied, and alpha."""
    depth: NDArray[np.float32]
    """(height, width): metres along the camera's axis to the nearest thing, or infinity where there is none."""
    velocity: NDArray[np.float32]
    """(height, width, 2): the pixels that it moves in a frame, to the right and down."""

    def __post_init__(self) -> None:
        color, depth, velocity = shapes = [np.shape(each) for each in (self.color, self.depth, self.velocity)]
        if len(depth) != 2 or 0 in depth or color != (*depth, 4) or velocity != (*depth, 2):
            expected = "(height, width, 4), (height, width) and (height, width, 2)"
            raise ArgumentError(f"Layers: expected the shapes {expected}, got {', '.join(map(str, shapes))}")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an OpenEXR file.

        Depth is the 32-bit channel `Z`, with 1e10 where there is nothing. The other channels are 16-bit floats.
        Velocity is written twice: `forward.u` and `forward.v` run right and up, for Nuke and Natron, and `Vector.X` to
        `Vector.W` have the signs of Blender's pass of that name.
        """
        path = as_path("Layers.save: path", path)
        if not is_exr(path):
            raise ArgumentError(f"{path}: layers are saved as OpenEXR, so the name must end in .exr")
        with writing_picture(path) as draft:
            write_exr(self, draft)


def is_exr(path: Path) -> bool:
    return path.suffix.lower() == ".exr"


def write_exr(layers: Layers, path: Path) -> None:
    """Raises an OSError if it cannot."""
    import OpenEXR

    header = {"compression": OpenEXR.ZIPS_COMPRESSION, "type": OpenEXR.scanlineimage}
    with path.open("wb") as file:
        OpenEXR.File(header, _channels(layers)).write(file)


def _channels(layers: Layers) -> dict[str, NDArray[Any]]:
    """Velocity is there twice: Nuke and Natron look for `forward`, and Blender for `Vector`. Their Y runs up."""
    right, down = _halves(layers.velocity)
    return {
        **dict(zip("RGBA", _halves(layers.color), strict=True)),
        "Z": np.minimum(layers.depth, _NO_DEPTH, dtype="f4", order="C"),
        "forward.u": right,
        "forward.v": -down,
        # Blender's two pairs both point back in time: from now to the last frame, and from the next frame to now.
        **dict(zip(("Vector.X", "Vector.Y", "Vector.Z", "Vector.W"), (-right, down) * 2, strict=True)),
    }


def _halves(pixels: NDArray[Any]) -> NDArray[np.float16]:
    """A plane for each channel."""
    return np.ascontiguousarray(np.moveaxis(np.clip(pixels, -_LARGEST_HALF, _LARGEST_HALF), -1, 0), "f2")
