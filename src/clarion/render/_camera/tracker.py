"""Turns a camera and the systems before it into the view of each frame."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from clarion.particles.checkpoint import Tree, take
from clarion.records import revision
from clarion.render._camera.camera import Camera, View, aim, needs_extent
from clarion.render._camera.extent import Extent
from clarion.render._camera.framing import Framing

if TYPE_CHECKING:
    from clarion.particles import System

_PAUSED_FRAME = 1 / 60  # the seconds by which exposure and framing move on when the simulation does not
_CUT = 0.5  # a longer jump in time starts a new shot, framed and exposed afresh
_UNUSED_EXTENT = Extent.ball()


class CameraTracker:
    """What a renderer keeps between frames in order to follow a scene. Call `begin` once a frame."""

    def __init__(self) -> None:
        self.view: View | None = None
        self.seconds = math.inf
        """By how much this frame's exposure should move on: inf at the start of a shot."""
        self._systems: list[System] = []
        self._time = 0.0
        self._framing: Framing | None = None
        self._key: tuple[Any, ...] = ()

    def begin(self, systems: list[System], camera: Camera, size: tuple[int, int], advance: float) -> tuple[View, float]:
        """The view of the systems `advance` seconds from now, and by how much the caller must still advance them."""
        time = (systems[0].time if systems else 0.0) + advance
        seconds = time - self._time
        if abs(seconds) < 1e-9 * time:  # a system's own sum of its steps is rounded differently
            seconds = 0.0
        if systems != self._systems or not 0 <= seconds <= _CUT:
            self._systems, self._framing, seconds = systems, None, math.inf
        self._time, self.seconds = time, seconds or _PAUSED_FRAME
        if advance > _CUT and needs_extent(camera):  # the framing must see where the particles end up
            for system in systems:
                system.advance(advance)
            advance = 0.0
        extent = self._extent(camera)
        key = (camera, revision(camera), size, camera.orbit * time, extent)
        if self.view is None or key != self._key:
            self.view, self._key = aim(camera, size, time, extent), key
        return self.view, advance

    def state(self) -> Tree:
        return {"time": self._time, "framing": self._framing and self._framing.state()}

    def restore(self, systems: list[System], state: Tree) -> None:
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
