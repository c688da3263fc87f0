"""Where the colliders are during a frame, for motion blur and the velocity layer."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from clarion.particles import Collider, System
from clarion.particles.inspection import body_poses, stepped_poses
from clarion.particles.placement import Matrix, path_between

Poses = dict[Collider, Matrix]


class ColliderMotion:
    """Make it before the systems advance by `seconds`. With rigid bodies, call `finish` once they have."""

    def __init__(self, systems: Sequence[System], seconds: float) -> None:
        self._systems, self.seconds = systems, seconds
        self._starts = stepped_poses(systems)
        self._ends = {each: each.transform for each in self._starts}
        self._time = seconds + (systems[0].time if systems else 0.0)

    def finish(self) -> None:
        self._ends |= body_poses(self._systems)

    def resume(self, last: ColliderMotion | None) -> None:
        """For a frame that did not advance the systems itself: the motion since `last`, or in a pause that one's."""
        if self.seconds or last is None or last._systems != self._systems:
            return
        elapsed = self._time - last._time
        if abs(elapsed) <= 1e-9 * self._time:
            unmoved = (each for each, end in self._ends.items() if np.array_equal(end, last._ends.get(each, ())))
            self._starts, self.seconds = self._ends | {each: last._starts[each] for each in unmoved}, last.seconds
        elif elapsed > 0:
            self._starts, self.seconds = {each: last._ends.get(each, end) for each, end in self._ends.items()}, elapsed

    def start_from(self, poses: Poses, seconds: float) -> None:
        """For a frame that has been made already: the motion since the colliders had these poses, `seconds` ago."""
        self._starts, self.seconds = {each: poses.get(each, end) for each, end in self._ends.items()}, seconds

    @property
    def is_still(self) -> bool:
        return not self.seconds or all(np.array_equal(start, self._ends[each]) for each, start in self._starts.items())

    def poses(self, ago: float) -> Poses:
        """Each collider's matrix, this many seconds before the frame's end. After its end, the motion goes on."""
        if not (ago and self.seconds):
            return self._ends
        return {each: _between(start, self._ends[each], 1 - ago / self.seconds) for each, start in self._starts.items()}


def _between(start: Matrix, end: Matrix, fraction: float) -> Matrix:
    if np.array_equal(start, end):
        return end
    path = path_between(start, end)
    if fraction <= 1:
        return path(fraction)
    # The last part of the way is repeated: its turn and stretch about the collider's origin, and its shift.
    earlier, later = path(2 - fraction), end.copy()
    later[:3, :3] = end[:3, :3] @ np.linalg.solve(earlier[:3, :3], end[:3, :3])
    later[:3, 3] += end[:3, 3] - earlier[:3, 3]
    return later
