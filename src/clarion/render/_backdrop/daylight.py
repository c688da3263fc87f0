"""A `Light` as kernels take it, for pictures in which it lights the colliders too."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from clarion.color import decode_gamma

if TYPE_CHECKING:
    from clarion.records import Vector
    from clarion.render._raytrace.solids import Light

_OPEN_SKY = 0.62  # the share of the sky's light that arrives; with all of it, slopes and shadows look flat
_BOUNCE = 0.13  # the share of the light on the ground that comes back up


class Daylight(NamedTuple):
    """The fields of `Daylight` in daylight.cl."""

    sun: Vector
    sunlight: Vector
    from_above: Vector
    from_below: Vector

    @classmethod
    def of(cls, light: Light, exposure: float = 1.0) -> Daylight:
        sun, gain = sun_direction(light), light.exposure * exposure
        sunlight = decode_gamma(light.sun_color, gain=light.sun * gain)
        sky, horizon = (decode_gamma(color, gain=_OPEN_SKY * gain) for color in (light.sky, light.horizon))
        above = [0.8 * high + 0.2 * low for high, low in zip(sky, horizon, strict=True)]
        below = [0.2 * low + _BOUNCE * max(sun[2], 0) * direct for low, direct in zip(horizon, sunlight, strict=True)]
        return cls(sun, sunlight, (above[0], above[1], above[2]), (below[0], below[1], below[2]))


def sun_direction(light: Light) -> Vector:
    """The unit vector toward the sun."""
    azimuth, elevation = math.radians(light.azimuth), math.radians(light.elevation)
    return math.sin(azimuth) * math.cos(elevation), -math.cos(azimuth) * math.cos(elevation), math.sin(elevation)
