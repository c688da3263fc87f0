"""Transparent pictures, fixed exposure and the velocity layer, against compositing and projection in float64."""

import numpy as np
import OpenEXR
import pytest
from PIL import Image

from clarion import particles, render
from clarion.errors import ArgumentError, ClarionWarning, FileError
from clarion.geometry import Mesh
from clarion.render.renderers import renderer_for

SIZE, CLEAR, BLACK, WHITE = (96, 64), "#00000000", "#000000", (1, 1, 1)
LOOKS = {
    "additive": {"mode": "additive"},
    "opaque": {"mode": "opaque"},
    "darts": {"mode": "darts"},
    "points": {"mode": "points"},
    "added sprites": {"mode": "sprites"},
    "alpha sprites": {"mode": "sprites", "blend": "alpha"},
    "spheres": {"mode": "spheres"},
    "surface": {"mode": "surface"},
}
ADDED = ["additive", "points", "added sprites"]
FRAME = 1 / 24


@pytest.fixture
def make(ctx, request):
    def make(name, size=SIZE, **settings):
        look, camera = (
            render.Look(**LOOKS[name] | settings),
            render.Camera(position=(0, -10, 0), target=(0, 0, 0), fov=4),
        )
        if look.mode in ("points", "sprites", "spheres"):
            renderer = render.SpriteRenderer(ctx, size, look, camera)
            request.addfinalizer(renderer.release)
            return renderer
        return (render.SurfaceRenderer if name == "surface" else render.Splatter)(ctx, size, look, camera)

    return make


def scattered(count, seed=0):
    return np.random.default_rng(seed).uniform(-0.25, 0.25, (count, 3))


def picture_of(renderer, system):
    renderer.draw(system)
    return renderer.read() / 255


def light_of(renderer, systems):
    renderer.keep_layers()
    renderer.draw(systems)
    return renderer.read_layers().color.astype("f8")


def over(picture, background):
    return picture[..., :3] * picture[..., 3:] + (1 - picture[..., 3:]) * background


@pytest.mark.parametrize("name", [name for name in LOOKS if name != "surface"])
def test_a_transparent_picture_over_a_colour_is_the_picture_with_that_background(make, cloud, name):
    system = cloud(scattered(30), (1, 0.6, 0.3, 0.7), size=0.1)
    system.colliders.append(particles.SphereCollider(radius=0.15, color="#80c0ff"))
    clear = picture_of(make(name, background=CLEAR, glow=0.2), system)
    assert clear[0, 0, 3] < 0.05 and clear[..., 3].max() == 1
    for color in [(0, 0, 0)] if name in ADDED else [(0, 0, 0), (0.9, 1, 0.6)]:
        opaque = picture_of(make(name, background=color, glow=0.2), system)
        assert (opaque[..., 3] == 1).all()
        wrong = np.abs(over(clear, color) - opaque[..., :3]).max(axis=-1)
        assert (wrong > 0.02).mean() < 0.01, wrong.max()


@pytest.mark.parametrize("name", ["additive", "opaque"])
def test_the_background_may_change_and_be_partly_transparent(make, cloud, name):
    renderer, system = make(name, glow=0), cloud([(0, 0, 0)], (1, 0.5, 0.2), size=0.3)
    for background in (0.2, 0.4, 0.6, 0.4), (1, 0, 0, 0.8), (0, 0, 1, 1), (0, 0, 0, 0):
        renderer.look.background = background
        np.testing.assert_allclose(picture_of(renderer, system)[0, 0], background, atol=1e-6)
        linear = np.array([*np.square(background[:3]), 1]) * background[3]
        np.testing.assert_allclose(renderer.read_layers().color[0, 0], linear, atol=1e-6)


def test_a_soft_edge_keeps_its_colour(make, cloud):
    picture = picture_of(make("alpha sprites", background=CLEAR), cloud([(0, 0, 0)], (1, 0.6, 0.2), size=0.4))
    edge = picture[(picture[..., 3] > 0) & (picture[..., 3] < 0.3)]
    assert len(edge) > 100 and np.abs(edge[:, :3] - (1, 0.6, 0.2)).max() < 0.01


@pytest.mark.long
def test_a_clear_liquid_lets_the_background_through_and_a_cloudy_one_does_not(make, cloud):
    lattice = np.mgrid[-8:9, -8:9, -8:9].reshape(3, -1).T * 0.02
    system = cloud(lattice[np.linalg.norm(lattice, axis=1) < 0.16], size=0.02)
    dark, bright = (light_of(make("surface", background=color), system)[..., :3] for color in (BLACK, WHITE))
    renderer = make("surface", background=CLEAR)
    alpha = light_of(renderer, system)[..., 3]
    assert 0.1 < alpha[32, 48] < 0.9 and alpha[0, 0] == 0
    np.testing.assert_allclose(1 - alpha, (bright - dark).min(axis=-1), atol=1e-3)
    np.testing.assert_allclose(renderer.read()[..., 3], 255 * alpha, atol=0.51)
    renderer.look.opacity = 1
    assert light_of(renderer, system)[32, 48, 3] > 0.999


def test_save_keeps_alpha_or_says_that_it_cannot(make, cloud, tmp_path):
    renderer = make("additive", background=CLEAR)
    picture = picture_of(renderer, cloud([(0, 0, 0)], (1, 0.5, 0.2), size=0.3))
    for name in "new/folder/a.png", "a.tiff", "a.tga":
        renderer.save(tmp_path / name)
        np.testing.assert_array_equal(Image.open(tmp_path / name), renderer.read())
    with pytest.warns(ClarionWarning, match=r"a\.bmp: this format has no alpha"):
        renderer.save(tmp_path / "a.bmp")
    np.testing.assert_allclose(Image.open(tmp_path / "a.bmp"), 255 * over(picture, 0), atol=1)


@pytest.mark.parametrize("name", ADDED)
def test_a_fixed_exposure_makes_light_absolute(make, cloud, name):
    renderer = make(name, background=CLEAR, auto_exposure=False, exposure=3, glow=0, point_size=1)
    for level in 1, 0.2:
        light = light_of(renderer, cloud([(0.002, 0, 0.002)], (level,) * 3))
        np.testing.assert_allclose(light.sum(axis=(0, 1)), [3 * level**2] * 3 + [0], rtol=0.01)


@pytest.mark.parametrize("name", ADDED)
def test_layers_drawn_apart_add_up_to_the_picture(make, cloud, name):
    hot_spot = cloud(scattered(500) / 20, (1, 0.5, 0.2), size=0.05)
    systems = [hot_spot, cloud(scattered(20_000, 1), (0.2, 0.2, 0.2)), cloud(scattered(40, 2), (0.3, 0.6, 1))]
    renderer = make(name, (300, 200), background=CLEAR, auto_exposure=False)
    apart = [light_of(renderer, system) for system in systems]
    assert apart[0].max() > 100 and all(each.sum() > 100 for each in apart)
    np.testing.assert_allclose(sum(apart), light_of(renderer, systems), rtol=2e-3, atol=3e-3)


@pytest.mark.parametrize("name", ["additive", "added sprites"])
def test_a_fixed_exposure_is_as_bright_at_any_resolution(make, cloud, name):
    system = cloud(scattered(3000))
    small, large = (
        light_of(make(name, size, background=CLEAR, auto_exposure=False, glow=0), system).mean()
        for size in (SIZE, (600, 400))
    )
    assert small == pytest.approx(large, rel=0.06)  # a soft disc brings pi / 3 of the light of its square radius


def unprojected(view, depth):
    rows, columns = np.indices(depth.shape) + 0.5
    seen = np.stack([columns, rows, np.ones_like(rows)], -1) * np.where(np.isfinite(depth), depth, 1)[..., None]
    return (seen - view.matrix[:, 3]) @ np.linalg.inv(view.matrix[:, :3]).T


def assert_velocities(renderer, system, velocities, seen_at_least=30):
    """Draws two frames with a moving camera. Every pixel must move as its point would on the nearest particle."""
    renderer.keep_layers()
    renderer.draw(system)
    before = renderer.view
    renderer.camera.position = (0.5, -9.9, 0.3)
    renderer.camera.target = (0.02, 0, 0)
    system.advance(FRAME)
    renderer.draw(system)
    layers = renderer.read_layers()
    points, shown = unprojected(renderer.view, layers.depth), np.isfinite(layers.depth)
    owner = np.linalg.norm(points[..., None, :] - system.read().position, axis=-1).argmin(axis=-1)
    expected = renderer.view.project(points) - before.project(points - np.array(velocities)[owner] * FRAME)
    assert np.bincount(owner[shown], minlength=len(velocities)).min() >= seen_at_least
    np.testing.assert_allclose(layers.velocity[shown], expected[shown, :2], rtol=1e-3, atol=2e-3)
    assert not layers.velocity[~shown].any()


# They overlap on the screen, and are well apart in depth.
CENTERS, VELOCITIES = [(-0.1, -0.8, 0), (0.1, 0.8, 0.05)], [(1, 0, 0.5), (-0.5, 2, -1)]


@pytest.mark.parametrize("name", LOOKS)
def test_velocity_is_the_particles_and_the_cameras(make, cloud, name):
    size = {"surface": 0.12, "darts": 0.4}.get(name, 0.25)
    assert_velocities(make(name), cloud(CENTERS, size=size, velocity=VELOCITIES), VELOCITIES)


@pytest.mark.long
@pytest.mark.parametrize("name", ["additive", "opaque"])
def test_each_of_many_single_pixels_has_its_own_velocity(make, cloud, wide_atomics, name):
    velocities = scattered(200, 1) * 3
    system = cloud(scattered(200) * (1, 20, 0.6), velocity=velocities)
    assert_velocities(make(name, point_size=1), system, velocities, seen_at_least=0)


@pytest.mark.long
def test_blurred_light_has_velocity_wherever_it_has_depth(make, cloud):
    renderer = make("additive", samples=4)
    renderer.camera.shutter, renderer.camera.aperture = 180, 2
    assert_velocities(renderer, cloud(CENTERS, size=0.1, velocity=VELOCITIES), VELOCITIES)


@pytest.mark.long
@pytest.mark.parametrize("kind", ["streak", "mesh"])
def test_streaks_and_meshes_have_their_velocity(make, cloud, kind):
    system = cloud(CENTERS, size=0.25 if kind == "mesh" else 0.06, velocity=VELOCITIES)
    if kind == "mesh":
        system.appearance.mesh = Mesh.primitive("cube")
    else:
        system.appearance.streak = 0.08
    assert_velocities(make("opaque" if kind == "mesh" else "additive"), system, VELOCITIES)


@pytest.mark.long
@pytest.mark.parametrize("ahead", [True, False])
def test_a_moving_collider_has_its_velocity(make, cloud, ahead):
    ball, renderer = particles.SphereCollider(radius=0.2), make("opaque")
    system = cloud([(0, -1, 0)], size=0.1)
    system.colliders.append(ball)
    if ahead:
        renderer.keep_layers()
    renderer.draw(system)
    ball.position = (0.05, 0, 0.02)
    system.advance(FRAME)
    renderer.draw(system)
    layers = renderer.read_layers()
    on_ball = np.isfinite(layers.depth) & (layers.depth > 9.5) & (layers.color[..., 3] == 1)
    expected = renderer.view.focal * np.array([0.05, -0.02]) / layers.depth[on_ball, None]
    np.testing.assert_allclose(layers.velocity[on_ball], expected, rtol=0.03)
    assert layers.depth[32, 48] < 9 and not layers.velocity[32, 48].any()


@pytest.mark.long
def test_a_users_buffers_have_layers_too(make):
    renderer = make("opaque", background=CLEAR, point_size=10)
    renderer.draw_buffers(np.zeros((1, 3)), velocities=np.array([[2.0, 0, 1]]), streak=0, advance=FRAME)
    layers = renderer.read_layers()
    assert layers.color[32, 48, 3] == 1 and renderer.read()[0, 0, 3] == 0
    expected = renderer.view.focal * FRAME * np.array([2, -1]) / layers.depth[32, 48]
    np.testing.assert_allclose(layers.velocity[32, 48], expected, rtol=2e-3)


@pytest.mark.parametrize("name", ["additive", "added sprites"])
def test_layers_asked_for_late_are_those_asked_for_ahead(make, cloud, name):
    results = []
    for ahead in True, False:
        renderer, system = make(name), cloud(scattered(300), size=0.03, velocity=scattered(300, 1) * 9)
        renderer.camera = render.Camera(orbit=30)
        if ahead:
            renderer.keep_layers()
        for _ in range(3):
            renderer.draw(system, FRAME)
        results.append((renderer.read_layers(), system.time))
    (first, first_time), (second, second_time) = results
    assert first_time == second_time and np.abs(first.velocity).max() > 1
    for layer in "color", "depth", "velocity":
        np.testing.assert_allclose(getattr(second, layer), getattr(first, layer), rtol=1e-3, atol=1e-3)


def test_the_renderer_of_another_mode_goes_on_keeping_layers(ctx, make):
    first = make("additive")
    first.keep_layers()
    assert renderer_for(ctx, SIZE, render.Look(mode="surface"), first.camera, None, first)._film.linear


def test_an_exr_file_has_the_layers_under_the_names_that_compositors_know(make, cloud, tmp_path):
    renderer = make("opaque", background=CLEAR, exposure=4)
    renderer.draw(cloud([(0, 0, 0)], (1, 0.5, 0.2), size=0.3, velocity=[(2, 0, 1)]))  # right and up
    renderer.save(tmp_path / "new/a.EXR")
    layers = renderer.read_layers()
    with OpenEXR.File(str(tmp_path / "new/a.EXR"), separate_channels=True) as file:
        stored = {name: channel.pixels.copy() for name, channel in file.channels().items()}
    np.testing.assert_allclose(np.stack([stored[name] for name in "RGBA"], -1), layers.color, rtol=1e-3)
    np.testing.assert_array_equal(stored["Z"], np.where(layers.color[..., 3] > 0, layers.depth, 1e10))
    right_and_up = renderer.view.focal / 60 * np.array([2, 1]) / layers.depth[28, 56]  # the first frame is 1/60 s
    np.testing.assert_allclose([stored[f"forward.{axis}"][28, 56] for axis in "uv"], right_and_up, rtol=2e-3)
    np.testing.assert_allclose([stored[f"Vector.{axis}"][28, 56] for axis in "XYZW"], [*-right_and_up] * 2, rtol=2e-3)
    assert stored["R"].max() > 2 and len(stored) == 11

    with pytest.raises(ArgumentError, match=r"must end in \.exr"):
        layers.save(tmp_path / "a.png")
    with pytest.raises(FileError, match="cannot write"):
        layers.save(tmp_path / "new/a.EXR/b.exr")
    with pytest.raises(ArgumentError, match="expected the shapes"):
        render.Layers(layers.color, layers.depth[1:], layers.velocity)
