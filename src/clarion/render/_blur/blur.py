"""What blurs a frame, and the sharp passes that it is the average of.

Additive particles are blurred in one pass instead, where a system's particles share 8 points for each pixel and sample.
The blurred colliders behind them take 100 bytes more a pixel, and are kept while they and the camera stand still.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from clarion.particles import Visitor
from clarion.render._camera.camera import Camera, View
from clarion.render._camera.lens import Lens, moved, open_seconds, through
from clarion.render._look import Look

CUTOFF_PLANES = 16  # the depths that each pixel keeps of what hides blurred additive light
_POINTS = 8  # for each pixel and sample, that an additive system's particles share
_MOST_POINTS = 2**16  # one work-item draws a particle, so this bounds how long the others wait for it
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def is_blurred(camera: Camera, look: Look) -> bool:
    return bool(camera.shutter or camera.aperture or look.antialias)


class Moment(NamedTuple):
    """One pass: a time, a point of the lens and a place within the pixels."""

    view: View
    seconds: float  # after the frame's time
    span: float  # the seconds that it stands for; 0 without motion blur
    number: int
    weight: float  # its share of the picture; 0 for the sharp pass that gives a linear film its depth

    @property
    def defines(self) -> dict[str, int]:
        """These and the `arguments` are shutter.cl's."""
        return {"SHUTTER_TIMED": 1} if self.span else {}

    @property
    def arguments(self) -> dict[str, Any]:
        return {"shutter": (self.seconds, self.span)} if self.span else {}


def at_moment(visitor: Visitor, moment: Moment | None) -> Visitor:
    """The visitor, seeing its particles where they are at that moment."""
    if moment is None or not moment.span:
        return visitor
    return Visitor(visitor.source, {**visitor.defines, **moment.defines}, visitor.arguments | moment.arguments)


class Blur(NamedTuple):
    """A frame's view, with the camera's motion, its lens and its shutter."""

    view: View
    previous: View
    lens: Lens
    frames: float  # for which the shutter is open
    seconds: float  # the same, in simulated time
    samples: int

    @classmethod
    def of(cls, camera: Camera, look: Look, view: View, previous: View, frame_seconds: float) -> Blur:
        samples = look.samples or (32 if camera.aperture else 16 if camera.shutter else 8)
        seconds = open_seconds(camera, frame_seconds)
        return cls(view, previous if seconds else view, Lens.of(camera, view), camera.shutter / 360, seconds, samples)

    def moments(self, *, ends_sharp: bool) -> Iterator[Moment]:
        """In order of time. With `ends_sharp`, the frame's own view follows them."""
        span = self.seconds / self.samples
        for number, (time, u, v, x, y) in enumerate(_pattern(self.samples)):
            view = through(moved(self.view, self.previous, time * self.frames), self.lens, (u, v), (x, y))
            yield Moment(view, time * self.seconds, span, number, 1 / self.samples)
        if ends_sharp:
            yield Moment(self.view, 0.0, span, self.samples, 0.0)

    @property
    def confusion(self) -> tuple[float, float]:
        """With these two, (a, b), the circle of confusion has a radius of a * |b - 1 / depth| pixels."""
        return self.lens.radius * self.view.focal, 1 / self.lens.focus

    @property
    def additive_defines(self) -> dict[str, int]:
        return {"SPLAT_BLUR": 1, "CUTOFF_PLANES": CUTOFF_PLANES}

    def additive_arguments(self, count: float) -> dict[str, Any]:
        """For additive.cl, with a system of this many particles."""
        x, y, z = map(tuple, (self.frames * (self.view.matrix - self.previous.matrix)).tolist())
        budget = min(math.ceil(_POINTS * self.samples * math.prod(self.view.size) / max(count, 1)), _MOST_POINTS)
        optics = {"blur_seconds": self.seconds, "blur_lens": self.confusion, "blur_budget": float(budget)}
        return {"blur_x": x, "blur_y": y, "blur_z": z, **optics}


@functools.lru_cache(4)
def _pattern(count: int) -> list[list[float]]:
    """For each sample: a time, a point of the unit disc, and an offset in the pixel. All are centred on 0.

    Each is stratified, the lens by Vogel's spiral. Multiples of irrational numbers shuffle them against one another.
    """
    order = np.arange(count)
    x, y, ring = (np.argsort(np.argsort(order * step % 1)) for step in (0.7548777, 0.5698403, 0.4142136))
    lens = np.sqrt((ring + 0.5) / count) * np.exp(1j * _GOLDEN_ANGLE * ring)
    lens -= lens.mean()
    time, right, down = ((each + 0.5) / count - 0.5 for each in (order, x, y))
    rows: list[list[float]] = np.column_stack([time, lens.real, lens.imag, right, down]).tolist()
    return rows
