import numpy as np
import pytest

from clarion import particles as ps


def directions(count, seed=0):
    v = np.random.default_rng(seed).normal(size=(count, 3))
    return v / np.linalg.norm(v, axis=1, keepdims=True)


def test_bounce_and_friction_at_an_instant(ctx, tiling):
    system = ps.System(ctx, 1, colliders=[ps.PlaneCollider(bounce=0.5, friction=0.1)])
    system.add([0, 0, 1], [4, 0, -4])
    system.step(1)
    state = system.read()
    np.testing.assert_allclose(state.velocity, [[3.4, 0, 2]], atol=1e-5)
    np.testing.assert_allclose(state.position, [[1 + 0.75 * 3.4, 0, 1.5]], atol=1e-4)


@pytest.mark.parametrize("friction", [0, 0.2, 0.7])
def test_a_slope_follows_coulombs_law(ctx, friction):
    slope = ps.PlaneCollider(rotation=(0, 30, 0), friction=friction)
    system = ps.System(ctx, 1, colliders=[slope], forces=[ps.Gravity()])
    system.add([0, 0, 0])
    system.advance(1)
    acceleration = max(9.81 * (0.5 - friction * np.sqrt(0.75)), 0)
    np.testing.assert_allclose(system.read().position, [slope.transform[:3, 0] * acceleration / 2], atol=2e-3)


def test_bouncing_comes_to_rest(ctx):
    system = ps.System(ctx, 100, colliders=[ps.PlaneCollider(bounce=0.8)], forces=[ps.Gravity()])
    system.add(np.outer(np.linspace(0.1, 1, 100), [0, 0, 1]))
    system.advance(6)
    state = system.read()
    assert (state.position[:, 2] >= 0).all() and state.position[:, 2].max() < 1e-5
    assert np.abs(state.velocity).max() < 1e-5


@pytest.mark.long
@pytest.mark.parametrize("shape", [ps.BoxCollider(size=2, inside=True), ps.SphereCollider(radius=1, inside=True)])
def test_containers_hold_fast_particles(ctx, tiling, shape):
    system = ps.System(ctx, 2000, colliders=[shape], forces=[ps.Gravity()])
    system.add(directions(2000) * 0.5, directions(2000, 1) * np.geomspace(1, 1000, 2000)[:, None])
    for _ in range(30):
        system.advance(0.1)
        position = system.read().position
        assert np.linalg.norm(position, np.inf if shape.kind == "box" else 2, axis=1).max() <= 1 + 1e-6


def test_sliding_inside_a_sphere_is_a_pendulum(ctx):
    bowl = ps.SphereCollider(radius=1, inside=True, bounce=0)
    system = ps.System(ctx, 1, colliders=[bowl], forces=[ps.Gravity()])
    system.add([np.sin(0.2), 0, -np.cos(0.2)])
    system.advance(np.pi / np.sqrt(9.81))
    assert system.read().position[0, 0] == pytest.approx(-np.sin(0.2), rel=0.05)


@pytest.mark.parametrize("shape", [ps.BoxCollider, ps.SphereCollider])
def test_nothing_tunnels_through_a_thin_solid(ctx, shape):
    system = ps.System(ctx, 1000, colliders=[shape(scale=(8, 8, 0.002), bounce=1)])
    system.add(directions(1000) + np.array([0, 0, 3]), [0, 0, -1000])
    system.step(1 / 60)
    state = system.read()
    assert (state.position[:, 2] > 0).all()
    np.testing.assert_allclose(state.velocity[:, 2], 1000, rtol=1e-3)


def test_a_moving_collider_sweeps_and_a_teleport_does_not(ctx):
    for teleports in (False, True):
        paddle = ps.BoxCollider(size=(0.1, 4, 4), position=(-2, 0, 0), bounce=0)
        system = ps.System(ctx, 100, colliders=[paddle])
        system.add(directions(100))
        paddle.position = (2, 0, 0)
        if teleports:
            paddle.teleport()
        system.advance(0.05)
        state = system.read()
        np.testing.assert_allclose(state.velocity[:, 0], 0 if teleports else 80, atol=0.01)
        np.testing.assert_allclose(state.position[:, 0], directions(100)[:, 0] if teleports else 2.05, atol=1e-3)


def test_kill_frees_slots_and_pools_respawn(ctx, tiling):
    drain = ps.SphereCollider(radius=1, inside=True, kill=True)
    emitters = [ps.PointEmitter(rate=600, speed=2), ps.PointEmitter(pool=100, speed=2, lifetime=np.inf)]
    system = ps.System(ctx, 450, emitters=emitters, colliders=[drain])
    system.advance(3.25)
    assert (system.count, system.dropped) == (pytest.approx(400, abs=3), 0)
    assert np.linalg.norm(system.read().position, axis=1).max() <= 1


def test_a_flow_slides_along_a_collider(ctx):
    system = ps.System(ctx, 1, model=ps.Flow("(float3)(1, 0, -1)"), colliders=[ps.PlaneCollider(bounce=0)])
    system.add([0, 0, 0.5])
    system.advance(1)
    np.testing.assert_allclose(system.read().position, [[1, 0, 0]], atol=1e-4)


def test_more_colliders_than_are_unrolled_act_as_a_few_do(ctx):
    def dropped_among(far_planes):
        walls = [ps.PlaneCollider(position=(0, 0, -10 - index)) for index in range(far_planes)]
        near = [ps.PlaneCollider(bounce=0.7), ps.PlaneCollider(normal=(1, 0, 1), friction=0.2)]
        system = ps.System(ctx, 50, forces=[ps.Gravity()], colliders=[*walls, *near])
        system.add(np.random.default_rng(0).uniform(-0.5, 0.5, (50, 3)) + np.array([0, 0, 1.2]))
        system.advance(1)
        return system.read().position

    many = dropped_among(7)
    assert many[:, 2].min() > -1e-5
    np.testing.assert_allclose(many, dropped_among(0), atol=1e-5)
