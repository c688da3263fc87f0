"""The curve that an emitter or a collider follows within one step.

At the fraction t of a step its transform is `mix(start, end, t) + t (1 - t) bulge`. This quadratic Bézier curve is
tangent to the true arc at both ends. A plain blend of the matrices would shrink a turning object in mid-step, and would
give its surface the velocity of the chord.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Arc(NamedTuple):
    bulge: NDArray[np.float64]  # three rows of four
    angle: float  # of the turn, in radians


_STRAIGHT = Arc(np.zeros((3, 4)), 0.0)


def arc_between(start: NDArray[np.float64], end: NDArray[np.float64]) -> Arc:
    """The arc from one 4x4 transform to the next."""
    if start is end or (start[:3, :3] == end[:3, :3]).all():
        return _STRAIGHT
    left, _, right = np.linalg.svd(end[:3, :3] @ np.linalg.inv(start[:3, :3]))
    turn = left @ right
    if np.linalg.det(turn) < 0:  # No turn leads to a mirror image.
        return _STRAIGHT
    cosine = min(max((float(np.trace(turn)) - 1) / 2, -1.0), 1.0)
    # This is the cross product with 2 tan(angle / 2) times the axis. Past a right angle it is kept from growing.
    spin = (turn - turn.T) / max(1 + cosine, 1.0)
    bulge = np.zeros((3, 4))
    bulge[:, :3] = -0.5 * spin @ (end[:3, :3] - start[:3, :3])
    return Arc(bulge, math.acos(cosine))
