"""Turns a camera and the systems that it looks at into the view of each frame."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from clarion.particles.checkpoint import Tree, take
from clarion.records import revision
from clarion.render._camera.camera import Camera, View, aim, needs_extent
from clarion.render._camera.extent import Extent
from clarion.render._camera.framing import Framing

if TYPE_CHECKING:
    from clarion.particles import System, World

_PAUSED_FRAME = 1 / 60  # the seconds by which exposure and framing adapt in a frame while the simulation is paused
_CUT = 0.5  # a longer jump in time starts a new shot, framed and exposed afresh
_UNUSED_EXTENT = Extent.ball()


class CameraTracker:
    """Follows a scene from frame to frame, for the automatic framing and exposure. Call `begin` once a frame."""

    def __init__(self) -> None:
        self.view: View | None = None
        self.seconds = math.inf
        """The time over which this frame's exposure adapts. It is infinite at the start of a shot."""
        self._systems: tuple[System, ...] = ()
        self._time = 0.0
        self._framing: Framing | None = None
        self._key: tuple[Any, ...] = ()

    def begin(self, world: World, camera: Camera, size: tuple[int, int], advance: float) -> tuple[View, float]:
        """Returns the view `advance` seconds from now, and the seconds by which the caller must still advance."""
        systems = world.systems
        time = (systems[0].time if systems else 0.0) + advance
        seconds = time - self._time
        if abs(seconds) < 1e-9 * time:  # a system's own sum of its steps is rounded differently
            seconds = 0.0
        if systems != self._systems or not 0 <= seconds <= _CUT:
            self._systems, self._framing, seconds = systems, None, math.inf
        self._time, self.seconds = time, seconds or _PAUSED_FRAME
        if advance > _CUT and needs_extent(camera):  # the framing must see where the particles end up
            world.advance(advance)
            advance = 0.0
        extent = self._extent(camera)
        key = (camera, revision(camera), size, camera.orbit * time, extent)
        if self.view is None or key != self._key:
            self.view, self._key = aim(camera, size, time, extent), key
        return self.view, advance

    def state(self) -> Tree:
        return {"time": self._time, "framing": self._framing and self._framing.state()}

    def restore(self, systems: tuple[System, ...], state: Tree) -> None:
        """Makes the next frame of these systems a part of the shot that `state` was taken from."""
        self._systems, self._time = systems, take(state, "time", float)
        self._framing = None if state["framing"] is None else Framing.restored(systems, state["framing"])

    def _extent(self, camera: Camera) -> Extent:
        if not needs_extent(camera) or not self._systems:
            self._framing = None
        elif self._framing is None:
            self._framing = Framing(self._systems)
        else:
            self._framing.follow(self.seconds)
        return self._framing.extent if self._framing else _UNUSED_EXTENT
