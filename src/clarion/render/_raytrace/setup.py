"""The camera and the light, as the bytes that the ray tracer's kernels take.

It avoids NumPy, which is slow on single vectors, as it runs each frame.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from clarion.color import decode_gamma
from clarion.render._backdrop.daylight import sun_direction
from clarion.render._camera.camera import Camera, View, view_axes
from clarion.render._camera.lens import Lens
from clarion.render._raytrace.device_scene import GAMMA
from clarion.render._raytrace.solids import Light

NO_OPTICS = bytes(11 * 16)  # for a kernel that does not read them

_Rows = list[Sequence[float]]


def packed_setup(view: View, light: Light, background: Sequence[float] | None) -> bytes:
    """trace.h's `Setup`."""
    rows = (
        *_rays(view),
        (*sun_direction(light), math.tan(math.radians(light.sun_size) / 2)),
        (*decode_gamma(light.sun_color, GAMMA, light.sun * light.exposure), 0),
        (*decode_gamma(light.sky, GAMMA, light.exposure), 0),
        (*decode_gamma(light.horizon, GAMMA, light.exposure), 0),
        (0, 0, 0, 0) if background is None else (*decode_gamma(background, GAMMA, background[3]), background[3]),
    )
    return np.array(rows, "f4").tobytes()


def packed_optics(camera: Camera, view: View, previous: View) -> bytes:
    """trace_camera.h's `Optics`. `previous` is the last frame's view."""
    lens = Lens.of(camera, view)
    settings = lens.radius * view.focal, lens.focus if lens.radius else 1.0, camera.shutter / 360, 0
    rows = [settings, *_rays(previous), *view.matrix.tolist(), *previous.matrix.tolist()]
    return np.array(rows, "f4").tobytes()


def _rays(view: View) -> _Rows:
    across, below, middle = view_axes(view)
    right, down = ([each / view.focal for each in axis] for axis in (across, below))
    return [(*vector, 0) for vector in (view.position, middle, right, down)]
