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
_ROW_PAIRS = [(i, j) for i in (0, 3, 6) for j in (0, 3, 6)]


def arc_between(start: NDArray[np.float64], end: NDArray[np.float64]) -> Arc:
    """The arc from one 4x4 transform to the next. It runs in every step, so it avoids NumPy's cost for small arrays."""
    if start is end:
        return _STRAIGHT
    before, after = start[:3, :3].ravel().tolist(), end[:3, :3].ravel().tolist()
    if before == after:
        return _STRAIGHT
    dual, _ = _inverse_transpose(before)
    change = [after[i] * dual[j] + after[i + 1] * dual[j + 1] + after[i + 2] * dual[j + 2] for i, j in _ROW_PAIRS]
    if not (turn := _nearest_rotation(change)):  # No turn leads to a mirror image.
        return _STRAIGHT
    xx, xy, xz, yx, yy, yz, zx, zy, zz = turn
    cosine = min(max((xx + yy + zz - 1) / 2, -1.0), 1.0)
    share = 1 / max(1 + cosine, 1.0)  # Past a right angle the tangent is kept from growing.
    return Arc(((zy - yz) * share, (xz - zx) * share, (yx - xy) * share), math.acos(cosine))


def packed_frames(start: NDArray[np.float64], end: NDArray[np.float64], arc: Arc) -> tuple[float, ...]:
    """Returns the `frames` array of frames.cl."""
    return *start[:3].ravel().tolist(), *end[:3].ravel().tolist(), *arc.spin


def _inverse_transpose(matrix: list[float]) -> tuple[list[float], float]:
    """Returns the inverse transpose and the determinant of a 3x3 matrix in row order."""
    a, b, c, d, e, f, g, h, i = matrix
    first = e * i - f * h, f * g - d * i, d * h - e * g
    determinant = a * first[0] + b * first[1] + c * first[2]
    rest = c * h - b * i, a * i - c * g, b * g - a * h, b * f - c * e, c * d - a * f, a * e - b * d
    return [cofactor / (determinant or math.inf) for cofactor in first + rest], determinant


def _nearest_rotation(matrix: list[float]) -> list[float] | None:
    """The rotation of a polar decomposition, by Higham's (1986) scaled Newton iteration. None if it mirrors."""
    for _ in range(30):
        dual, determinant = _inverse_transpose(matrix)
        if not determinant > 0:
            return None
        if math.dist(matrix, dual) < 1e-9:
            break
        scale = math.sqrt(math.hypot(*dual) / math.hypot(*matrix))
        matrix = [(own * scale + other / scale) / 2 for own, other in zip(matrix, dual, strict=True)]
    return matrix
