import itertools

import numpy as np
import pytest

import clarion
from clarion import particles
from clarion.particles.trails import history
from clarion.particles.trails.paths import read_paths
from clarion.render import Splatter

from .strokes import SIZE, Meter, distances

START, VELOCITY, FALL = np.array([-2, 0, -1.2]), np.array([3, 0, 7]), np.array([0, 0, -9.81])


def arc(times):
    times = np.asarray(times)[:, None]
    return START + VELOCITY * times + FALL * times**2 / 2


@pytest.fixture(autouse=True)
def fewest_knots(monkeypatch):
    """As a large system has."""
    monkeypatch.setattr(history, "_INTERVALS", 0)


def empty(ctx, capacity=1, **appearance):
    return particles.System(ctx, capacity, forces=[particles.Gravity()], appearance=particles.Appearance(**appearance))


def thrown(ctx, lifetime=np.inf, **appearance):
    system = empty(ctx, **appearance)
    system.add([START], [VELOCITY], lifetime=lifetime)
    return system


def run(system, seconds, fps=60):
    for _ in range(round(seconds * fps)):
        system.step(1 / fps)
    return system


def light_of(ctx, system):
    meter = Meter(ctx, point_size=2)
    meter.draw(system)
    return meter.light, meter.view


@pytest.mark.parametrize("size", [0, 0.4])
def test_a_ribbon_follows_the_path_and_tapers_whatever_the_frame_rate(ctx, size):
    light, view = light_of(ctx, run(thrown(ctx, trail=1, size=size), 1.2, 240))
    assert distances(view.project(arc(np.linspace(0.2, 1.2, 400))))[light > 0].max() < (4.2 if size else 1.3)
    columns = light[:, 21:73].sum(axis=0)
    assert (columns > 0).all() and columns[:8].sum() < 0.1 * columns[-8:].sum()
    assert not size or np.count_nonzero(light[:, 25]) < np.count_nonzero(light[:, 70])
    for fps in 10, 25, 60:
        other, _ = light_of(ctx, run(thrown(ctx, trail=1, size=size), 1.2, fps))
        assert np.abs(other - light).sum() < 0.1 * light.sum(), fps


def test_a_wide_ribbon_has_no_seams(ctx):
    system = empty(ctx, trail=1, size=0.5)
    system.forces[0].acceleration = (0, 0, 0)
    system.add([(-2.2, 0, 0)], [(4, 0, 0)])
    middle = light_of(ctx, run(system, 1))[0][32, 25:75]
    assert (np.diff(middle) > 0).all() and np.abs(np.diff(middle, 2)).max() < 0.02 * middle.max()


def test_a_path_starts_at_the_birthplace_and_ends_at_the_trails_age(ctx):
    system = empty(ctx, trail=0.5)
    assert not len(read_paths(system).counts)
    system.emitters = [particles.PointEmitter(position=START, velocity=VELOCITY, burst=1, start=0.01)]
    paths = read_paths(run(system, 0.3))
    np.testing.assert_allclose(paths.position[0], START, atol=1e-3)
    np.testing.assert_allclose(paths.fade[[0, -1]], [1 - 0.29 / 0.5, 1], atol=1e-4)
    paths = read_paths(run(system, 0.7))
    assert len(paths.counts) == 1 and paths.counts[0] >= 15 and paths.fade[0] == 0
    np.testing.assert_allclose(paths.position, arc(0.49 + 0.5 * paths.fade), atol=2e-3)


def test_a_trail_outlives_its_particle_and_never_joins_the_slots_next(ctx):
    system = run(thrown(ctx, lifetime=0.51, trail=1), 0.6)
    assert system.count == 0
    before, view = light_of(ctx, system)
    system.add([(1, 0, 1)], [(2, 0, 0)])
    light, _ = light_of(ctx, run(system, 0.3))
    old = distances(view.project(arc(np.linspace(0, 0.5, 200)))) < 1.5
    assert not light[:, :67][~old[:, :67]].any() and light[:, 68:].any()
    assert 0.2 < light[old].sum() / before.sum() < 0.6
    assert len(read_paths(system).counts) == 2
    assert not light_of(ctx, run(system, 0.65))[0][old].any() and len(read_paths(system).counts) == 1


def test_a_pool_that_respawns_in_place_has_a_path_for_each_life(ctx):
    system = empty(ctx, 3, trail=0.6)
    system.emitters = [particles.PointEmitter(position=START, velocity=VELOCITY, pool=3, lifetime=0.4)]
    for seconds in 0.1, 1:
        paths = read_paths(run(system, seconds))
        assert paths.position[:, 0].min() > START[0] - 1e-4 and len(paths.counts) >= (3 if seconds < 1 else 6)
        for path in np.split(paths.position, np.cumsum(paths.counts)[:-1]):
            assert (np.diff(path[:, 0]) >= 0).all()


def test_a_trail_survives_a_pause_a_new_camera_a_new_length_and_a_checkpoint(ctx, tmp_path):
    system, meter = run(thrown(ctx, trail=1), 0.8), Meter(ctx, point_size=2)
    expected, _ = light_of(ctx, system)
    for meter.camera.position in (3, -4, 2), (0, -5, 0), (0, -5, 0):
        meter.draw(system)
    np.testing.assert_array_equal(meter.light, expected)

    system.save(tmp_path / "saved")
    loaded = particles.System.load(ctx, tmp_path / "saved")
    for each in system, loaded:
        each.appearance.trail = 0.7
    np.testing.assert_array_equal(*(light_of(ctx, run(each, 0.2))[0] for each in (system, loaded)))
    np.testing.assert_allclose(read_paths(loaded).position[0], arc([0.3])[0], atol=0.01)

    with_trail, system.appearance.trail = system.nbytes, 0
    assert with_trail - run(system, 0.1).nbytes == 660
    loaded.reset()
    assert not light_of(ctx, loaded)[0].any()


def test_a_small_system_keeps_more_knots_and_a_new_shot_frames_them(ctx, monkeypatch):
    monkeypatch.undo()
    system, splatter = run(thrown(ctx, trail=1), 1.2, 240), Splatter(ctx, SIZE)
    assert 120 <= read_paths(system).counts[0] <= 123
    splatter.draw(system)
    pixels = splatter.view.project(arc(np.linspace(0.2, 1.2)))[:, :2]
    assert ((pixels > 0) & (pixels < SIZE)).all() and np.ptp(pixels[:, 0]) > 30


def test_a_history_that_does_not_fit_is_refused_before_the_step(ctx, monkeypatch):
    system = empty(ctx, 2000)
    monkeypatch.setattr(ctx.device, "max_allocation", 10**6)
    system.appearance.trail = 1
    with pytest.raises(clarion.DeviceError, match="trail: the paths of 2,000 particles"):
        system.step(0.1)
    assert system.time == 0


@pytest.mark.long
def test_a_bounce_stays_sharp(ctx):
    system = thrown(ctx, trail=3)
    system.colliders = [particles.PlaneCollider(position=(0, 0, -1.21), bounce=0.6, visible=False)]
    light, view = light_of(ctx, run(system, 1.55, 120))
    assert read_paths(system).position[1:, 2].min() < -1.15
    assert np.flatnonzero(light.any(axis=1)).max() <= view.project([(0, 0, -1.21)])[0, 1] + 1


@pytest.mark.long
def test_a_flock_that_wraps_round_leaves_no_line_across_its_box(ctx):
    flock = particles.Flock(bounds=((-2, -2, -2), (2, 2, 2)), wrap=True)
    system = particles.System(ctx, 20, model=flock, appearance=particles.Appearance(trail=1))
    system.add(np.random.default_rng(0).uniform(1.5, 1.9, (20, 3)), (2, 0, 0))
    paths = read_paths(run(system, 1))
    assert len(paths.counts) > 20
    for path in np.split(paths.position, np.cumsum(paths.counts)[:-1]):
        assert max(np.linalg.norm(a - b) for a, b in itertools.pairwise(path)) < 1


@pytest.mark.long
def test_an_opaque_ribbon_is_unbroken_and_hidden_by_colliders(ctx, wide_atomics):
    system, meter = run(thrown(ctx, trail=1, size=0.3, colors=["#ff0000"]), 1.2), Meter(ctx, mode="opaque")
    system.colliders = [particles.BoxCollider(size=(0.8, 0.1, 3), position=(0, -1, 0), color="#0000ff")]
    meter.draw(system)
    red = (meter.read()[..., 0] > meter.read()[..., 2]).any(axis=0)
    assert red[21:37].all() and red[59:82].all() and not red[39:57].any()
