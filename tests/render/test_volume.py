"""The light in a gas, against Beer and Lambert's law, a march in float64, and Planck's law."""

import numpy as np
import pytest

from clarion import render

from . import gases as made
from .gases import blob, chords, color_of, gas, rays, renderer

SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
MIDDLE = 32, 48


@pytest.mark.parametrize("eye", [(0, -3, 0), (2, -2, 1.5), (0.1, -0.2, 0.1), (0, -300, 0)])
@pytest.mark.parametrize("density", [0.05, 3])
def test_smoke_hides_what_beer_and_lambert_say(ctx, eye, density):
    drawer = renderer(ctx, eye=eye, smoke_density=density, camera={"fov": 0.3 if eye[1] < -100 else 35})
    alpha = color_of(drawer, gas(ctx))[..., 3]
    lengths, inner = (chords(eye, rays(drawer.view), np.multiply(made.CUBE, scale)) for scale in (1, 0.8))
    outer = chords(eye, rays(drawer.view), np.multiply(made.CUBE, 1.25))
    assert (inner > 0.1).sum() > 400
    errors = np.abs(-np.log1p(-alpha) / density - lengths)[inner > 0.1]
    assert np.median(errors) < 0.002 and errors.max() < 0.1  # the cube's edges are rounded by a cell
    assert not alpha[outer == 0].any()


def marched(view, density, sun, anisotropy):
    """Single scattering of a sun of irradiance pi by white smoke, at every fourth pixel."""
    ways, step = rays(view)[::4, ::4], 0.02
    distances = np.linalg.norm(view.position) + np.arange(-0.6, 0.6, step)
    points = view.position + ways[..., None, :] * distances[:, None]
    toward_sun = sum(density(points + np.multiply(sun, s)) for s in np.arange(step / 2, 1.2, step)) * step
    depth = density(points) * step
    cosine = ways @ sun
    phase = (1 - anisotropy**2) / (1 + anisotropy**2 - 2 * anisotropy * cosine) ** 1.5 / (4 * np.pi)
    return np.pi * phase * (depth * np.exp(depth / 2 - depth.cumsum(axis=-1) - toward_sun)).sum(axis=-1)


@pytest.mark.parametrize(
    ("azimuth", "elevation", "anisotropy"),
    [(-20, 60, 0), (0, 90, 0.3), (80, 20, 0.3), (-110, 0, -0.4), (170, 30, 0.6), (10, -15, 0.3), (45, -70, 0)],
)
def test_smoke_scatters_and_shades_itself_as_a_march_in_float64_does(ctx, no_bounce, azimuth, elevation, anisotropy):
    def smoke(points):
        return blob((0.1, 0, 0.08), 0.11)(points) + blob((-0.1, 0.05, -0.08), 0.12)(points)

    light = made.DARK | {"sun": 1, "sun_color": (1, 1, 1), "azimuth": azimuth, "elevation": elevation}
    drawer = renderer(ctx, eye=(0, -2, 0), light=light, smoke_density=12, smoke_anisotropy=anisotropy)
    albedo = 0.04**2  # so dark that nothing is scattered twice
    red = color_of(drawer, gas(ctx, smoke, cells=48, color=(0.04, 0.04, 0.04)))[::4, ::4, 0] / albedo
    turn, lift = np.radians([azimuth, elevation])
    sun = np.array([np.sin(turn) * np.cos(lift), -np.cos(turn) * np.cos(lift), np.sin(lift)])
    expected = marched(drawer.view, lambda points: 12 * smoke(points), sun, anisotropy)
    assert np.abs(red - expected).max() < 0.015 * expected.max()
    assert red.sum() == pytest.approx(expected.sum(), rel=0.01)


def test_thick_white_smoke_is_brightened_by_scattering_again_but_makes_no_light(ctx):
    drawer = renderer(ctx, light=made.DARK | {"sun": 1, "sun_color": (1, 1, 1), "azimuth": 0, "elevation": 0})
    drawer.look.smoke_anisotropy, drawer.look.smoke_density = 0, 20
    white, black = (color_of(drawer, gas(ctx, color=(c, c, c)))[MIDDLE][0] / c**2 for c in (1, 0.04))
    assert black == pytest.approx(1 / 8, rel=0.2)  # Lommel and Seeliger's law
    assert 3 * black < white < 1


def test_thin_smoke_shows_the_sky_in_its_own_color(ctx):
    drawer = renderer(ctx, light={"sun": 0, "sky": (1, 1, 1), "horizon": (1, 1, 1)}, smoke_density=0.02)
    red, green, blue, alpha = color_of(drawer, gas(ctx, color=(1, 0.5, 0)))[MIDDLE]
    assert 0.3 * alpha < red < alpha and green == pytest.approx(red / 4, rel=0.02) and blue == 0


def flame_light(ctx, kelvins, **look):
    drawer = renderer(ctx, flame_sheet=0, white_balance=6500, **look)
    made.set_alight(fire := gas(ctx, kelvins=kelvins))
    return color_of(drawer, fire)[MIDDLE]


# The Planckian locus in CIE 1931's x and y; 2856 K is illuminant A.
@pytest.mark.parametrize(
    ("kelvins", "xy"), [(2000, (0.5267, 0.4133)), (2856, (0.4476, 0.4074)), (6500, (0.3135, 0.3237))]
)
def test_flame_has_the_color_and_the_brightness_of_a_black_body(ctx, kelvins, xy):
    *light, alpha = flame_light(ctx, kelvins, flame_contrast=1, flame_brightness=2)
    xyz = SRGB_TO_XYZ @ light
    assert alpha == 0 and xyz[:2] / xyz.sum() == pytest.approx(xy, abs=0.004)
    microns = np.linspace(0.4, 0.75, 200)
    eye = np.exp(-285.4 * (microns - 0.559) ** 2)  # a Gaussian fit of the photopic curve
    own, reference = (np.sum(eye / microns**5 / np.expm1(14388 / microns / each)) for each in (kelvins, 1500))
    assert xyz[1] == pytest.approx(2 * own / reference, rel=0.1)


def test_contrast_is_a_power_and_white_balance_whitens(ctx):
    full, half = (SRGB_TO_XYZ[1] @ flame_light(ctx, 2400, flame_contrast=c, flame_brightness=1)[:3] for c in (1, 0.5))
    assert half == pytest.approx(np.sqrt(full), rel=0.02)
    assert not flame_light(ctx, 550).any()
    made.set_alight(fire := gas(ctx, kelvins=3000))
    red, green, blue, _ = color_of(renderer(ctx, white_balance=3000), fire)[MIDDLE]
    assert (green, blue) == pytest.approx((red, red), rel=0.07)


def test_a_flames_sheet_is_found_by_every_ray(ctx):
    """Its light is the fuel's profile integrated along the ray, which a step of a whole cell would leave in bands."""
    made.set_alight(fire := gas(ctx, blob(), 1500, cells=32))
    drawer = renderer(ctx, flame_sheet=1, flame_brightness=1, white_balance=6500, camera={"fov": 18})
    light = color_of(drawer, fire)[..., :3] @ SRGB_TO_XYZ[1]
    points = drawer.view.position + rays(drawer.view)[..., None, :] * np.arange(2.4, 3.6, 0.004)[:, None]
    beyond = np.maximum(blob()(points) - 0.08, 0)
    expected = (0.15**2 * beyond / (beyond**2 + 0.15**2) ** 2).sum(axis=-1) * 0.004
    assert np.abs(light - expected).max() < 0.12 * expected.max()
    assert light.sum() == pytest.approx(expected.sum(), rel=0.06)
    assert np.ptp((light / np.maximum(expected, 1e-9))[24:40, 40:56]) < 0.02


def test_a_close_view_shows_no_cells_and_does_not_flicker(ctx):
    """Each cell is 15 pixels wide here, so most pixels are interpolated."""
    drawer, cloud = renderer(ctx, size=(192, 128), smoke_density=3, camera={"fov": 10}), gas(ctx, blob(), cells=16)
    frames = []
    for step in range(8):
        drawer.camera.position = 0, -3 - 0.008 * step, 0
        frames.append(color_of(drawer, cloud)[..., 3])
    bend = np.diff(frames[0][64, 16:-16], 2)
    assert np.abs(np.diff(bend)).max() < 0.6 * np.abs(bend).max()  # creases between cells would be spikes
    assert np.abs(np.diff(frames, 2, axis=0)).max() < 0.002


@pytest.mark.long
def test_embers_are_dimmed_by_the_smoke_before_them_alone(ctx, cloud):
    points = np.array([(-0.3, -0.8, 0), (-0.15, -0.25, 0), (0, 0, 0), (0.15, 0.3, 0), (0.4, 2, 0), (1.2, 0, 0)])
    drawer, embers = renderer(ctx, smoke_density=2, point_size=3), cloud(points)
    alone, among = color_of(drawer, embers), color_of(drawer, [gas(ctx), embers])
    for point in points:
        way = point - (0, -3, 0)
        way /= np.linalg.norm(way)
        pixel, through = made.pixel_of(drawer.view, point), chords((0, -3, 0), way) - chords(point, way)
        assert among[pixel][0] / alone[pixel][0] == pytest.approx(np.exp(-2 * through), rel=0.03)
    assert np.array_equal(color_of(drawer, embers), alone)


def test_smoke_fades_toward_open_sides_alone(ctx):
    drawer = renderer(ctx, smoke_fade=0.3, smoke_density=3)
    closed, opened = (color_of(drawer, gas(ctx, closed=sides))[..., 3] for sides in ("all", ("-x", "-y", "+y")))
    left, right, top, bottom = (32, 35), (32, 62), (17, 48), (45, 48)
    assert opened[left] == pytest.approx(closed[left], abs=0.01) and opened[bottom] > 0.95 * closed[bottom]
    assert opened[right] < 0.4 * closed[right] and opened[top] < 0.4 * closed[top]


def test_the_picture_keeps_its_background_and_carries_flame_in_straight_alpha(ctx):
    made.set_alight(fire := gas(ctx, blob(width=0.1), 1500))
    drawer = renderer(ctx, background="#336699")
    drawer.draw(fire)
    assert drawer.read()[0, 0].tolist() == [0x33, 0x66, 0x99, 255]
    drawer.look.background = "#000000"
    drawer.draw(fire)
    over_black = drawer.read()[..., :3].astype(float)
    drawer.look.background = "#00000000"
    drawer.draw(fire)
    clear = np.array(drawer.read(), float)
    assert over_black.max() > 200 and clear[0, 0, 3] == 0
    assert np.abs(clear[..., :3] * clear[..., 3:] / 255 - over_black).max() < 2.5


def test_exposure_is_linear_and_only_flame_glows(ctx):
    made.set_alight(fire := gas(ctx, blob(width=0.08), 1700))
    drawer = renderer(ctx, light={})
    plain = color_of(drawer, fire)
    drawer.look.exposure = 3
    assert np.array_equal(color_of(renderer(ctx, light={}), fire), plain)
    assert np.allclose(color_of(drawer, fire), 3 * plain, rtol=1e-5)
    drawer.look.exposure, drawer.look.glow = 1, 1
    halo = color_of(drawer, fire) - plain
    assert plain[32, 60, 0] < 0.5 * halo[32, 60, 0] and 0.02 < halo.sum() / plain.sum() < 0.2
    assert not color_of(drawer, gas(ctx, 5, bounds=np.multiply(made.CUBE, 0.4)))[32, 60].any()


@pytest.mark.long
def test_the_layers_have_the_depth_and_the_velocity_of_a_gas(ctx):
    drawer = renderer(ctx, smoke_density=4)
    drawer.draw(gas(ctx, velocity=(1.2, 0, 0.6)))
    layers = drawer.read_layers()
    assert layers.depth[MIDDLE] == pytest.approx(2.5, abs=0.03) and np.isinf(layers.depth[0, 0])
    assert layers.velocity[MIDDLE] == pytest.approx(np.array([1.2, -0.6]) / 60 * drawer.view.focal / 2.5, rel=0.03)


def test_a_gas_is_framed_and_drawn_with_no_settings(ctx):
    drawer = render.Splatter(ctx, made.SIZE, render.Look(background="#00000000"))
    drawer.draw(gas(ctx, bounds=((10, 10, 10), (12, 12, 12))))
    alpha = drawer.read()[..., 3]
    assert alpha[MIDDLE] == 255 and not alpha[[0, -1]].any() and np.mean(alpha > 0) > 0.2
