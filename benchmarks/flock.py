"""A flock in a box with joined sides, at a density that gives each boid 30 neighbours to start with."""

import numpy as np
from timing import milliseconds, row, short

from clarion import particles


def flock(ctx, count):
    side = (count * 4 / 3 * np.pi / 30) ** (1 / 3)
    model = particles.Flock(bounds=((-side / 2,) * 3, (side / 2,) * 3), wrap=True)
    birds = particles.BoxEmitter(size=side, speed=3, angle=180, burst=count)
    return particles.System(ctx, count, model=model, emitters=[birds])


def measure(ctx):
    count, target = (5_000_000, 16.7) if ctx.device.kind == "gpu" else (50_000, None)
    system = flock(ctx, count)
    model = system.model
    time = milliseconds(ctx, lambda: system.advance(1 / 60), repeats=10, rounds=5)
    state = system.read()
    speed = np.linalg.norm(state.velocity, axis=1)
    assert len(state) == count and model.min_speed * 0.999 < speed.min() < speed.max() < model.max_speed * 1.001
    near = state.position[(np.abs(state.position) < 7).all(axis=1)]
    inner = near[(np.abs(near) < 6).all(axis=1)][:500]
    neighbours = (np.linalg.norm(inner[:, None] - near, axis=2) < model.radius).sum(axis=1).mean() - 1
    yield row(f"Flock step, {short(count)} boids with {neighbours:.0f} neighbours each", time, within=target)
