"""What the tests of streaks and ribbons share."""

import numpy as np

from clarion.render import Camera, Look, Splatter

SIZE = (96, 64)
PIXEL = 10 * np.tan(np.radians(17.5)) / SIZE[1]  # metres, in the plane y = 0
CENTRES = np.stack(np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1])), axis=-1) + 0.5


class Meter(Splatter):
    """Looks along +Y from 5 m, and keeps the red light of each additive frame, in white particles, before exposure."""

    def __init__(self, ctx, **look):
        camera = Camera(position=(0, -5, 0), target=(0, 0, 0))
        super().__init__(ctx, SIZE, Look(background=(0, 0, 0), **look), camera)

    def _close_frame(self, frame, metering):
        low, high = frame.resolver.accum.read().reshape(2, *SIZE[::-1]).astype("i8")
        self.light = ((low % 2**21) + (high % 2**21 << 21) if self._wide_atomics else low % 2**32) / frame.unit
        super()._close_frame(frame, metering)

    def covered(self):
        return self.read()[..., :3].any(axis=2)


def distances(line):
    """From each pixel's centre to the nearest of these points."""
    return np.linalg.norm(CENTRES[..., None, :] - line[:, :2], axis=-1).min(axis=-1)
