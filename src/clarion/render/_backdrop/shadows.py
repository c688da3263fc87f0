"""The shadows that colliders cast on particles."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from clarion.compute import Buffer, Context
from clarion.geometry import Bounds
from clarion.particles import System
from clarion.records import Vector
from clarion.render._backdrop.backdrop import Backdrop
from clarion.render._camera.camera import Camera, View, aim, matrix_rows
from clarion.render._camera.extent import Extent

_SIDE = 384  # pixels
_DISTANCE = 40  # of the sun, in radii of the box


class ShadowMap:
    """The colliders' depths as the sun sees them."""

    def __init__(self, ctx: Context) -> None:
        self._backdrop = Backdrop(ctx)

    def draw(self, systems: Sequence[System], box: Bounds, sun: Vector) -> tuple[Buffer | None, dict[str, Any]]:
        """Returns the depths over a box, and the fields of `ShadowView` in shadow_view.cl."""
        view, fields = _sun_view(box, sun)
        layer = self._backdrop.draw(systems, view, (0.0, 0.0, 0.0, 1.0))
        return None if layer is None else layer.cutoff, fields


NO_SHADOWS: tuple[None, dict[str, Any]] = (
    None,
    dict.fromkeys(("to_x", "to_y", "to_depth"), (0, 0, 0, 0)) | {"side": 1, "pixel": 0},
)


@functools.lru_cache(maxsize=8)
def _sun_view(box: Bounds, sun: Vector) -> tuple[View, dict[str, Any]]:
    radius = math.dist(*box) / 2
    centre = tuple((low + high) / 2 for low, high in zip(*box, strict=True))
    position = tuple(middle + way * _DISTANCE * radius for middle, way in zip(centre, sun, strict=True))
    camera = Camera(position=position, target=centre, fov=math.degrees(2 * math.asin(1 / _DISTANCE)))
    view = aim(camera, (_SIDE, _SIDE), 0.0, Extent.ball())
    return view, matrix_rows(view) | {"side": _SIDE, "pixel": 2 * radius / _SIDE}
