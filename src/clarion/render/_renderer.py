"""What the renderers of particle systems have in common."""

from __future__ import annotations

import math
import numbers
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from clarion.errors import ArgumentError
from clarion.render._backdrop.backdrop import Backdrop
from clarion.render._camera.camera import Camera, View
from clarion.render._camera.tracker import CameraTracker
from clarion.render._checks import Systems, check_class, checked_world
from clarion.render._film.device_picture import DevicePicture
from clarion.render._look import Look

if TYPE_CHECKING:
    from clarion.compute import Context
    from clarion.particles import World

# The name of the class that draws each mode.
DRAWN_BY = {
    **dict.fromkeys(("additive", "opaque", "darts"), "Splatter"),
    **dict.fromkeys(("points", "sprites", "spheres"), "SpriteRenderer"),
    "surface": "SurfaceRenderer",
}


class Renderer(DevicePicture):
    """The base of the renderers of particles. `look` and `camera` may be changed or replaced between frames."""

    _name: ClassVar[str]

    def __init__(self, ctx: Context, look: Look, camera: Camera | None) -> None:
        self.look = look
        self.camera = Camera() if camera is None else camera
        self._check_settings()
        self._ctx = ctx
        self._world: World | None = None
        self._tracker, self._backdrop = CameraTracker(), Backdrop(ctx)

    @property
    def view(self) -> View | Any:  # None before the first draw; Any saves callers a check for that
        """The view of the last frame drawn, with the automatic framing worked in."""
        return self._tracker.view

    @abstractmethod
    def draw(self, systems: Systems, advance: float = 0.0) -> None: ...

    def _read_exposure(self) -> float:
        """The last frame's automatic exposure, or 0 if it had none. Blocks until the device has finished."""
        return 0.0

    def _restore_exposure(self, exposure: float) -> None:
        """Makes the next frame adapt from this exposure, if its mode has an automatic one."""

    def _checked_frame(self, systems: Systems, advance: float) -> World:
        """Checks the arguments of `draw` and the settings, before anything has moved."""
        world = checked_world(f"{self._name}.draw", systems, self._ctx, self._world)
        if not isinstance(advance, float | numbers.Real) or not 0 <= advance < math.inf:
            raise ArgumentError(
                f"{self._name}.draw: advance must be a finite number of seconds, 0 or more, got {advance!r}"
            )
        self._check_settings()
        self._world = world
        return world

    def _check_settings(self) -> None:
        check_class(self._name, "look", self.look, Look)
        check_class(self._name, "camera", self.camera, Camera)
        if (name := DRAWN_BY[self.look.mode]) != self._name:
            raise ArgumentError(f"{self._name}.look: mode {self.look.mode!r} is drawn by a {name}")
