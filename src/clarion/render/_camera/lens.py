"""The thin lens and the shutter: the views that a blurred frame is the average of."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.render._camera.camera import Camera, View, target_distance

_SENSOR = 0.036  # metres along the picture's longer side: 35 mm film, and Blender's default
_JUMP = math.cos(math.radians(30))


class Lens(NamedTuple):
    """A thin lens (Potmesil and Chakravarty, 1981), in metres. A radius of 0 is a pinhole."""

    radius: float
    focus: float  # the depth that is sharp

    @classmethod
    def of(cls, camera: Camera, view: View) -> Lens:
        focal_length = _SENSOR * view.focal / max(view.size)
        focus = camera.focus or target_distance(view)
        return cls(focal_length / camera.aperture / 2 if camera.aperture else 0.0, focus)


def open_seconds(camera: Camera, frame_seconds: float) -> float:
    """How long the shutter is open. That time is centred on the frame's own."""
    return camera.shutter / 360 * frame_seconds


def moved(view: View, previous: View, frames: float) -> View:
    """The view `frames` later, or earlier, if the camera goes on as it came from the `previous` frame's."""
    if previous is view or not frames:
        return view
    return with_matrix(view, view.matrix + frames * (view.matrix - previous.matrix))


def through(view: View, lens: Lens, point: tuple[float, float], jitter: tuple[float, float] = (0.0, 0.0)) -> View:
    """The view from a `point` of the unit disc on the lens, with the picture shifted by `jitter` pixels.

    It is sheared so that whatever lies at the focus stays where it is.
    """
    depth = view.matrix[2]
    defocus = lens.radius * view.focal * (depth / lens.focus - (0, 0, 0, 1))
    return with_matrix(view, view.matrix + np.outer((*point, 0), defocus) + np.outer((*jitter, 0), depth))


def is_jump_cut(previous: View, view: View) -> bool:
    """Whether the camera has turned or moved so far in one frame that it was not carried there."""
    reach = target_distance(view)
    return (
        bool(previous.matrix[2, :3] @ view.matrix[2, :3] < _JUMP) or math.dist(previous.position, view.position) > reach
    )


def with_matrix(view: View, matrix: NDArray[np.float64]) -> View:
    x, y, z = np.linalg.solve(matrix[:, :3], -matrix[:, 3]).tolist()
    return dataclasses.replace(view, position=(x, y, z), matrix=matrix)
