"""How wide and how bright each system's particles are, in a picture that has streaks, trails or events.

A particle with no size brings the light of the disc that it would be if its system were drawn alone. So a few rockets
stand out among millions of sparks, and a scene looks much the same at any capacity.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from clarion.render._radii import largest_radius, usual_radius

_SLENDER = 0.4  # a streak's or a ribbon's width, as a share of a disc's
MOST_UNIT = 2**14  # what a white particle may add to a channel; a stroke spreads it thinly, so more is smoother
_BRIGHTEST = 2e6 / MOST_UNIT  # the most gain of a disc, which must fit a field of the accumulation buffer
_MOST_STROKE_PIXELS = 2**17  # one work-item draws a stroke, so this bounds how long the others wait for it
_RIBBON_STROKES = 16
_CROWDED = 0.25  # particles for each pixel, from which single streaks can hardly be told apart
# Where it is crowded, a frame's strokes share about this many atomics, and each has a number within these limits.
_SAMPLES, _FEWEST_SAMPLES, _MOST_SAMPLES = 2**30, 4, 512


class Crowd(NamedTuple):
    """What decides a system's footprint."""

    capacity: int
    usual_count: float
    has_streak: bool
    has_trail: bool


class Footprint(NamedTuple):
    radius: float  # in pixels, of a particle that has no size
    largest: float  # radius of any particle
    gain: float  # multiplies the light of a particle that has no size
    pixels: float  # this and `samples` limit a stroke, as stroke.cl describes
    samples: float


def footprints(crowds: Sequence[Crowd], point_size: float, size: tuple[int, int]) -> list[Footprint]:
    finest = usual_radius(max(*(each.capacity for each in crowds), 1), size)
    return [_footprint(each, point_size, size, finest) for each in crowds]


def absolute_footprint(crowd: Crowd, point_size: float, size: tuple[int, int]) -> Footprint:
    """For a fixed exposure. It depends on no other system and no earlier frame, and a tiny disc dims with its area."""
    radius = usual_radius(max(crowd.capacity, 1), size)
    footprint = _footprint(crowd._replace(usual_count=crowd.capacity), point_size, size, radius)
    return footprint if point_size else footprint._replace(gain=footprint.gain * min(radius, 1) ** 2)


def _footprint(crowd: Crowd, point_size: float, size: tuple[int, int], finest: float) -> Footprint:
    """`finest` is the usual radius in the largest system, when that is full."""
    worst = math.ceil(max(crowd.usual_count, crowd.capacity / 8, 1))  # allows for a burst not yet counted
    largest, alone = largest_radius(worst), usual_radius(max(round(crowd.usual_count), 1), size)
    usual = math.sqrt(alone * finest) * (_SLENDER if crowd.has_streak or crowd.has_trail else 1)
    radius = min(point_size / 2 or usual, largest)
    gain = 1.0 if point_size else (alone / min(finest, 1) / max(radius, 1)) ** 2
    if not crowd.has_streak:
        gain = min(gain, _BRIGHTEST)
    strokes = worst * max(crowd.has_streak + _RIBBON_STROKES * crowd.has_trail, 1)
    pixels = min(math.pi * largest_radius(strokes, limit=math.inf) ** 2, _MOST_STROKE_PIXELS)
    samples = min(max(_SAMPLES // strokes, _FEWEST_SAMPLES), _MOST_SAMPLES)
    is_crowded = crowd.usual_count > _CROWDED * size[0] * size[1]
    return Footprint(radius, largest, gain, pixels, samples * is_crowded)
