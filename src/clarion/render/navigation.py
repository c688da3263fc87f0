"""How the mouse moves a camera. It is shared within Clarion, and is not public API.

`orbit`, `pan` and `zoom` return the camera's new settings by name. `across` and `down` are in pixels.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.render._camera.camera import Camera, View

__all__ = ["orbit", "pan", "unproject", "zoom"]

_DEGREES_PER_HEIGHT = 180.0
_ZOOM_PER_NOTCH = 1.12
_STEEPEST = 89.9  # straight down has no azimuth


def orbit(camera: Camera, view: View, across: float, down: float) -> dict[str, Any]:
    target, distance, azimuth, elevation = _orbit_pose(camera, view)
    speed = _DEGREES_PER_HEIGHT / view.size[1]
    azimuth = (azimuth - across * speed + 180) % 360 - 180
    elevation = min(max(elevation + down * speed, -_STEEPEST), _STEEPEST)
    if camera.position is None:
        return {"azimuth": azimuth, "elevation": elevation}
    return _placed(target, distance, azimuth, elevation)


def pan(camera: Camera, view: View, across: float, down: float) -> dict[str, Any]:
    target, distance, azimuth, elevation = _orbit_pose(camera, view)
    depth = distance / camera.zoom
    shift = unproject(view, 0, 0, depth) - unproject(view, across, down, depth)
    return _placed(target + shift, distance, azimuth, elevation)


def zoom(camera: Camera, notches: float) -> dict[str, Any]:
    zoomed = camera.zoom * _ZOOM_PER_NOTCH ** min(max(notches, -20), 20)
    return {"zoom": min(max(zoomed, 1e-6), 1e6)}


def unproject(view: View, column: float, row: float, depth: float) -> NDArray[np.float64]:
    scaled = np.array([column * depth, row * depth, depth])
    return np.asarray(np.linalg.solve(view.matrix[:, :3], scaled - view.matrix[:, 3]), "f8")


def _placed(target: NDArray[np.float64], distance: float, azimuth: float, elevation: float) -> dict[str, Any]:
    turn, rise = math.radians(azimuth), math.radians(min(max(elevation, -_STEEPEST), _STEEPEST))
    away = np.array([math.sin(turn) * math.cos(rise), -math.cos(turn) * math.cos(rise), math.sin(rise)])
    return {"target": target, "position": target + away * distance}


def _orbit_pose(camera: Camera, view: View) -> tuple[NDArray[np.float64], float, float, float]:
    """The camera's target, distance, azimuth and elevation, before its zoom and orbit."""
    target = np.array(camera.target or view.target)
    if camera.position is None:
        return target, math.dist(view.position, view.target) * camera.zoom, camera.azimuth, camera.elevation
    x, y, z = camera.position - target
    azimuth = math.degrees(math.atan2(x, -y)) if x or y else 0.0
    return target, math.hypot(x, y, z) or 1.0, azimuth, math.degrees(math.atan2(z, math.hypot(x, y)))
