"""Follows a scene's extent smoothly, from small samples of its particles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from clarion.particles import System
from clarion.particles.census import is_event_fed
from clarion.particles.checkpoint import Tree, require, take
from clarion.particles.inspection import sample_balls
from clarion.particles.trails.paths import read_paths
from clarion.records import Count, NonNegative, Positive
from clarion.render._camera.extent import Bounds, Extent

if TYPE_CHECKING:
    from clarion.compute import ReadEvent

_SAMPLES = 1024
_MIN_SAMPLES = 64  # fewer live particles than this say too little about the rest
_LATENCY = 6  # frames from requesting a sample to using it; it is fixed, so that every run is framed alike
_STEADY, _STEADY_INTERVAL = 60, 24  # after 60 steady frames, the scene is sampled every 24th frame
_TOLERANCE = 0.08  # of the radius: the scene may stick out this far before the camera moves
_SLACK = 0.2  # of the radius: this much spare room never makes the camera move in
_ZOOM_IN_DELAY = 2.5  # seconds with more spare room before it does, so that it does not follow each pulse
_BURSTS_DELAY = 12.0  # the same where events feed a system, as in fireworks
_ZOOM_OUT, _ZOOM_IN = 0.12, 0.7  # time constants, in seconds
_AXES = np.vstack([np.eye(3), -np.eye(3)])


class Subject(Protocol):
    """What a camera can frame. A `System` is one, and describes these members."""

    @property
    def capacity(self) -> int: ...

    @property
    def bounds(self) -> Bounds | None: ...

    def sample(self, count: int) -> ReadEvent: ...


class Framing:
    """The extent to show. It grows at once, shrinks after a delay, and otherwise does not change."""

    def __init__(self, systems: Sequence[Subject], scenery: Bounds | None = None) -> None:
        self._systems = systems
        self._pending: list[Any] = []
        self._frames = self._steady_frames = 0  # since the last sample was asked for; since the scene changed
        self._loose_for = 0.0
        self._recent: Extent | None = None  # the union of what was seen while there was spare room
        self._time_constant = _ZOOM_OUT
        self._is_guess = True  # nothing with any size has been seen yet
        self._goal = Extent.ball()
        self._update_goal([_sample_enough(system) for system in systems], scenery)
        self.extent = self._half_eased = self._goal

    def follow(self, seconds: float, scenery: Bounds | None = None) -> None:
        """Call once a frame. `scenery` is a box to show besides the systems."""
        self._loose_for += seconds
        if self._pending and self._frames == _LATENCY:
            self._update_goal([event.result() for event in self._pending], scenery)
            self._pending = []
        if not self._pending and (self._steady_frames < _STEADY or self._frames >= _STEADY_INTERVAL):
            self._pending, self._frames = [_sample(system, _SAMPLES) for system in self._systems], 0
        self._frames += 1
        self._steady_frames += 1
        if self.extent is not self._goal:
            # Two filters in a row start and stop without a jolt.
            part = -math.expm1(-seconds / self._time_constant)
            self._half_eased = self._half_eased.lerp(self._goal, part)
            self.extent = self.extent.lerp(self._half_eased, part)
            tolerance = 2e-4 * self._goal.radius
            if self.extent.is_within(tolerance, self._goal):
                self.extent = self._half_eased = self._goal

    def state(self) -> Tree:
        """The state from which `restored` continues exactly. Blocks until any pending sample has arrived."""
        extents = {"extent": self.extent, "lead": self._half_eased, "goal": self._goal, "lately": self._recent}
        return {
            **{name: extent and [*extent.axis, *extent.support] for name, extent in extents.items()},
            "samples": [np.array(event.result()) for event in self._pending],
            "settled": self.extent is self._goal,
            "guessed": self._is_guess,
            "frames": self._frames,
            "calm_frames": self._steady_frames,
            "loose_for": self._loose_for,
            "pace": self._time_constant,
        }

    @classmethod
    def restored(cls, systems: Sequence[Subject], state: Tree) -> Framing:
        def extent(name: str) -> Extent:
            numbers = take(state, name, tuple[float, ...])
            require(len(numbers) == 2 + len(Extent.ball().support) and np.isfinite(numbers).all(), f"{name} is wrong")
            return Extent(numbers[:2], numbers[2:])

        self = cls.__new__(cls)
        self._systems, self._pending = systems, []
        for rows in state["samples"]:
            require(rows.shape[1:] == (4,) and rows.dtype == "f4", "a sample of the framing is wrong")
            self._pending.append(arrived := Future[Any]())
            arrived.set_result(rows)
        self._goal, self._half_eased = extent("goal"), extent("lead")
        self.extent = self._goal if take(state, "settled", bool) else extent("extent")
        self._recent = None if state["lately"] is None else extent("lately")
        self._frames, self._steady_frames = take(state, "frames", Count), take(state, "calm_frames", Count)
        self._loose_for, self._time_constant = take(state, "loose_for", NonNegative), take(state, "pace", Positive)
        self._is_guess = take(state, "guessed", bool)
        return self

    def _update_goal(self, samples: list[Any], scenery: Bounds | None) -> None:
        rows = np.concatenate(samples) if samples else np.empty((0, 4))
        columns = np.array(rows.T, "f8", order="C")
        balls = columns.compress((columns[3] > 0) & np.isfinite(columns).all(axis=0), axis=1)
        points = _outlines(balls)
        boxes = [bounds for system in self._systems if (bounds := system.bounds) is not None]
        boxes += [scenery] if scenery else []
        if not boxes and not points.size:
            return
        goal = self._goal
        seen = Extent.around(points, boxes, None if self._is_guess else goal)
        has_bursts = any(isinstance(each, System) and is_event_fed(each) for each in self._systems)
        if has_bursts or seen.excess(goal) > _SLACK * goal.radius:  # a scene that pulses must be caught at its widest
            self._steady_frames = 0
        self._recent = self._recent.union(seen) if self._recent else seen
        if seen.radius <= 1e-6 * math.hypot(*seen.center):  # a single point has no scale
            if self._is_guess:
                self._goal, self._steady_frames = Extent.ball(seen.center), 0
        elif self._is_guess:
            self._is_guess = False
            self._set_goal(seen, _ZOOM_OUT)
        elif goal.excess(seen) > _TOLERANCE * goal.radius:
            self._set_goal(goal.union(seen), _ZOOM_OUT)
        elif self._recent.excess(goal) < _SLACK * goal.radius or balls.shape[1] < _MIN_SAMPLES:
            self._set_goal(goal, self._time_constant)
        elif self._loose_for > (_BURSTS_DELAY if has_bursts else _ZOOM_IN_DELAY):
            self._set_goal(self._recent, _ZOOM_IN)

    def _set_goal(self, goal: Extent, time_constant: float) -> None:
        if goal is not self._goal:
            self._steady_frames = 0
        self._goal, self._time_constant, self._loose_for, self._recent = goal, time_constant, 0.0, None


def _sample(subject: Subject, count: int) -> ReadEvent:
    return sample_balls(subject, count) if isinstance(subject, System) else subject.sample(count)


def _outlines(balls: NDArray[np.float64]) -> NDArray[np.float64]:
    """Points, (3, n), for the columns of a sample. If any has a radius, they are each ball's six extremes."""
    centers, radii = balls[:3], balls[3] - 1
    return np.hstack([centers + axis[:, None] * radii for axis in _AXES]) if radii.any() else centers


def _sample_enough(system: Subject) -> Any:
    """Takes a sample, or a denser one if the system is nearly empty. Blocks until it arrives."""
    rows = _sample(system, _SAMPLES).result()
    if np.count_nonzero(rows[:, 3]) < _MIN_SAMPLES and system.capacity > _SAMPLES:
        rows = _sample(system, min(system.capacity, _SAMPLES * _MIN_SAMPLES)).result()
    if isinstance(system, System) and system.capacity <= _SAMPLES:  # so few particles do not outline their trails
        passed = read_paths(system).position
        rows = np.vstack([rows, np.column_stack([passed, np.ones(len(passed), "f4")])])
    return rows
