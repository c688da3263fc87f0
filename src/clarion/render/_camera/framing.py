"""Follows a scene's extent calmly, from small samples of its particles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import numpy as np

from clarion.particles.checkpoint import Tree, require, take
from clarion.records import Count, NonNegative, Positive
from clarion.render._camera.extent import Extent

if TYPE_CHECKING:
    from clarion.particles import System

_SAMPLES = 1024
_ENOUGH = 64  # live samples that say something about the bulk
_LATENESS = 6  # frames from asking for a sample to using it: fixed, so that every run frames alike
_CALM, _CALM_GAP = 60, 24  # after so many frames of a steady scene, it asks only once in so many
_TOLERANCE = 0.08  # of the radius: the scene may stick out this far before the camera moves
_SLACK = 0.2  # of the radius: the frame may be this loose for ever
_PATIENCE = 2.5  # seconds that it must be looser before the camera closes in, so that pulses do not pump it
_WIDENING, _CLOSING = 0.12, 0.7  # time constants, in seconds


class Framing:
    """The extent to show. It moves out promptly, moves in reluctantly, and otherwise stands perfectly still."""

    def __init__(self, systems: Sequence[System]) -> None:
        self._systems = systems
        self._pending: list[Any] = []
        self._frames = self._calm_frames = 0  # since the last sample was asked for; since the scene changed
        self._loose_for = 0.0
        self._lately: Extent | None = None  # all that was seen while the frame was loose
        self._pace = _WIDENING
        self._guessed = True  # nothing with any size has been seen yet
        self._goal = Extent.ball()
        self._consider([_sample_enough(system) for system in systems])
        self.extent = self._lead = self._goal

    def follow(self, seconds: float) -> None:
        """Call once a frame."""
        self._loose_for += seconds
        if self._pending and self._frames == _LATENESS:
            self._consider([event.result() for event in self._pending])
            self._pending = []
        if not self._pending and (self._calm_frames < _CALM or self._frames >= _CALM_GAP):
            self._pending, self._frames = [system.sample(_SAMPLES) for system in self._systems], 0
        self._frames += 1
        self._calm_frames += 1
        if self.extent is not self._goal:
            # Two filters in a row start and stop without a jolt.
            part = -math.expm1(-seconds / self._pace)
            self._lead = self._lead.toward(self._goal, part)
            self.extent = self.extent.toward(self._lead, part)
            if max(self._goal.excess(self.extent), self.extent.excess(self._goal)) < 2e-4 * self._goal.radius:
                self.extent = self._lead = self._goal

    def state(self) -> Tree:
        """All that `restored` needs to go on exactly as this would. Waits for any sample that is on its way."""
        extents = {"extent": self.extent, "lead": self._lead, "goal": self._goal, "lately": self._lately}
        return {
            **{name: extent and [*extent.axis, *extent.reach] for name, extent in extents.items()},
            "samples": [np.array(event.result()) for event in self._pending],
            "settled": self.extent is self._goal,
            "guessed": self._guessed,
            "frames": self._frames,
            "calm_frames": self._calm_frames,
            "loose_for": self._loose_for,
            "pace": self._pace,
        }

    @classmethod
    def restored(cls, systems: Sequence[System], state: Tree) -> Framing:
        def extent(name: str) -> Extent:
            numbers = take(state, name, tuple[float, ...])
            require(len(numbers) == 2 + len(Extent.ball().reach) and np.isfinite(numbers).all(), f"{name} is wrong")
            return Extent(numbers[:2], numbers[2:])

        self = cls.__new__(cls)
        self._systems, self._pending = systems, []
        for rows in state["samples"]:
            require(rows.shape[1:] == (4,) and rows.dtype == "f4", "a sample of the framing is wrong")
            self._pending.append(arrived := Future[Any]())
            arrived.set_result(rows)
        self._goal, self._lead = extent("goal"), extent("lead")
        self.extent = self._goal if take(state, "settled", bool) else extent("extent")
        self._lately = None if state["lately"] is None else extent("lately")
        self._frames, self._calm_frames = take(state, "frames", Count), take(state, "calm_frames", Count)
        self._loose_for, self._pace = take(state, "loose_for", NonNegative), take(state, "pace", Positive)
        self._guessed = take(state, "guessed", bool)
        return self

    def _consider(self, samples: list[Any]) -> None:
        rows = np.concatenate(samples)
        columns = np.array(rows.T, "f8", order="C")
        points = columns[:3].compress((columns[3] > 0) & np.isfinite(columns).all(axis=0), axis=1)
        boxes = [bounds for system in self._systems if (bounds := system.bounds) is not None]
        if not boxes and not points.size:
            return
        goal = self._goal
        seen = Extent.around(points, boxes, None if self._guessed else goal)
        if seen.excess(goal) > _SLACK * goal.radius:  # a scene that pulses must be caught at its widest
            self._calm_frames = 0
        self._lately = self._lately.joined(seen) if self._lately else seen
        if seen.radius <= 1e-6 * math.hypot(*seen.center):  # a single point has no scale
            if self._guessed:
                self._goal, self._calm_frames = Extent.ball(seen.center), 0
        elif self._guessed:
            self._guessed = False
            self._head_for(seen, _WIDENING)
        elif goal.excess(seen) > _TOLERANCE * goal.radius:
            self._head_for(goal.joined(seen), _WIDENING)
        elif self._lately.excess(goal) < _SLACK * goal.radius or points.shape[1] < _ENOUGH:
            self._head_for(goal, self._pace)
        elif self._loose_for > _PATIENCE:
            self._head_for(self._lately, _CLOSING)

    def _head_for(self, goal: Extent, pace: float) -> None:
        if goal is not self._goal:
            self._calm_frames = 0
        self._goal, self._pace, self._loose_for, self._lately = goal, pace, 0.0, None


def _sample_enough(system: System) -> Any:
    """Waits for a sample, and for a denser one if the system is nearly empty."""
    rows = system.sample(_SAMPLES).result()
    if np.count_nonzero(rows[:, 3]) < _ENOUGH and system.capacity > _SAMPLES:
        rows = system.sample(min(system.capacity, _SAMPLES * _ENOUGH)).result()
    return rows
