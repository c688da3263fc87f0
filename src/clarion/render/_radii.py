"""How large particles are drawn, in pixels, when there are `count` of them."""

import math

_MOST_PIXELS = 2e9  # that a frame's particles cover, however near the camera comes


def usual_radius(count: int, size: tuple[int, int]) -> float:
    """For particles that have no size."""
    return math.sqrt(size[0] * size[1]) * min(0.11 * math.pow(count, -0.36), 0.008)


def largest_radius(count: int, unit_area: float = math.pi, limit: float = 128.0) -> float:
    """`unit_area` is what a particle of radius 1 covers."""
    return min(math.sqrt(_MOST_PIXELS / unit_area / count), limit)
