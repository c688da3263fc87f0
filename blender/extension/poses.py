"""Where a rigid body is at one frame, and between frames."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix, Quaternion
from numpy.typing import NDArray

Transform = NDArray[np.float64]


class Pose(NamedTuple):
    """A body's world matrices: at this frame, at the frame before, and at its start. A bake does not keep the last."""

    now: Transform
    before: Transform
    start: Transform | None = None

    def drifted(self, frames: float) -> Pose:
        """The pose after going on as it did in the last frame. Going back by one gives `before`."""
        spin = _turn(self.before, self.now).to_exponential_map()
        moved = self.now.copy()
        moved[:3, :3] = np.array(Quaternion(spin * frames).to_matrix()) @ moved[:3, :3]
        moved[:3, 3] += (self.now - self.before)[:3, 3] * frames
        return self._replace(now=moved)

    def motion_from(self, start: Transform) -> tuple[Any, Any]:
        """The translation and the quaternion that take an object from `start` to here, and leave its scale alone."""
        turn = _turn(start, self.now)
        return self.now[:3, 3] - np.array(turn.to_matrix()) @ start[:3, 3], turn


def _turn(first: Transform, last: Transform) -> Any:
    """The nearest rotation to the change between two matrices."""
    left, _, right = np.linalg.svd(last[:3, :3] @ np.linalg.pinv(first[:3, :3]))
    return Matrix((left @ right).tolist()).to_quaternion()
