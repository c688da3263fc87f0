"""Motion blur, depth of field and antialiasing, against the formulas of a shutter and a thin lens.

Blurring adds to a picture's variance: L^2 / 12 along a smear of length L, and c^2 / 4 for a circle of radius c.
"""

import math

import numpy as np
import pytest

from clarion import geometry, particles, render
from clarion.render._splat import staging
from clarion.render.renderers import restore_shot, shot_state

SIZE, DEPTH, FOV, FRAME = (96, 64), 10.0, 4.0, 1 / 24
FOCAL = SIZE[1] / 2 / math.tan(math.radians(FOV / 2))
PIXEL = DEPTH / FOCAL  # metres, in the plane y = 0
CENTRES = np.stack(np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1])), axis=-1) + 0.5
FAST = 60 * PIXEL / FRAME  # 60 pixels a frame, so a 180 degree shutter smears it over 30
LONG = pytest.mark.long
# The settings of the look, and of the appearance.
KINDS = {
    "additive": ({}, {}),
    "opaque": ({"mode": "opaque"}, {}),
    "darts": ({"mode": "darts"}, {}),
    "points": ({"mode": "points"}, {}),
    "alpha sprites": ({"mode": "sprites", "blend": "alpha"}, {}),
    "spheres": ({"mode": "spheres"}, {}),
    "surface": ({"mode": "surface", "tank": False, "opacity": 1}, {}),
    "mesh": ({}, {"mesh": geometry.Mesh.primitive("sphere", 8)}),
}


def aperture(confusion, focus):
    """The f-number that blurs a point at DEPTH to this radius in pixels, from the thin lens's similar triangles."""
    diameter = 2 * confusion * (focus / FOCAL) * DEPTH / abs(DEPTH - focus)
    return 0.036 * FOCAL / SIZE[0] / diameter


@pytest.fixture
def make(ctx, request):
    def make(**settings):
        look = render.Look(**{"glow": 0, "auto_exposure": False, "background": (0, 0, 0, 0)} | settings)
        camera = render.Camera(position=(0, -DEPTH, 0), target=(0, 0, 0), fov=FOV)
        if look.mode in ("points", "sprites", "spheres"):
            renderer = render.SpriteRenderer(ctx, SIZE, look, camera)
            request.addfinalizer(renderer.release)
        else:
            renderer = (render.SurfaceRenderer if look.mode == "surface" else render.Splatter)(ctx, SIZE, look, camera)
        renderer.keep_layers()
        return renderer

    return make


def flying(ctx, velocity=(FAST, 0, 0), at=(0, 0, 0), colliders=(), **appearance):
    """One white particle, 10 pixels across, that is `at` a place once it has flown for two frames."""
    look = particles.Appearance(**{"colors": ["#ffffff"], "size": 10 * PIXEL} | appearance)
    system = particles.System(ctx, 1, appearance=look, colliders=colliders)
    system.add([np.subtract(at, np.multiply(velocity, 2 * FRAME))], [velocity])
    return system


def start(renderer, system):
    """Two frames, from which the renderer learns their length. Advancing apart from drawing compiles less."""
    for _ in range(2):
        system.advance(FRAME)
        renderer.draw(system)


def image(renderer):
    """Alpha, or the light if that is added."""
    color = renderer.read_layers().color.astype("f8")
    return color[..., 3] if color[..., 3].any() else color[..., 0]


def moments(weights):
    """Their sum, and their centre and variance along each axis."""
    total = weights.sum()
    centre = np.tensordot(weights, CENTRES) / total
    return total, centre, np.tensordot(weights, (CENTRES - centre) ** 2) / total


def measured(renderer, system, **camera):
    for name, value in ({"shutter": 0, "aperture": 0} | camera).items():
        setattr(renderer.camera, name, value)
    renderer.draw(system)
    return moments(image(renderer))


@pytest.mark.parametrize(
    "kind", [kind if kind in ("additive", "opaque") else pytest.param(kind, marks=LONG) for kind in KINDS]
)
def test_blur_follows_the_shutter_and_the_thin_lens(ctx, make, kind):
    look, appearance = KINDS[kind]
    renderer, system = make(antialias=True, samples=24, **look), flying(ctx, **appearance)
    renderer.camera.shutter = 1e-6  # so that one kernel serves throughout
    start(renderer, system)
    light, centre, variance = moments(image(renderer))
    depth, tolerance = renderer.read_layers().depth, 0.1 if kind in ("darts", "surface") else 0.02

    for shutter, length in (180, 30), (90, 15):
        total, middle, spread = measured(renderer, system, shutter=shutter)
        assert total == pytest.approx(light, rel=tolerance) and middle == pytest.approx(centre, abs=10 * tolerance)
        assert math.sqrt(12 * (spread - variance)[0]) == pytest.approx(length, rel=tolerance)
        assert spread[1] == pytest.approx(variance[1], abs=0.3)
    for focus, confusion in (5, 12), (40, 6):
        total, middle, spread = measured(
            renderer, system, shutter=1e-6, aperture=aperture(confusion, focus), focus=focus
        )
        assert total == pytest.approx(light, rel=tolerance) and middle == pytest.approx(centre, abs=10 * tolerance)
        assert 2 * np.sqrt(spread - variance) == pytest.approx([confusion] * 2, rel=0.05 + tolerance / 2)
    if kind != "additive":
        np.testing.assert_array_equal(renderer.read_layers().depth, depth)
    _, _, spread = measured(renderer, system, shutter=1e-6, aperture=aperture(12, 5), focus=0)
    assert spread == pytest.approx(variance, abs=0.3), "the target is in focus"


def test_antialiased_edges_have_the_coverage_of_a_disc_in_linear_light(ctx, make):
    renderer, system = make(mode="opaque", antialias=True, samples=64), flying(ctx, (0, 0, 0), size=31 * PIXEL)
    renderer.camera.shutter = 1
    renderer.draw(system)
    within = (np.stack(np.meshgrid(*[np.arange(16)] * 2), axis=-1).reshape(-1, 2) - 7.5) / 16
    coverage = (np.linalg.norm(CENTRES[..., None, :] + within - (48, 32), axis=-1) < 15.5).mean(axis=-1)
    assert np.abs(image(renderer) - coverage).max() < 0.08
    assert np.abs(renderer.read()[..., 3] / 255 - coverage).max() < 0.08

    light = renderer.read_layers().color[..., :3]
    renderer.look.background = (0, 0, 1)
    renderer.draw(system)
    light[..., 2] += 1 - coverage
    assert np.abs((renderer.read()[..., :3] / 255) ** 2 - light.clip(max=1)).max() < 0.08


def test_a_lone_spark_is_a_smooth_line_and_a_level_disc(ctx, make):
    renderer, system = make(point_size=1), flying(ctx, size=0)
    renderer.camera.shutter = 180
    start(renderer, system)
    np.testing.assert_allclose(image(renderer).sum(axis=0)[35:61], 1 / 30, rtol=0.1)
    measured(renderer, system, aperture=aperture(12, 5), focus=5)
    away = np.linalg.norm(CENTRES - (48, 32), axis=-1)
    np.testing.assert_allclose(image(renderer)[away < 11], 1 / (math.pi * 12**2), rtol=0.05)
    assert not image(renderer)[away > 13].any()

    renderer.look.antialias = True
    for offset in 0.1, 0.35, 0.8:
        _, centre, _ = measured(renderer, flying(ctx, (0, 0, 0), (offset * PIXEL, 0, 0), size=0))
        assert centre == pytest.approx((48 + offset, 32), abs=0.01)


def test_a_newborn_particle_is_not_smeared_to_before_its_birth(ctx, make):
    for mode in "additive", "opaque":
        renderer, system = make(mode=mode), flying(ctx, at=(2 * FRAME * FAST, 0, 0))
        renderer.camera.shutter = 360
        renderer.draw(system)
        columns = np.flatnonzero(image(renderer).any(axis=0))
        assert columns[0] >= 48 - 5 and columns[-1] >= 48 + FAST / 120 / PIXEL


@LONG
def test_a_crowd_is_blurred_by_a_few_points_each(make, monkeypatch):
    monkeypatch.setattr(staging, "kind_for", lambda *_: staging.StagingBuffer)  # as on a GPU, for a far larger crowd
    count, renderer = 50_000, make(samples=2, point_size=1)
    renderer.camera.shutter, renderer.camera.aperture, renderer.camera.focus = 180, aperture(8, 5), 5
    renderer.draw_buffers(np.zeros((count, 3)), velocities=np.tile([FAST, 0, 0], (count, 1)), advance=FRAME)
    total, centre, variance = moments(image(renderer))
    assert total == pytest.approx(count, rel=1e-3) and centre == pytest.approx((48, 32), abs=0.1)
    assert variance == pytest.approx((30**2 / 12 + 8**2 / 4, 8**2 / 4), rel=0.02)


def test_the_cameras_own_motion_blurs_but_a_cut_does_not(ctx, make):
    system = flying(ctx, (0, 0, 0))

    def frame(renderer, pixels):
        renderer.camera.position, renderer.camera.target = (0, -DEPTH, pixels * PIXEL), (0, 0, pixels * PIXEL)
        renderer.camera.shutter = 180
        renderer.draw(system)
        return moments(image(renderer))[2]

    renderer, resumed = make(), make()
    still = frame(renderer, 20)
    restore_shot(resumed, [system], shot_state(renderer))
    system.advance(FRAME)
    assert frame(renderer, 0) - still == pytest.approx((0, 10**2 / 12), abs=0.5)
    frame(resumed, 0)
    np.testing.assert_array_equal(resumed.read(), renderer.read())

    system.advance(FRAME)
    renderer.camera.position = (DEPTH, 0, 0)
    renderer.draw(system)
    assert moments(image(renderer))[2] == pytest.approx(still, abs=0.1)


@LONG
@pytest.mark.parametrize("mode", ["additive", "opaque"])
def test_streaks_and_ribbons_are_blurred(ctx, make, mode):
    renderer = make(mode=mode, antialias=True, samples=24)
    renderer.camera.shutter = 1e-6
    for stroke in "streak", "trail":
        system = flying(ctx, (FAST / 3, 0, 0), **{stroke: FRAME})
        start(renderer, system)
        light, _, variance = measured(renderer, system, shutter=1e-6)
        total, _, spread = measured(renderer, system, shutter=1e-6, aperture=aperture(8, 5), focus=5)
        assert total == pytest.approx(light, rel=0.03) and spread - variance == pytest.approx([8**2 / 4] * 2, rel=0.15)
        if stroke == "streak":
            total, _, spread = measured(renderer, system, shutter=360)
            assert total == pytest.approx(light, rel=0.03) and (spread - variance)[0] > 0.9 * 20**2 / 12


@LONG
@pytest.mark.parametrize("mode", ["additive", "opaque", "points"])
def test_a_moving_holdout_hides_particles_for_its_share_of_the_time(ctx, make, mode):
    bar = particles.BoxCollider(position=(-120 * PIXEL, -0.3, 0), size=(10 * PIXEL, 0.01, 1), holdout=True)
    system, renderer = flying(ctx, (0, 0, 0), colliders=[bar], size=4 * PIXEL), make(mode=mode, samples=16)
    renderer.camera.shutter = 240  # over 40 pixels, so the bar hides each for a quarter of the time
    totals = []
    for place in -60, 0:
        bar.position = (place * PIXEL, -0.3, 0)
        system.advance(FRAME)
        renderer.draw(system)
        totals.append(image(renderer).sum())
    assert totals[1] / totals[0] == pytest.approx(0.75, abs=0.03)


@LONG
def test_defocus_does_not_sink_particles_into_the_floor(ctx, make):
    renderer = make(point_size=1)
    renderer.camera.position = (0, -DEPTH, 3)
    floor = particles.PlaneCollider(holdout=True)
    total, _, _ = measured(
        renderer, flying(ctx, (0, 0, 0), colliders=[floor], size=0), aperture=aperture(8, 5), focus=5
    )
    assert total == pytest.approx(1, rel=0.02)


@LONG
@pytest.mark.parametrize("mode", ["additive", "opaque"])
def test_blur_repeats_and_leaves_the_simulation_alone(ctx, mode):
    def run(**blur):
        emitter = particles.BallEmitter(pool=500, position=(-6, -2, 28), lifetime=40)
        system = particles.System(ctx, 500, model=particles.Lorenz(), emitters=[emitter])
        camera = render.Camera(position=(0, -90, 25), target=(0, 0, 25), orbit=90, **blur)
        splatter = render.Splatter(ctx, SIZE, render.Look(mode=mode, samples=4), camera)
        for _ in range(10):
            splatter.draw(system, 0.01)
        return system.read().position, splatter.read()

    (sharp, plain), (first, picture), (_, again) = run(), run(shutter=180, aperture=0.1), run(shutter=180, aperture=0.1)
    np.testing.assert_array_equal(first, sharp)
    np.testing.assert_array_equal(again, picture)
    assert (picture != plain).any()
