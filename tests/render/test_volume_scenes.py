"""A gas among colliders, particles and other gases."""

import numpy as np
import pytest

from clarion import geometry, particles, render

from . import gases as made
from .gases import blob, chords, color_of, gas, rays, renderer

pytestmark = pytest.mark.long

EYE, MIDDLE = (0, -3, 0), (32, 48)
PLACES = np.array([(-0.3, -0.8, 0), (0, 0, 0), (0.45, 1.5, 0)])  # before the cube, in it and behind it


def length_before(view, pixel, depth):
    way = rays(view)[pixel]
    return chords(EYE, way) - chords(EYE + way * depth / way[1], way)


@pytest.mark.parametrize(
    ("kind", "look", "appearance"),
    [
        (render.Splatter, {"mode": "opaque"}, {}),
        (render.Splatter, {"mode": "grains", "tank": False}, {}),
        (render.Splatter, {"mode": "additive"}, {"mesh": "cube"}),
        (render.SpriteRenderer, {"mode": "spheres"}, {}),
        (render.SpriteRenderer, {"mode": "points", "blend": "alpha"}, {}),
        (render.SurfaceRenderer, {"mode": "surface", "opacity": 1}, {}),
    ],
    ids=["opaque", "grains", "meshes", "spheres", "alpha", "liquid"],
)
def test_particles_hide_the_flame_behind_them(ctx, kind, look, appearance):
    appearance = {name: geometry.Mesh.primitive(value) for name, value in appearance.items()}
    balls = particles.System(ctx, 3, appearance=particles.Appearance(colors=[(0, 0, 0)], size=0.18, **appearance))
    balls.add(PLACES)
    made.set_alight(fire := gas(ctx, kelvins=1500))
    drawer = renderer(ctx, kind, firelight=0, flame_brightness=0.2, flame_sheet=0, **look)
    dark = color_of(drawer, [balls, gas(ctx, 0)])[..., 0]
    per_metre, both = color_of(drawer, fire)[MIDDLE][0], color_of(drawer, [balls, fire])[..., 0]
    for place in PLACES:
        pixel = made.pixel_of(drawer.view, place)
        near, far = (length_before(drawer.view, pixel, place[1] + 3 - radius) for radius in (0.16, 0))
        assert near - 0.03 < (both[pixel] - dark[pixel]) / per_metre < far + 0.03


@pytest.mark.parametrize(
    ("kind", "look", "appearance", "camera"),
    [
        (render.SpriteRenderer, {"mode": "sprites"}, {}, {}),
        (render.Splatter, {}, {"streak": 0.05}, {}),
        (render.Splatter, {"samples": 2}, {}, {"aperture": 2}),
    ],
    ids=["sprites", "streaks", "blurred"],
)
def test_added_light_is_dimmed(ctx, kind, look, appearance, camera):
    embers = particles.System(ctx, 3, appearance=particles.Appearance(size=0.15, **appearance))
    embers.add(PLACES)
    drawer = renderer(ctx, kind, camera=camera, smoke_density=1.5, **look)
    alone, among = (color_of(drawer, [embers, gas(ctx, smoke)])[..., 0] for smoke in (0, 1))
    for place in PLACES:
        pixel = made.pixel_of(drawer.view, place)
        expected = np.exp(-1.5 * length_before(drawer.view, pixel, place[1] + 3))
        assert among[pixel] / alone[pixel] == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("holdout", [False, True])
def test_a_collider_hides_the_smoke_behind_it_up_to_its_edge(ctx, holdout):
    """The cells are wide, so the pixels at its edge cannot take their neighbours' rays."""
    box = particles.BoxCollider(size=(0.3, 0.2, 0.3), position=(0, -0.1, 0), color=(0, 0, 0), holdout=holdout)
    made.set_alight(fire := gas(ctx, kelvins=1500, cells=12, colliders=[box]))
    drawer = renderer(ctx, flame_brightness=0.1, flame_sheet=0, camera={"fov": 10})
    color = color_of(drawer, fire)
    half = 0.15 * drawer.view.focal / 2.8
    distance = np.abs(np.arange(96) + 0.5 - 48)
    row = color[32, :, 0] / color[32, 20, 0]
    assert np.allclose(row[distance < half - 0.5], 0.3, atol=0.03)  # the cube's rim is cool, and dim
    assert np.allclose(row[(distance > half + 0.5) & (distance < 40)], 1, atol=0.02)
    assert 0.32 < row[48 + int(half)] < 0.98
    assert color[MIDDLE][3] == (0 if holdout else 1)


def test_a_clear_liquid_shows_the_flame_behind_it_in_its_own_color(ctx):
    drop = particles.System(ctx, 3, appearance=particles.Appearance(size=0.18))
    drop.add([(0, -1, 0)])
    made.set_alight(fire := gas(ctx, kelvins=5000))
    look = {"flame_contrast": 0, "flame_brightness": 0.2, "firelight": 0, "liquid": (0.5, 1, 1), "clarity": 0.5}
    drawer = renderer(ctx, render.SurfaceRenderer, mode="surface", **look)
    red, green, _, _ = (color_of(drawer, [drop, fire]) - color_of(drawer, [drop, gas(ctx, 0)]))[MIDDLE]
    flame = color_of(drawer, fire)[MIDDLE]
    assert 0.8 < green / flame[1] < 1 and 0.05 < red / flame[0] < 0.5


def floor_scene(ctx, light, smoke, *colliders, **own):
    floor = particles.BoxCollider(size=(20, 20, 1), position=(0, 0, -1.5), color=(0.5, 0.5, 0.5))
    drawer = renderer(ctx, eye=(0, -5, 2), light=light, camera={"target": (0, 0, -1), "fov": 50}, firelight=1)
    return drawer, gas(ctx, smoke, colliders=[floor, *colliders], **own)


def test_smoke_shadows_the_floor_and_a_collider_shadows_the_smoke(ctx, no_bounce):
    light = made.DARK | {"sun": 0.5, "azimuth": 90, "elevation": 35}
    drawer, cloud = floor_scene(ctx, light, 0.8)
    color, depth = color_of(drawer, cloud)[..., 0], 0.8 / np.cos(np.radians(35))
    shaded, lit = (made.pixel_of(drawer.view, (x / np.tan(np.radians(35)), 0, -1)) for x in (-1, 1))
    assert np.exp(-depth) < color[shaded] / color[lit] < np.exp(-depth) + 0.1  # a little is scattered through
    cloud.colliders.append(particles.BoxCollider(size=(0.1, 3, 6), position=(2.5, 0, 0.5)))
    middle = made.pixel_of(drawer.view, (0, 0, 0.3))
    cloud.colliders[0].color = 0, 0, 0
    assert color_of(drawer, cloud)[middle][0] < 0.01 * color[middle]


def test_flame_lights_the_floor_by_the_inverse_square_and_casts_shadows(ctx):
    screen = particles.BoxCollider(size=(0.05, 1, 0.7), position=(-0.9, 0, -0.65))
    drawer, fire = floor_scene(ctx, made.DARK, blob(width=0.08), screen, kelvins=1500)
    drawer.look.flame_sheet = 0
    made.set_alight(fire)
    color = color_of(drawer, fire)[..., 0]
    drawer.look.firelight = 0
    distance, flame = np.linalg.norm(drawer.view.position), color_of(drawer, fire)[..., 0]
    intensity = flame.sum() * (distance / drawer.view.focal) ** 2 * (drawer.view.project((0, 0, 0))[2] / distance) ** 3
    for x in 0, 0.7, 1.5:
        expected = 0.25 / np.pi * intensity / np.hypot(x, 1) ** 3
        assert color[made.pixel_of(drawer.view, (x, 0, -1))] == pytest.approx(expected * 1.08, rel=0.12)  # with bounce
    assert color[made.pixel_of(drawer.view, (-1.5, 0, -1))] < 0.2 * expected


def test_two_gases_mingle_shade_and_light_each_other(ctx, no_bounce):
    light = made.DARK | {"sun": 1, "elevation": 90}
    drawer, dark = renderer(ctx, light=light, smoke_density=8), (0.04, 0.04, 0.04)
    upper, lower = blob((0, 0.05, 0.2), 0.09), blob((0.05, 0, -0.05), 0.11)
    joined = color_of(drawer, gas(ctx, lambda points: upper(points) + lower(points), cells=40, color=dark))
    raised = (-0.4, -0.4, -0.2), (0.4, 0.4, 0.6)
    apart = [gas(ctx, upper, cells=32, color=dark, bounds=raised), gas(ctx, lower, cells=40, color=dark)]
    for systems in apart, apart[::-1]:
        assert np.all(np.abs(color_of(drawer, systems) - joined).max(axis=(0, 1)) < 0.04 * joined.max(axis=(0, 1)))

    drawer = renderer(ctx, firelight=1, smoke_density=0.1, flame_sheet=0)
    made.set_alight(fire := gas(ctx, blob((-1, 0, 0), 0.08), 1500, bounds=np.subtract(made.CUBE, (1, 0, 0))))
    color = color_of(drawer, [fire, gas(ctx, blob(width=0.08))])
    intensity = color[:, :32, 0].sum() * (3 / drawer.view.focal) ** 2 * 3 / np.hypot(1, 3)
    assert color[MIDDLE][0] / color[MIDDLE][3] == pytest.approx(intensity / (4 * np.pi), rel=0.15)


@pytest.mark.parametrize("mode", ["additive", "opaque"])
def test_the_shutter_and_the_lens_blur_a_gas(ctx, mode):
    def spreads(camera):
        drawer = renderer(ctx, camera=camera, mode=mode, samples=8, smoke_density=0.1)
        alpha = color_of(drawer, gas(ctx, blob(width=0.07), velocity=(24, 0, 0)))[..., 3]
        offsets = np.indices(alpha.shape) + 0.5 - np.reshape(MIDDLE, (2, 1, 1))
        return alpha.sum(), *((alpha * offsets**2).sum(axis=(1, 2)) / alpha.sum())

    (amount, down, across), moving = spreads({}), spreads({"shutter": 360})
    sweep = 24 / 60 * 32 / np.tan(np.radians(17.5)) / 3
    assert moving == pytest.approx((amount, down, across + sweep**2 / 12), rel=0.05)
    defocused = spreads({"aperture": 0.1, "focus": 1.5})
    assert defocused[0] == pytest.approx(amount, rel=0.03) and min(defocused[1:]) > 1.5 * down
