import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh

BOX = ((-3, -3, -3), (3, 3, 3))


def flock(ctx, count=400, colliders=(), **settings):
    system = ps.System(ctx, count, model=ps.Flock(bounds=BOX, **settings), colliders=colliders)
    rng = np.random.default_rng(0)
    system.add(rng.uniform(-3, 3, (count, 3)), rng.normal(0, 2, (count, 3)))
    return system


@pytest.mark.parametrize("wrap", [False, True])
def test_a_step_agrees_with_the_rules_in_float64(ctx, tiling, wrap):
    system, dt = flock(ctx, 1500, wrap=wrap, goal=(1, 2, 0)), 0.005
    before = system.read()
    system.step(dt)
    p, v = before.position.astype("f8"), before.velocity.astype("f8")
    offset = p - p[:, None]
    offset -= wrap * 6 * np.rint(offset / 6)
    distance = np.linalg.norm(offset, axis=2) + 9 * np.eye(len(p))
    near = distance < 1
    count = near.sum(1, keepdims=True)
    steering = -2 * 4 * (offset * np.maximum(1 / distance - 2, 0)[..., None]).sum(1)
    steering += (count > 0) * (
        3 * (near @ v / np.maximum(count, 1) - v) + 2 * 4 * (offset * near[..., None]).sum(1) / np.maximum(count, 1)
    )
    steering += 0.5 * 4 * ((1, 2, 0) - p) / np.linalg.norm((1, 2, 0) - p, axis=1, keepdims=True)
    steering += (not wrap) * 8 * 4 * (np.maximum(1 - (p + 3) / 2, 0) - np.maximum(1 - (3 - p) / 2, 0))
    v += steering * dt
    speed = np.linalg.norm(v, axis=1, keepdims=True)
    v *= speed.clip(2, 4) / speed
    after, free = system.read(), (np.abs(p + v * dt) < 3).all(1) | wrap
    np.testing.assert_allclose(after.velocity[free], v[free], atol=2e-3)
    np.testing.assert_allclose(after.position[free], ((p + v * dt + 3) % 6 - 3)[free], atol=1e-4)


def test_a_flock_lines_up_and_keeps_its_speed(ctx):
    system = flock(ctx, wrap=True)
    system.advance(15)
    velocity = system.read().velocity
    speed = np.linalg.norm(velocity, axis=1)
    assert speed.min() > 1.999 and speed.max() < 4.001
    assert np.linalg.norm((velocity / speed[:, None]).mean(0)) > 0.8


@pytest.mark.parametrize(
    "obstacle", [ps.SphereCollider(radius=1), ps.MeshCollider(Mesh.primitive("sphere", 16, size=2))]
)
def test_boids_steer_clear_of_a_collider(ctx, obstacle):
    def nearest(avoidance):
        system = ps.System(ctx, 25, model=ps.Flock(goal=(9, 0, 0), avoidance=avoidance), colliders=[obstacle])
        system.add(np.indices((1, 5, 5)).reshape(3, -1).T * 0.4 - (5, 0.7, 0.7), (3, 0, 0))
        return min(system.advance(1 / 30) or np.linalg.norm(system.read().position, axis=1).min() for _ in range(90))

    assert nearest(0) < 1.1 and nearest(8) > 1.3


def test_a_planar_flock_from_an_emitter_at_rest(ctx):
    disc = ps.DiscEmitter(radius=2, position=(0, 0, 1), burst=100, rate=100)
    system = ps.System(ctx, 200, model=ps.Flock(bounds=BOX, planar=True), emitters=[disc])
    system.advance(2)
    state = system.read()
    assert len(state) == 200 and (state.position[:, 2] == 1).all() and (np.abs(state.position) <= 3).all()
    assert np.median(np.linalg.norm(state.velocity, axis=1)) > 1.99


CUBE, SIDES = Mesh.primitive("cube"), (4, -5, 3)


@pytest.mark.parametrize(
    "room",
    [
        ps.BoxCollider(scale=SIDES, inside=True),
        ps.MeshCollider(CUBE, scale=SIDES),
        ps.MeshCollider(CUBE.with_vertices(CUBE.vertices * SIDES)),
    ],
)
def test_boids_shun_every_wall_of_a_corner(ctx, room):
    alone = ps.Flock(separation=0, alignment=0, cohesion=0, min_speed=0, avoid_distance=1)
    system, half, dt = ps.System(ctx, 300, model=alone, colliders=[room]), np.abs(SIDES) / 2, 0.01
    p = np.random.default_rng(0).uniform(-0.99, 0.99, (300, 3)) * half
    system.add(p)
    system.step(dt)
    shun = np.maximum(1 - (half + p), 0) - np.maximum(1 - (half - p), 0)
    np.testing.assert_allclose(system.read().velocity, 8 * 4 * shun * dt, atol=1e-4)


@pytest.mark.parametrize(("bounce", "friction"), [(0, 0), (1, 0), (0.5, 0.2)])
def test_a_boid_that_does_not_steer_bounces_as_any_particle(ctx, bounce, friction):
    floor = ps.BoxCollider(size=(9, 9, 1), position=(0, 0, -0.5), bounce=bounce, friction=friction)
    system = ps.System(ctx, 1, model=ps.Flock(avoidance=0, min_speed=0), colliders=[floor])
    system.add([(0, 0, 0.1)], (2, 0, -1))
    system.advance(0.2)
    np.testing.assert_allclose(system.read().velocity, [(2 - friction * (1 + bounce), 0, bounce)], atol=1e-4)
