"""How large particles are drawn, in pixels, when there are `count` of them."""

import math

MOST_PIXELS = 2e9  # the most that a frame's particles may cover, however near the camera comes


def usual_radius(count: int, size: tuple[int, int]) -> float:
    """The radius of particles that have no size."""
    return math.sqrt(size[0] * size[1]) * min(0.11 * math.pow(count, -0.36), 0.008)


def largest_radius(count: int, unit_area: float = math.pi, limit: float = 128.0) -> float:
    """The radius that keeps a frame's work bounded. `unit_area` is the pixels that a radius of 1 covers."""
    return min(math.sqrt(MOST_PIXELS / unit_area / count), limit)
