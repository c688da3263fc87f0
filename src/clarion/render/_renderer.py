"""What the renderers of particle systems have in common."""

from __future__ import annotations

import math
import numbers
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from clarion.errors import ArgumentError
from clarion.render._backdrop.backdrop import Backdrop
from clarion.render._camera.camera import Camera, View
from clarion.render._camera.tracker import CameraTracker
from clarion.render._checks import check_class, checked_systems
from clarion.render._film.device_picture import DevicePicture
from clarion.render._look import Look

if TYPE_CHECKING:
    from clarion.compute import Context
    from clarion.particles import System

# The name of the class that draws each mode.
DRAWN_BY = {
    **dict.fromkeys(("additive", "opaque", "darts"), "Splatter"),
    **dict.fromkeys(("points", "sprites", "spheres"), "SpriteRenderer"),
    "surface": "SurfaceRenderer",
}


class Renderer(DevicePicture):
    """`look` and `camera` may be changed or replaced between frames."""

    _name: ClassVar[str]

    def __init__(self, ctx: Context, look: Look, camera: Camera | None) -> None:
        self.look = look
        self.camera = Camera() if camera is None else camera
        self._check_settings()
        self._ctx = ctx
        self._tracker, self._backdrop = CameraTracker(), Backdrop(ctx)

    @property
    def view(self) -> View | Any:  # It is None until the first draw; Any spares callers a check.
        """The view of the last frame drawn, with the automatic framing worked in."""
        return self._tracker.view

    @abstractmethod
    def draw(self, systems: System | Sequence[System], advance: float = 0.0) -> None: ...

    def _read_exposure(self) -> float:
        """Waits for the automatic exposure of the last frame. It is 0 if there is none."""
        return 0.0

    def _restore_exposure(self, exposure: float) -> None:
        """Has the next frame adapt from this exposure, if its mode has an automatic one."""

    def _checked_frame(self, systems: System | Sequence[System], advance: float) -> list[System]:
        listed = checked_systems(f"{self._name}.draw", systems, self._ctx)
        if not isinstance(advance, float | numbers.Real) or not 0 <= advance < math.inf:
            raise ArgumentError(
                f"{self._name}.draw: advance must be a finite number of seconds, 0 or more, got {advance!r}"
            )
        self._check_settings()
        return listed

    def _check_settings(self) -> None:
        check_class(self._name, "look", self.look, Look)
        check_class(self._name, "camera", self.camera, Camera)
        if (name := DRAWN_BY[self.look.mode]) != self._name:
            raise ArgumentError(f"{self._name}.look: mode {self.look.mode!r} is drawn by a {name}")
