"""Pair rules: the boids of flock.py against the built-in Flock, and gravity between all pairs."""

import numpy as np
from flock import flock
from timing import milliseconds, row, short

import clarion
from clarion import particles

DT, SOFTENING = 1 / 60, 0.05


def boids(model):
    """What `model` does, as a rule."""
    names = "separation", "alignment", "cohesion", "min_speed", "max_speed"
    return particles.PairRule(
        before="float seen = 0; float3 offsets = 0, velocities = 0, repulsions = 0;",
        source="""
            seen += 1;
            offsets += offset;
            velocities += other.velocity;
            repulsions -= offset * fmax(1 / distance - per_space, 0.0f);
        """,
        after="""
            float3 steering = repulsions * (max_speed * separation);
            if (seen > 0) {
                steering += (velocities / seen - p.velocity) * alignment;
                steering += offsets / seen * (max_speed / radius * cohesion);
            }
            p.velocity += steering * fmin(dt, max_speed / length(steering));
            float speed = length(p.velocity);
            p.velocity *= clamp(speed, min_speed, max_speed) / speed;
        """,
        radius=model.radius,
        period=np.subtract(model.bounds[1], model.bounds[0]),
        parameters={name: getattr(model, name) for name in names}
        | {"per_space": 1 / (model.personal_space * model.radius)},
    )


def flocks(ctx, count):
    """A Flock, and a system that starts as it does and has its law as a rule. Their first steps are compared."""
    built_in = flock(ctx, count)
    built_in.step(DT)
    start = built_in.read()
    ruled = particles.System(ctx, count, rules=[boids(built_in.model)])
    ruled.add(start.position, start.velocity)
    for system in built_in, ruled:
        system.step(DT)
    errors = np.linalg.norm(ruled.read().velocity - built_in.read().velocity, axis=1)
    assert np.quantile(errors, 0.999) < 1e-3  # the rest have a neighbour within a rounding error of the radius
    return built_in, ruled


def stars(ctx, count):
    """A cloud at rest. Its first step is compared with sums in double precision."""
    random = np.random.default_rng(0)
    position, mass = random.normal(size=(count, 3)).astype("f4"), random.uniform(0, 2 / count, count).astype("f4")
    gravity = particles.PairRule(
        before="float3 pull = 0;",
        source="""
            float inverse = rsqrt(dot(offset, offset) + softening * softening);
            pull += offset * (other.mass * inverse * inverse * inverse);
        """,
        after="p.velocity += pull * dt;",
        parameters={"softening": SOFTENING},
    )
    system = particles.System(ctx, count, attributes={"mass": clarion.float32}, rules=[gravity])
    system.add(position, attributes={"mass": mass})
    system.step(DT)
    checked = slice(None, None, count // 16)
    offsets = position.astype("f8") - position[checked, None]
    pulls = offsets * (mass * ((offsets**2).sum(axis=2) + SOFTENING**2) ** -1.5)[..., None]
    np.testing.assert_allclose(system.read().velocity[checked] / DT, pulls.sum(axis=1), atol=1e-4)
    return system


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    count = 5_000_000 if on_gpu else 50_000
    built_in, ruled = (milliseconds(ctx, lambda s=s: s.step(DT), repeats=10, rounds=5) for s in flocks(ctx, count))
    work = f"Boids as a pair rule, {short(count)}"
    yield row(work, ruled, built_in, "`Flock`", speed_up=1 / 1.3 if on_gpu else None, charted=False)

    count = 262_144 if on_gpu else 8192
    system = stars(ctx, count)
    time = milliseconds(ctx, lambda: system.step(DT), repeats=3, rounds=3)
    yield row(f"Gravity between all pairs as a rule, {short(count)} bodies", time, within=43 if on_gpu else None)
