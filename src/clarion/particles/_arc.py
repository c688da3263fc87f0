"""The curve that an emitter or a collider follows within one step.

A plain blend of two matrices would shrink a turning object in mid-step, and would give its surface the velocity of the
chord. So frames.cl bends each point's chord into the quadratic Bézier curve that is tangent to its arc at both ends.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Arc(NamedTuple):
    spin: tuple[float, float, float]  # the axis of the turn, times 2 tan(angle / 2)
    angle: float  # in radians


_STRAIGHT = Arc((0.0, 0.0, 0.0), 0.0)


def arc_between(start: NDArray[np.float64], end: NDArray[np.float64]) -> Arc:
    """The arc from one 4x4 transform to the next."""
    if start is end or (start[:3, :3] == end[:3, :3]).all():
        return _STRAIGHT
    left, _, right = np.linalg.svd(end[:3, :3] @ np.linalg.inv(start[:3, :3]))
    turn = left @ right
    if np.linalg.det(turn) < 0:  # No turn leads to a mirror image.
        return _STRAIGHT
    cosine = min(max((float(np.trace(turn)) - 1) / 2, -1.0), 1.0)
    # Past a right angle the tangent is kept from growing.
    cross = ((turn - turn.T) / max(1 + cosine, 1.0)).tolist()
    return Arc((cross[2][1], cross[0][2], cross[1][0]), math.acos(cosine))


def packed_frames(start: NDArray[np.float64], end: NDArray[np.float64], arc: Arc) -> NDArray[np.float64]:
    """The `frames` of frames.cl."""
    return np.concatenate([start[:3].ravel(), end[:3].ravel(), arc.spin])
