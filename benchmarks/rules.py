"""A force that is written as a rule, against the same force built in."""

import numpy as np
from timing import milliseconds, row, short

from clarion import particles

DT = 1 / 60
PULL = {"centre": (0.0, 0.0, 2.0), "strength": 5.0, "radius": 0.5}

# A rule runs after the particle has moved, so it adds the half step of motion that a force would have given.
GRAVITY = "p.position += 0.5 * g * dt * dt; p.velocity += g * dt;"
ATTRACTOR = """
    float3 inward = centre - (p.position - 0.5 * dt * p.velocity);
    float nearness = native_rsqrt(dot(inward, inward) + radius * radius);
    float3 change = inward * (strength * nearness * nearness * nearness * dt);
    p.position += 0.5 * dt * change;
    p.velocity += change;"""


def pairs():
    yield "Gravity", particles.Gravity(), particles.Rule(on_step=GRAVITY, parameters={"g": (0, 0, -9.81)})
    attractor = particles.Attractor(PULL["centre"], strength=PULL["strength"], radius=PULL["radius"])
    yield "Attractor", attractor, particles.Rule(on_step=ATTRACTOR, parameters=PULL)


def step_time(ctx, count, **parts):
    """The time of a step, and where some of the particles are after a second."""
    system = particles.System(ctx, count, emitters=[particles.BallEmitter(pool=count, speed=1, lifetime=4)], **parts)
    system.advance(1)
    sample = system.sample(1000).result()
    return milliseconds(ctx, lambda: system.step(DT), repeats=10), sample


def measure(ctx):
    is_gpu = ctx.device.kind == "gpu"
    count = 100_000_000 if is_gpu else 2_000_000
    for name, force, rule in pairs():
        built_in, expected = step_time(ctx, count, forces=[force])
        ruled, found = step_time(ctx, count, rules=[rule])
        np.testing.assert_allclose(found, expected, atol=1e-3)
        work = f"Step, {short(count)} particles, {name.lower()} written as a rule"
        yield row(work, ruled, built_in, f"the built-in {name}", within=1.05 * built_in if is_gpu else None)
