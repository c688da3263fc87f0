"""Particles of a fluid or a flock that are born in one place."""

import numpy as np
import pytest

from clarion import particles as ps

SPACING = 0.02
WIDE = ((-1, -1, -1), (1, 1, 1))


def weightless(ctx, capacity, *emitters, colliders=()):
    fluid = ps.Fluid(spacing=SPACING, bounds=WIDE)
    return ps.System(ctx, capacity, model=fluid, emitters=emitters, forces=[ps.Gravity((0, 0, 0))], colliders=colliders)


def nearest(points):
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return np.partition(distances, 1, axis=1)[:, 1]


def have_parted(points):
    """Points that are strewn at random at rest density have a median distance of 0.55 spacings to the nearest."""
    distances = nearest(points) / SPACING
    return distances.min() > 0.05 and np.median(distances) > 0.55


def ball_radius(count):
    """Of this many particles at rest density."""
    return SPACING * np.cbrt(count * 3 / (4 * np.pi))


@pytest.mark.parametrize("count", [30, 1100])
@pytest.mark.parametrize("source", ["burst", "pool", "add"])
def test_fluid_born_at_one_point_spreads_gently_to_its_volume(ctx, source, count):
    system = weightless(ctx, count, *([] if source == "add" else [ps.PointEmitter(**{source: count})]))
    if source == "add":
        system.add(np.zeros((count, 3)))
    system.advance(0.5)
    state = system.read()
    assert len(state) == count and have_parted(state.position)
    assert np.linalg.norm(state.velocity, axis=1).max() < 0.3
    spread = np.sqrt(state.position.var(axis=0).sum())
    assert 0.9 < spread / (ball_radius(count) * np.sqrt(3 / 5)) < 1.5


def test_a_lone_pair_parts(ctx):
    system = weightless(ctx, 2, ps.PointEmitter(burst=2))
    system.model.surface_tension = 0  # it would draw them together again
    system.advance(0.5)
    assert 0.5 < nearest(system.read().position)[0] / SPACING < 2


def test_two_fills_of_one_place_part(ctx):
    system = weightless(ctx, 432, *(ps.BoxEmitter(size=6 * SPACING, fill=True) for _ in range(2)))
    system.advance(0.5)
    state = system.read()
    assert len(state) == 432 and have_parted(state.position) and state.density.max() < 1100


def test_spreading_passes_no_wall(ctx):
    box = ps.BoxCollider(size=0.4, position=(0.19, 0.19, 0.19), inside=True)
    system = weightless(ctx, 300, ps.PointEmitter(burst=300), colliders=[box])
    system.advance(0.5)
    position = system.read().position
    assert position.min() > -0.01 and np.median(nearest(position)) > 0.6 * SPACING


def test_a_heap_in_one_cell_spreads_the_same_way_each_time(ctx):
    def run():
        system = weightless(ctx, 80_000, ps.PointEmitter(burst=80_000))
        system.step(1e-4)
        return system.read().position

    position = run()
    assert np.linalg.norm(position, axis=1).mean() == pytest.approx(0.75 * ball_radius(80_000), rel=0.02)
    np.testing.assert_array_equal(run(), position)


@pytest.mark.parametrize("velocity", [(0, 0, 0), (3, 0, 0)])
def test_boids_born_alike_part(ctx, velocity):
    system = ps.System(ctx, 50, model=ps.Flock())
    system.add(np.zeros((50, 3)), velocity)
    system.advance(1)
    assert nearest(system.read().position).min() > 0.05


def test_a_boid_in_a_heap_steers_by_a_fair_sample(ctx):
    """Each sees only some of the others, whose mean velocity is that of all."""
    random, count, dt = np.random.default_rng(0), 20_000, 0.01
    system = ps.System(ctx, count, model=ps.Flock(separation=0, cohesion=0, min_speed=0, max_speed=20))
    velocity = random.normal((2, 0, 0), 1, (count, 3))
    system.add(random.uniform(0.3, 0.31, (count, 3)), velocity)
    system.step(dt)
    heading = velocity + (system.read().velocity - velocity) / (3 * dt)
    assert np.abs(heading - (2, 0, 0)).max() < 0.15
