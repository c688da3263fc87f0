"""Every renderer's linear colour, alpha and depth, against geometry and light that can be worked out by hand."""

import numpy as np
import pytest

from clarion import particles, render

SIZE = (96, 64)
EYE, CENTER, RADIUS = np.array([0, -10, 0]), np.array([0.02, 0, 0.01]), 0.2
BLACK = (0, 0, 0)
LOOKS = {
    "additive": {"mode": "additive", "glow": 0},
    "opaque": {"mode": "opaque"},
    "darts": {"mode": "darts"},
    "points": {"mode": "points", "glow": 0},
    "added sprites": {"mode": "sprites", "glow": 0},
    "alpha points": {"mode": "points", "blend": "alpha"},
    "alpha sprites": {"mode": "sprites", "blend": "alpha"},
    "spheres": {"mode": "spheres"},
    "surface": {"mode": "surface"},
}
ADDED, FLAT = ["additive", "points", "added sprites"], ["alpha points", "alpha sprites"]


def camera():
    """The ball is 18 pixels in radius."""
    return render.Camera(position=EYE, target=(0, 0, 0), fov=4)


@pytest.fixture
def make(ctx, request):
    def make(name, linear=True, **settings):
        look = render.Look(**LOOKS[name] | settings)
        if look.mode in ("points", "sprites", "spheres"):
            renderer = render.SpriteRenderer(ctx, SIZE, look, camera())
            request.addfinalizer(renderer.release)
        else:
            renderer = (render.SurfaceRenderer if name == "surface" else render.Splatter)(ctx, SIZE, look, camera())
        if linear:
            renderer.keep_layers()
        return renderer

    return make


@pytest.fixture
def tracer(ctx):
    tracer = render.RayTracer(ctx, SIZE, camera=camera(), background=BLACK)
    tracer.keep_layers()
    return tracer


def exposed(renderer, things, **options):
    """Light, alpha and depth."""
    renderer.draw(things, **options)
    color = renderer._film.color.read().astype("f8")
    return color[..., :3], color[..., 3], renderer._film.depth.read()


def ball(view, center=CENTER, radius=RADIUS):
    """For each pixel, by how many radii its ray misses the centre, and the depth at which it meets the ball."""
    rows, columns = np.indices(SIZE[::-1]) + 0.5
    rays = np.stack([columns, rows, np.ones_like(rows)], -1) @ np.linalg.inv(view.matrix[:, :3]).T
    squares = (rays**2).sum(-1)
    closest = rays @ (center - EYE) / squares
    miss = np.linalg.norm(EYE + rays * closest[..., None] - center, axis=-1)
    return miss / radius, closest - np.sqrt(np.maximum(radius**2 - miss**2, 0) / squares)


def assert_is_the_ball(renderer, light, alpha, depth, tolerance):
    miss, expected = ball(renderer.view)
    inside, outside = miss < 0.9, miss > 1.1
    assert inside.sum() > 500 and np.ptp(expected[inside]) > RADIUS / 2
    np.testing.assert_allclose(depth[inside], expected[inside], atol=tolerance)
    np.testing.assert_allclose(alpha[inside], 1, atol=1e-6)
    assert light[inside].min() > 0
    assert not alpha[outside].any() and not light[outside].any() and np.isposinf(depth[outside]).all()
    assert alpha.sum() == pytest.approx(np.pi * (RADIUS * renderer.view.focal / 10) ** 2, rel=0.015)


def hidden(cloud, *colliders):
    system = cloud([(0, -20, 0)])
    system.colliders += colliders
    return system


@pytest.mark.parametrize("name", ["opaque", "spheres"])
def test_a_ball_has_its_depth_and_silhouette(make, cloud, wide_atomics, name):
    renderer = make(name, background="#808080")
    # Its outline is taken to be a circle on the screen, which is out by about radius² / distance.
    assert_is_the_ball(renderer, *exposed(renderer, cloud([CENTER], size=2 * RADIUS)), tolerance=0.006)


@pytest.mark.parametrize("name", LOOKS)
def test_a_collider_has_its_depth_and_silhouette(make, cloud, name):
    renderer = make(name, background="#404040")
    system = hidden(cloud, particles.SphereCollider(position=CENTER, radius=RADIUS, color="#e0e0e0"))
    light, alpha, depth = exposed(renderer, system)
    assert_is_the_ball(renderer, light, alpha, depth, tolerance=1e-4)
    assert ((alpha > 0) & (alpha < 1)).sum() > 20  # an antialiased edge
    shown = (alpha == 1) & (light.max(axis=-1) < 0.67)
    np.testing.assert_allclose(renderer.read()[shown, :3], 255 * np.sqrt(light[shown]), atol=1)


@pytest.mark.parametrize("samples", [1, 32])
def test_a_traced_ball_has_its_depth_and_silhouette(tracer, samples):
    light, alpha, depth = exposed(tracer, render.Sphere(position=CENTER, radius=RADIUS), samples=samples)
    assert_is_the_ball(tracer, light, alpha, depth, tolerance=1e-4)
    assert np.array_equal(np.isfinite(depth), alpha > 0)
    if samples > 1:  # The edge is a straight line at this scale, so coverage falls evenly across one pixel.
        beyond = (ball(tracer.view)[0] - 1) * RADIUS * tracer.view.focal / 10
        np.testing.assert_allclose(alpha, np.clip(0.5 - beyond, 0, 1), atol=0.15)


def test_a_traced_floor_fades_out_in_alpha(tracer):
    floor = render.Floor(rotation=(90, 0, 0), fade=0.3)  # it faces the camera
    _, alpha, depth = exposed(tracer, floor)
    np.testing.assert_allclose(alpha, np.exp(-(ball(tracer.view, np.zeros(3), 0.3)[0] ** 2)), atol=3e-3)
    np.testing.assert_allclose(depth, 10, atol=1e-4)


@pytest.mark.parametrize("name", ADDED + FLAT)
def test_discs_have_the_nearest_centres_depth(make, cloud, name):
    renderer, near = make(name), np.array([0.1, -1, 0])
    for centers in [near, CENTER], [CENTER]:  # the second frame must forget the first
        light, _, depth = exposed(renderer, cloud(centers, size=2 * RADIUS))
        misses = [ball(renderer.view, center)[0] for center in centers]
        expected = np.select([miss < 1 for miss in misses], [10 + center[1] for center in centers], np.inf)
        clear = np.min([abs(miss - 1) for miss in misses], axis=0) > 0.1
        np.testing.assert_allclose(depth[clear], expected[clear], rtol=1e-5)
        assert np.array_equal(light[clear, 0] > 0, np.isfinite(expected[clear]))


def test_one_pixel_particles_have_their_depth(make, cloud, wide_atomics):
    points = np.random.default_rng(0).uniform(-0.3, 0.3, (3000, 3)).astype("f4")
    renderer = make("additive", point_size=1)
    _, _, depth = exposed(renderer, cloud(points))
    x, y, z = renderer.view.project(points).T
    expected = np.full(SIZE[::-1], np.inf)
    np.minimum.at(expected, (y.astype(int), x.astype(int)), z)
    assert (~np.isclose(depth, expected, rtol=1e-5)).sum() <= 2  # float32 may move a point over a pixel's edge


def test_a_soft_sprite_is_premultiplied_by_its_profile(make, cloud):
    renderer, color = make("alpha sprites"), np.array([0.9, 0.5, 0.2])
    light, alpha, _ = exposed(renderer, cloud([CENTER], (*color, 0.6), size=2 * RADIUS))
    expected = 0.6 * np.maximum(1 - ball(renderer.view)[0] ** 2, 0) ** 2
    np.testing.assert_allclose(alpha, expected, atol=3e-3)
    np.testing.assert_allclose(light, expected[..., None] * color**2, atol=3e-3)


@pytest.mark.parametrize("name", ADDED)
def test_added_light_hides_nothing(make, cloud, name):
    light, alpha, _ = exposed(make(name, glow=1), cloud([CENTER], (1, 0.6, 0.3), size=2 * RADIUS))
    assert light.max() > 1 and not alpha.any()


def test_a_dart_seen_from_above_lies_at_its_own_depth(make, cloud):
    renderer = make("darts")
    renderer.camera.position = (0, 0, 10)
    _, alpha, depth = exposed(renderer, cloud([(0, 0, 0)], size=0.5, velocity=[(1, 0, 0)]))
    assert set(np.unique(alpha)) == {0, 1} and np.array_equal(np.isfinite(depth), alpha == 1)
    # The spine, from the tail to the nose, is level. No wing's tip is further from it than 0.65 * 0.75 * 0.25 m.
    assert alpha[31:33, 40:58].all() and not alpha[:, 72:].any()
    np.testing.assert_allclose(depth[31:33, 40:58], 10, atol=0.01)
    np.testing.assert_allclose(depth[alpha == 1], 10, atol=0.125)


def test_a_liquid_ball_has_its_depth_and_silhouette(make, cloud):
    spacing = 0.02
    lattice = np.mgrid[-10:11, -10:11, -10:11].reshape(3, -1).T * spacing
    renderer = make("surface", background="#808080")
    # Each particle is drawn as a ball of about one spacing's radius.
    system = cloud(CENTER + lattice[np.linalg.norm(lattice, axis=1) < RADIUS - spacing / 2], size=spacing)
    light, alpha, depth = exposed(renderer, system)
    miss, expected = ball(renderer.view)
    np.testing.assert_allclose(depth[miss < 0.8], expected[miss < 0.8], atol=spacing)
    assert (alpha[miss < 0.85] == 1).all()
    assert not alpha[miss > 1.1].any() and not light[miss > 1.1].any() and np.isposinf(depth[miss > 1.1]).all()


def test_a_tank_is_opaque_and_the_ground_round_it_is_faint(ctx, make):
    renderer = make("surface")
    renderer.camera.position = (0, 0, 10)
    fluid = particles.Fluid(spacing=0.05, bounds=((-0.2, -0.2, 0), (0.2, 0.2, 0.2)))
    _, alpha, depth = exposed(renderer, particles.System(ctx, 1, model=fluid))
    assert (alpha[16:48, 32:64] == 1).all() and alpha[:, :20].min() > 0 and alpha[:, :20].max() < 0.5
    np.testing.assert_allclose(depth[16:48, 32:64], 10, rtol=1e-5)
    np.testing.assert_allclose(depth[:, :20], 10, rtol=1e-4)


@pytest.mark.parametrize("name", LOOKS)
def test_twice_the_light_gives_twice_the_value_even_past_white(make, cloud, name):
    system = cloud([CENTER], (0.9, 0.7, 0.5), size=2 * RADIUS)
    # With alpha blending and for spheres, `exposure` multiplies the encoded colour, whose square is the light.
    low, high = (3, 3 * 2**0.5) if name in (*FLAT, "spheres") else (9, 18)
    once, twice = (exposed(make(name, exposure=exposure), system)[0] for exposure in (low, high))
    assert once.max() > 1
    np.testing.assert_allclose(twice, 2 * once, rtol=2e-3)


@pytest.mark.parametrize("name", ADDED)
def test_two_particles_add_twice_the_light_of_one(make, cloud, name):
    light, _, _ = exposed(make(name), cloud([(-0.25, 0, 0), (0.25, 0, 0), (0.25, 0, 0)], (1, 0.5, 0.25), size=0.3))
    one, two = light[:, :48].sum(axis=(0, 1)), light[:, 48:].sum(axis=(0, 1))
    np.testing.assert_allclose(two, 2 * one, rtol=5e-3)
    np.testing.assert_allclose(one / one[0], [1, 0.25, 0.0625], rtol=1e-2)


def test_traced_light_follows_lamberts_law(tracer):
    wall = render.Floor(rotation=(90, 0, 0), color=(0.5, 0.5, 0.5))
    for sun in 5, 10:
        tracer.light = render.Light(azimuth=0, elevation=60, sun=sun, sun_color=(1, 1, 1), sky=BLACK, horizon=BLACK)
        np.testing.assert_allclose(exposed(tracer, wall)[0], sun * 0.5**2.2 * np.cos(np.radians(60)), rtol=1e-3)


@pytest.mark.parametrize("name", LOOKS)
def test_a_particle_lies_over_a_collider(make, cloud, name):
    system = cloud([(0, -1, 0)], size=0.2)
    system.colliders.append(particles.BoxCollider(size=(5, 1, 5), position=(0, 1.5, 0)))
    _, alpha, depth = exposed(make(name), system)
    np.testing.assert_allclose(alpha, 1, atol=1e-6)
    assert 8.75 < depth[32, 48] < 9.05
    np.testing.assert_allclose(depth[:, :20], 11, rtol=1e-5)


@pytest.mark.parametrize("name", LOOKS)
def test_a_linear_film_changes_no_picture_and_an_ordinary_one_stores_nothing_else(make, cloud, name):
    system = cloud(np.random.default_rng(0).uniform(-0.3, 0.3, (50, 3)), (1, 0.6, 0.3, 0.7), size=0.1)
    ordinary, linear = make(name, linear=False, glow=1), make(name, glow=1)
    for colliders in [], [particles.SphereCollider(radius=0.2)]:
        system.colliders += colliders
        ordinary.draw(system)
        linear.draw(system)
        assert ordinary.read()[..., :3].std() > 10
        np.testing.assert_allclose(linear.read().astype(int), ordinary.read(), atol=1)
    assert ordinary._film.color is None and ordinary._film.depth is None


@pytest.mark.long
@pytest.mark.parametrize("samples", [1, 4, 16])
def test_a_linear_film_changes_no_traced_picture(ctx, tracer, samples):
    solids = [render.Sphere(radius=RADIUS, material="metal"), render.Floor(rotation=(90, 0, 0), fade=0.3)]
    ordinary = render.RayTracer(ctx, SIZE, camera=camera(), background=BLACK)
    for each in tracer, ordinary:
        each.draw(solids, samples=samples)
    np.testing.assert_allclose(tracer.read().astype(int), ordinary.read(), atol=1)


@pytest.mark.parametrize("name", LOOKS)
def test_a_system_with_no_room_leaves_the_film_empty(ctx, make, name):
    renderer = make(name, background="#204060")
    light, alpha, depth = exposed(renderer, particles.System(ctx, 0))
    assert not light.any() and not alpha.any() and np.isposinf(depth).all()
    assert (renderer.read() == (0x20, 0x40, 0x60, 255)).all()
