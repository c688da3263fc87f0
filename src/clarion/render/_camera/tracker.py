"""Turns a camera and the systems that it looks at into the view of each frame."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clarion.particles.census import is_event_fed
from clarion.particles.checkpoint import Tree, require, take
from clarion.records import revision
from clarion.render._camera.camera import Camera, View, aim, needs_extent
from clarion.render._camera.extent import Bounds, Extent
from clarion.render._camera.framing import Framing, Subject
from clarion.render._camera.lens import is_jump_cut, with_matrix
from clarion.render._camera.population import Population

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
        self.frame_seconds = _PAUSED_FRAME
        """The simulated time from one frame to the next. It keeps its value in a pause, and across a jump."""
        self.held = False
        """While it is true, the automatic framing stands still."""
        self.repeats = False
        """While it is true, the last frame is being drawn again, so nothing moves or adapts."""
        self.scenery: Bounds | None = None
        """A box that is framed together with the systems."""
        self._systems: tuple[Subject, ...] = ()
        self._populations: dict[Subject, Population] = {}
        self._time = 0.0
        self._framing: Framing | None = None
        self._key: tuple[Any, ...] = ()
        self._jump = 0.0
        self._last: View | None = None  # the view of the frame before this one, if there was one in this shot
        self._restored: list[float] | None = None  # stands for it after a checkpoint: a size, and a matrix

    @property
    def previous(self) -> View:
        """The view one frame ago. It is `view` itself if the camera stands still."""
        view, last = self.view, self._last
        assert view is not None
        camera, _, size, _, extent = self._key
        if last is None or last.size != size or (last is not view and is_jump_cut(last, view)):
            last = self._last = aim(camera, size, self._time - self.frame_seconds, extent) if camera.orbit else view
        return view if last is view or np.array_equal(last.matrix, view.matrix) else last

    def begin(self, world: World, camera: Camera, size: tuple[int, int], advance: float) -> tuple[View, float]:
        """Returns the view `advance` seconds from now, and the seconds by which the caller must still advance."""
        if self.repeats:
            return self._repeated(), 0.0
        systems = world.systems
        time = (systems[0].time if systems else 0.0) + advance
        self.expect(advance)
        if advance > _CUT and (needs_extent(camera) or any(map(is_event_fed, systems))):
            world.advance(advance)  # the new shot must see the particles as they end up
            advance = 0.0
        return self.look_at(systems, time, camera, size), advance

    def expect(self, advance: float) -> None:
        """Takes a frame's length from its `advance`, which a new shot could not tell from the time."""
        if advance and (advance <= _CUT or advance == self._jump):  # equal jumps are the frames of a slow video
            self.frame_seconds = advance
        self._jump = advance

    def look_at(self, subjects: tuple[Subject, ...], time: float, camera: Camera, size: tuple[int, int]) -> View:
        """The part of `begin` that needs no system."""
        if self.repeats:
            return self._repeated()
        seconds = time - self._time
        if abs(seconds) < 1e-9 * time:  # a system's own sum of its steps is rounded differently
            seconds = 0.0
        if subjects != self._systems or not 0 <= seconds <= _CUT:
            self._systems, self._framing, self._populations, seconds = subjects, None, {}, math.inf
        self._time, self.seconds = time, seconds or _PAUSED_FRAME
        extent = self._extent(camera)
        key = (camera, revision(camera), size, camera.orbit * time, extent)
        last = view = self.view
        if view is None or key != self._key:
            view = self.view = aim(camera, size, time, extent)
            self._key = key
        if self._restored:
            width, height, *matrix = self._restored
            last = with_matrix(view, np.reshape(matrix, (3, 4))) if (width, height) == size else None
            self._restored = None
        if 0 < seconds < math.inf:
            self._last, self.frame_seconds = last, seconds
        elif seconds or last is None or (last is not view and not np.array_equal(last.matrix, view.matrix)):
            self._last = None  # a new shot, or the camera was moved in a pause
        return view

    def cut(self) -> None:
        """Makes the next frame start a new shot."""
        self._systems = ()

    def usual_count(self, system: System) -> float:
        """Its capacity, or if events feed it, its recent peak. Call it once a frame, after `begin`."""
        if not is_event_fed(system):
            return system.capacity
        if system in self._populations:
            self._populations[system].follow(self.seconds)
        else:
            self._populations[system] = Population(system)
        return self._populations[system].count

    def last_count(self, system: System) -> float:
        """What `usual_count` gave last, or the capacity."""
        return self._populations[system].count if system in self._populations else system.capacity

    def state(self) -> Tree:
        populations = [each and each.state() for each in map(self._populations.get, self._systems)]
        return {
            "time": self._time,
            "framing": self._framing and self._framing.state(),
            "populations": populations,
            "view": self.view and [*map(float, self.view.size), *self.view.matrix.ravel().tolist()],
        }

    def restore(self, systems: tuple[System, ...], state: Tree) -> None:
        """Makes the next frame of these systems a part of the shot that `state` was taken from."""
        self._systems, self._time = systems, take(state, "time", float)
        self._framing = None if state["framing"] is None else Framing.restored(systems, state["framing"])
        saved = zip(systems, state.get("populations", ()), strict=False)  # not in Clarion 0.1
        self._populations = {system: Population.restored(system, each) for system, each in saved if each}
        self._restored = view = take(state, "view", list[float] | None) if "view" in state else None
        is_sound = view is None or (len(view) == 14 and abs(np.linalg.det(np.reshape(view[2:], (3, 4))[:, :3])) > 0)
        require(is_sound, "the last view is wrong")

    def _repeated(self) -> View:
        assert self.view is not None
        self.seconds = 0.0
        return self.view

    def _extent(self, camera: Camera) -> Extent:
        if not needs_extent(camera) or not (self._systems or self.scenery):
            self._framing = None
        elif self._framing is None:
            self._framing = Framing(self._systems, self.scenery)
        elif not self.held:
            self._framing.follow(self.seconds, self.scenery)
        return self._framing.extent if self._framing else _UNUSED_EXTENT
