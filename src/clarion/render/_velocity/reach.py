"""How far from its centre a particle may show, in each mode. Too much only costs time, so these are generous."""

from __future__ import annotations

import math
from typing import NamedTuple

from clarion.render._look import Look
from clarion.render._radii import largest_radius, usual_radius

_MESH_RADIUS = math.sqrt(3) / 2  # of a mesh of size 1
_LIQUID_SPACINGS = 2.5  # from a particle to the smoothed surface that it is a part of
_FOAM_RADIUS, _SPRAY_STREAK = 1.25, 1 / 150  # as in whitewater_splat.cl


class Reach(NamedTuple):
    pixels: float  # the radius of a particle that has no size, if `metres` is 0
    metres: float
    per_size: float  # the radius of a particle whose size is 1, or 0 if sizes do not count
    largest: float  # in pixels
    streak: float  # seconds
    is_flat: bool  # whether all its pixels have the depth of its centre
    shutter: float = 0.0  # the frames of motion over which its depth is smeared
    lens: tuple[float, float] = (0.0, 0.0)  # its depth spreads by lens[0] * |1 / depth - lens[1]| pixels


def particle_reach(look: Look, size: tuple[int, int], count: float, streak: float, dart_length: float = 0.0) -> Reach:
    """For one of `count` discs, balls, sprites or darts."""
    count = max(math.ceil(count), 1)
    pixels, largest = look.point_size / 2 or usual_radius(count, size), largest_radius(count)
    if look.mode == "darts":
        return Reach(4 * pixels, 0.65 * dart_length, 0.65, 1.3 * largest, 0.0, is_flat=False)
    if look.mode == "sprites" and look.sprite is not None:  # twice as wide, and square
        return Reach(3 * pixels, 0.0, 0.71, 1.42 * largest, 0.0, is_flat=True)
    return Reach(pixels, 0.0, 0.5, largest, streak, is_flat=look.mode not in ("opaque", "spheres"))


def mesh_reach(size: tuple[int, int]) -> Reach:
    return Reach(0.0, 0.0, _MESH_RADIUS, math.hypot(*size), 0.0, is_flat=False)


def liquid_reach(count: int, spacing: float, *, is_sized: bool) -> Reach:
    largest = _LIQUID_SPACINGS * largest_radius(max(count, 1))
    return Reach(0.0, _LIQUID_SPACINGS * spacing, _LIQUID_SPACINGS * is_sized, largest, 0.0, is_flat=False)


def whitewater_reach(count: int) -> Reach:
    return Reach(1.0, 0.0, _FOAM_RADIUS, largest_radius(max(count, 1)), _SPRAY_STREAK, is_flat=True)
