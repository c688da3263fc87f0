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

    def finish(self) -> None:
        self._ends |= body_poses(self._systems)

    @property
    def is_still(self) -> bool:
        return not self.seconds or all(np.array_equal(start, self._ends[each]) for each, start in self._starts.items())

    def poses(self, ago: float) -> Poses:
        """Each collider's matrix, this many seconds before the frame's end."""
        if ago <= 0 or not self.seconds:
            return self._ends
        fraction, ends = 1 - ago / self.seconds, self._ends
        return {
            each: start if np.array_equal(start, ends[each]) else path_between(start, ends[each])(fraction)
            for each, start in self._starts.items()
        }
