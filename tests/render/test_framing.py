import numpy as np
import pytest

from clarion import particles
from clarion.render import Camera, Splatter

SIZE = (64, 48)


def spread(view, points):
    """How far out each point is: 0 in the middle of the picture, 1 at its edge."""
    projected = view.project(points)
    return np.where(projected[:, 2] > 0, np.abs(projected[:, :2] / SIZE * 2 - 1).max(axis=1), np.inf)


def positions(splatter, system, frames, seconds=1 / 30):
    path = []
    for _ in range(frames):
        splatter.draw(system, seconds)
        path.append(splatter.view.position)
    return np.array(path)


def fountain(ctx, **emitter):
    spray = particles.ConeEmitter(speed=6, lifetime=1.2, **emitter)
    return particles.System(ctx, capacity=6000, emitters=[spray], forces=[particles.Gravity()])


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_the_bulk_fills_the_picture_and_strays_are_ignored(ctx, cloud, scale):
    rng = np.random.default_rng(0)
    points = (rng.uniform(-1, 1, (10_000, 3)) + np.array([30, -20, 5])) * scale
    strays = rng.normal(size=(50, 3)) * scale * 1000
    splatter = Splatter(ctx, SIZE)
    splatter.draw(cloud(rng.permutation(np.vstack([points, strays]))))
    assert 0.75 < spread(splatter.view, points).max() < 1


def test_a_few_particles_in_a_large_system_are_found(ctx):
    points = np.random.default_rng(0).uniform(10, 12, (200, 3))
    system, splatter = particles.System(ctx, capacity=200_000), Splatter(ctx, SIZE)
    system.add(position=points)
    splatter.draw(system)
    assert 0.6 < spread(splatter.view, points).max() < 1


def test_emitters_are_framed_before_they_emit(ctx):
    places = np.array([(10, 0, 0), (14, 3, 2)])
    system = particles.System(ctx, capacity=10, emitters=[particles.PointEmitter(position=at) for at in places])
    splatter = Splatter(ctx, SIZE)
    splatter.draw(system)
    assert 0.5 < spread(splatter.view, places).max() < 1


def test_a_growing_scene_is_followed_and_then_the_camera_stands_still(ctx):
    splatter, system = Splatter(ctx, SIZE), fountain(ctx, rate=4000)
    path = positions(splatter, system, 240)
    assert np.ptp(path[120:], axis=0).max() == 0
    assert 0.6 < np.quantile(spread(splatter.view, system.read().position), 0.99) < 1


def test_bursts_do_not_pump_the_camera(ctx):
    path = positions(Splatter(ctx, SIZE), fountain(ctx, burst=3000, every=1.5), 330)
    assert np.ptp(path[150:], axis=0).max() < 0.01 * np.linalg.norm(path[-1])


def test_the_camera_closes_in_when_the_scene_shrinks(ctx):
    splatter, system = Splatter(ctx, SIZE), fountain(ctx, rate=4000)
    positions(splatter, system, 30, 0.1)
    system.emitters[0].speed, system.emitters[0].lifetime = 2, 0.4
    positions(splatter, system, 120, 0.1)
    assert 0.6 < np.quantile(spread(splatter.view, system.read().position), 0.99) < 1


def test_framing_does_not_depend_on_when_the_device_finishes(ctx):
    hurried = positions(Splatter(ctx, SIZE), fountain(ctx, rate=4000), 40)
    splatter, system = Splatter(ctx, SIZE), fountain(ctx, rate=4000)
    for expected in hurried:
        np.testing.assert_array_equal(positions(splatter, system, 1)[0], expected)
        ctx.finish()


def test_one_long_advance_is_framed_where_it_ends(ctx):
    splatter, system = Splatter(ctx, SIZE), fountain(ctx, rate=4000)
    splatter.draw(system, 2.0)
    assert system.time == pytest.approx(2.0)
    assert 0.6 < np.quantile(spread(splatter.view, system.read().position), 0.99) < 1


def test_a_given_target_is_centred_with_everything_in_sight(ctx, cloud):
    points = np.random.default_rng(0).uniform(-1, 1, (2000, 3))
    splatter = Splatter(ctx, SIZE, camera=Camera(target=(3, 0, 1)))
    splatter.draw(cloud(points))
    assert spread(splatter.view, [(3, 0, 1)])[0] < 1e-9 and spread(splatter.view, points).max() < 1
