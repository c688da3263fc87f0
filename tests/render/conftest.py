import numpy as np
import pytest

from clarion import particles
from clarion.render import _renderer
from clarion.render._backdrop import daylight


@pytest.fixture(params=["wide", "plain"])
def wide_atomics(request, ctx, monkeypatch):
    """Runs a test with 64-bit atomics, and again as on a device without them."""
    if request.param == "plain":
        monkeypatch.setattr(_renderer, "_has_wide_atomics", lambda ctx: False)
    return _renderer._has_wide_atomics(ctx)


@pytest.fixture
def no_bounce(monkeypatch):
    """Takes away the sunlight that comes back from the ground."""
    monkeypatch.setattr(daylight, "_BOUNCE", 0)


@pytest.fixture
def cloud(ctx):
    """Makes a system of particles of one colour and size at the given points."""

    def make(points, color=(1, 1, 1), size=0.0, velocity=None):
        points = np.asarray(points, "f4")
        system = particles.System(ctx, capacity=len(points), appearance=particles.Appearance(colors=[color], size=size))
        system.add(position=points, velocity=np.zeros_like(points) if velocity is None else velocity)
        return system

    return make
