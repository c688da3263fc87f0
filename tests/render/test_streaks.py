"""Most of these draw a user's buffers, which compiles quickly. One checks that a system gives the same light."""

import numpy as np
import pytest

import clarion
from clarion import particles
from clarion.render._splat import footprints

from .strokes import CENTRES, PIXEL, Meter, distances

DISC = np.pi / 3  # the light of the soft disc of radius 1


def streak(meter, head, tail, radius=0.0):
    head, tail = np.array([head], "f4"), np.array([tail], "f4")
    meter.draw_buffers(head, sizes=np.array([2 * radius * PIXEL]), velocities=head - tail, streak=1)
    return meter.light


@pytest.fixture(params=["lines", "points"])
def crowding(request, monkeypatch):
    """Runs a test as with few particles, and again as with so many that a streak is at most 16 points."""
    if request.param == "points":
        for name, value in ("_CROWDED", 0), ("_MOST_SAMPLES", 16), ("_MOST_STROKE_PIXELS", 10):
            monkeypatch.setattr(footprints, name, value)


@pytest.mark.parametrize("radius", [0.2, 0.8, 1.3, 6])
def test_a_streak_brings_its_particles_light_at_any_length_and_angle(ctx, crowding, radius):
    meter, rng = Meter(ctx), np.random.default_rng(0)
    tolerance = 0.08 if radius == 1.3 else 0.01  # a small disc meets few pixels' centres
    for pixels in 0, 0.01, 0.7, 3, 11, 40:
        for angle in np.linspace(0, 2 * np.pi, 9) + 0.1 * (pixels < 20):
            half = np.array([np.cos(angle), 0, np.sin(angle)]) * pixels * PIXEL / 2
            middle = rng.uniform(-0.1, 0.1, 3) * (1, 0, 1)
            light = streak(meter, middle + half, middle - half, radius)
            assert light.sum() == pytest.approx(DISC * max(radius**2, 0.25), rel=tolerance), (pixels, angle)
            line = meter.view.project(np.linspace(middle + half, middle - half, 50))
            assert distances(line)[light > 0].max() < 1.25 * radius + 1.5


def test_a_wide_streak_is_its_disc_blurred_along_the_velocity(ctx):
    """Its light is moved toward the head, so the reference is for it and its mirror image together."""
    meter, ends = Meter(ctx), np.array([(0.8, 0, 0.5), (-0.9, 0, -0.3)])
    forward, backward = streak(meter, *ends, radius=5), streak(meter, *ends[::-1], radius=5)
    line = meter.view.project(np.linspace(*ends, 801)[1::2])[:, :2]
    blurred = (np.maximum(1 - ((CENTRES[..., None, :] - line) ** 2).sum(axis=-1) / 25, 0) ** 2).mean(axis=-1)
    np.testing.assert_allclose((forward + backward) / 2, blurred, atol=0.01 * blurred.max())
    assert forward[:, 47:].sum() > 1.5 * forward[:, :47].sum()


@pytest.mark.parametrize("angle", [0, 0.2, 0.7, 1.3, 2.9])
def test_a_thin_streak_is_smooth(ctx, angle):
    meter, end = Meter(ctx), np.array([np.cos(angle), 0, np.sin(angle)])
    light, (a, b) = streak(meter, end, -end, radius=0.5), meter.view.project([end, -end])[:, :2]
    if abs(a - b).argmax():
        light, a, b = light.T, a[::-1], b[::-1]
    columns = np.arange(int(min(a[0], b[0])) + 1, int(max(a[0], b[0])))
    sums = light[:, columns].sum(axis=0)
    middles = (np.arange(len(light)) + 0.5) @ light[:, columns] / sums
    np.testing.assert_allclose(middles, a[1] + (columns + 0.5 - a[0]) * (b - a)[1] / (b - a)[0], atol=0.1)
    assert np.abs(np.diff(sums, 2)).max() < 0.08 * sums.mean()


@pytest.mark.parametrize("radius", [0.5, 3])
def test_what_is_in_the_picture_does_not_depend_on_where_the_edges_cut(ctx, radius):
    meter = Meter(ctx)
    for direction in np.array([(1, 0, 0.2), (-1, 0, 0.3), (0.1, 0, 1), (0.3, 0, -1)]):
        cut = streak(meter, direction * 15, direction * -15, radius) + streak(
            meter, direction * -15, direction * 15, radius
        )
        whole = streak(meter, direction, -direction, radius) + streak(meter, -direction, direction, radius)
        middle = np.s_[22:42, 38:58]
        assert cut[middle].sum() == pytest.approx(whole[middle].sum() / 15, rel=0.05)
        assert max(cut[0].sum() + cut[-1].sum(), cut[:, 0].sum() + cut[:, -1].sum()) > 0


@pytest.mark.parametrize("mode", ["additive", pytest.param("opaque", marks=pytest.mark.long)])
def test_a_streak_that_passes_the_camera_is_drawn_only_in_front_of_it(ctx, mode):
    meter, ahead, behind = Meter(ctx, mode=mode, glow=0, point_size=1), (0.5, 0, 0.2), (0.5, -9, 0.2)
    for ends in (ahead, behind), (behind, ahead):
        streak(meter, *ends)
        line = meter.view.project(np.linspace(ahead, (0.5, -4.5, 0.2), 2000))
        assert distances(line)[meter.covered()].max() < 1.6
        assert meter.covered()[:, 59:].any(axis=0).all()
    for ends in (behind, (0, -6, 0)), ((0, -5, 0),) * 2, ((np.nan, 0, 0), ahead), ((np.inf, 0, 0), ahead):
        with np.errstate(invalid="ignore"):
            streak(meter, *ends)
        assert not meter.covered().any()
    for tail in (0, -10, 0), (3e30, 0, 0), (0, 3e30, 0):  # through the eye, and without end
        streak(meter, (0, 0, 0), tail, radius=2)
        assert mode == "additive" or meter.covered()[32, 48]


@pytest.mark.long
def test_opaque_streaks_are_unbroken_and_cross_in_depth(ctx, wide_atomics):
    meter = Meter(ctx, mode="opaque")
    heads, tails = np.array([(1, -1, 0), (1, 1, 0.01)]), np.array([(-1, 1, 0), (-1, -1, 0.01)])
    for size in 0.01, 0.3:
        meter.draw_buffers(heads, np.eye(3)[:2], sizes=np.full(2, size), velocities=heads - tails, streak=1)
        red, green = meter.read()[31:33, :, :2].max(axis=0).T
        assert (red[52:72] > green[52:72]).all() or size < 0.1
        assert (green[24:44] > red[24:44]).all() and meter.covered()[:, 24:72].any(axis=0).all()
    assert meter.covered()[:, 48].sum() == pytest.approx(0.3 / PIXEL, abs=1.5)


def test_a_systems_streak_is_no_longer_than_its_life_and_is_hidden_by_colliders(ctx):
    appearance = particles.Appearance(streak=0.5)
    system, meter, twin = particles.System(ctx, 2, appearance=appearance), Meter(ctx), Meter(ctx)
    system.advance(1)
    velocity = np.array([(4, 0, 0), (4, 0, 0.5)], "f4")
    system.add([(-2, 0, 0), (-2, 0, 0)], velocity)
    for appearance.size, seconds, length in (0, 0.25, 0.25), (0.3, 0.5, 0.5):
        system.advance(seconds)
        meter.draw(system)
        twin.draw_buffers(system.read().position, sizes=np.full(2, appearance.size), velocities=velocity, streak=length)
        np.testing.assert_allclose(meter.light, twin.light, atol=1e-3 * twin.light.max())

    for appearance.size in 0.3, 0:
        system.colliders = [particles.BoxCollider(size=(0.8, 0.1, 3), position=(0, -1, 0))]
        meter.draw(system)
        assert not meter.light[:, 39:57].any() and meter.light[:, 30:37].any() and meter.light[:, 59:66].any()


def test_darts_refuse_a_streak_or_a_trail_before_anything_moves(ctx):
    for setting in "streak", "trail":
        system = particles.System(ctx, 1, appearance=particles.Appearance(**{setting: 0.1}))
        with pytest.raises(clarion.ArgumentError, match=setting):
            Meter(ctx, mode="darts").draw(system, 0.1)
        assert system.time == 0


@pytest.mark.parametrize("capacity", [200_000, 20_000_000])
def test_a_few_rockets_outshine_the_haze_of_many_sparks_at_any_capacity(capacity):
    crowds = [footprints.Crowd(64, 64, True, False), footprints.Crowd(capacity, capacity, True, False)]
    rocket, spark = footprints.footprints(crowds, 0, (1920, 1080))
    haze = capacity * spark.gain * max(spark.radius, 1) ** 2 / (1920 * 1080)
    along_30_pixels = rocket.gain * max(rocket.radius, 1) / 30
    assert along_30_pixels > 2 * haze and spark.radius < rocket.radius < 3
    assert spark.samples * capacity <= 2**30 and bool(spark.samples) == (capacity > 10**6)
