"""The surface of a Liquid: its colours, shadows and whitewater."""

import numpy as np
import pytest

from clarion import particles, render
from clarion.render.renderers import choose_mode, leave_mode_open

SIZE = (96, 72)
SPACING = 0.05
TANK = ((-0.6, -0.6, 0), (0.6, 0.6, 1))
RED, BLUE = "#e02020", "#2020e0"


def lattice(low, high):
    axes = [np.arange(a + SPACING / 2, b, SPACING) for a, b in zip(low, high, strict=True)]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)


def liquid(ctx, *blocks):
    """Each block is its two corners and its colour."""
    model = particles.Liquid(spacing=SPACING, bounds=TANK)
    system = particles.System(ctx, 6000, model=model, forces=[particles.Gravity(), particles.Drag(0)])
    for low, high, color in blocks:
        system.add(lattice(low, high), color=color)
    return system


def pool(ctx, depth=0.3, color=None):
    return liquid(ctx, (TANK[0], (0.6, 0.6, depth), color))


@pytest.fixture
def renderer(ctx):
    return render.SurfaceRenderer(ctx, SIZE, camera=render.Camera(position=(0, -0.01, 2.5), target=(0, 0, 0)))


def color_at(renderer, systems, *points):
    renderer.draw(systems)
    pixels = renderer.read()[..., :3].astype(float)
    spots = renderer.view.project(points)[:, :2].astype(int)
    return np.squeeze([pixels[y - 1 : y + 2, x - 1 : x + 2].mean((0, 1)) for x, y in spots])


def test_two_emitters_or_two_systems_differ_in_colour(ctx, renderer):
    left, right = (TANK[0], (0, 0.6, 0.3), RED), ((0, -0.6, 0), (0.6, 0.6, 0.3), BLUE)
    for systems in liquid(ctx, left, right), [liquid(ctx, left), liquid(ctx, right)]:
        for renderer.look.opacity in 0, 1:
            red, blue = color_at(renderer, systems, (-0.3, 0, 0.3), (0.3, 0, 0.3))
            assert red[0] > 1.5 * red[1:].max() and blue[2] > 1.5 * blue[:2].max()


@pytest.mark.long
def test_an_opaque_liquid_shows_only_its_top_layer_unless_that_is_clear(ctx, renderer):
    renderer.look.opacity = 1
    below = TANK[0], (0.6, 0.6, 0.3), RED
    milk = color_at(renderer, liquid(ctx, below, ((-0.6, -0.6, 0.3), (0.6, 0.6, 0.5), "#ffffff")), (0, 0, 0.5))
    assert milk.min() > 215
    water = color_at(renderer, liquid(ctx, below, ((-0.6, -0.6, 0.3), (0.6, 0.6, 0.5), "#ffffff00")), (0, 0, 0.5))
    assert water[0] > 1.5 * water[1:].max()


def test_without_the_tank_only_the_liquid_covers_the_background(ctx, renderer):
    system, places = liquid(ctx, (TANK[0], (0, 0.6, 0.3), None)), [(-0.3, 0, 0.3), (0.4, 0, 0)]
    renderer.look.background = "#336699"
    before = color_at(renderer, system, *places)
    renderer.look.tank = False
    wet, dry = color_at(renderer, system, *places)
    np.testing.assert_allclose(dry, (0x33, 0x66, 0x99), atol=1)
    assert np.abs(wet - dry).max() > 20 and np.abs(before[1] - dry).max() > 50
    renderer.look.tank = True
    np.testing.assert_array_equal(color_at(renderer, system, *places), before)


@pytest.mark.long
def test_a_collider_casts_its_shadow_along_the_sun(ctx, renderer):
    renderer.look.opacity, sun = 1, np.array((-0.36, -0.40, 0.843))
    system, shadow = pool(ctx), np.array((0.2, 0.2, 0.3))
    lit = color_at(renderer, system, shadow, (0.3, -0.3, 0.3))
    system.colliders += [particles.SphereCollider(radius=0.12, position=shadow + 0.65 * sun)]
    shaded = color_at(renderer, system, shadow, (0.3, -0.3, 0.3))
    assert (shaded[0] < 0.9 * lit[0]).all() and np.array_equal(shaded[1], lit[1])


@pytest.mark.long
def test_irregular_particles_make_a_level_surface(ctx, renderer):
    points = lattice(TANK[0], (0.6, 0.6, 0.3))
    system = liquid(ctx)
    system.add(points + np.random.default_rng(0).uniform(-0.5, 0.5, points.shape) * SPACING)
    renderer.draw(system, 1e-4)
    heights = 2.5 - renderer._buffers[0].surface.read()[22:50, 34:62, 0]
    assert heights.mean() == pytest.approx(0.3, abs=SPACING) and heights.std() < SPACING / 20


@pytest.mark.long
def test_a_stretched_sheet_has_no_holes_but_a_tear_in_it_stays(ctx, renderer):
    renderer.resize((192, 144))
    points = (np.indices((12, 12, 1)).reshape(3, -1).T - (5.5, 5.5, -7)) * 1.4 * SPACING
    points += np.random.default_rng(0).uniform(-0.2, 0.2, points.shape) * SPACING
    system = liquid(ctx)
    system.add(points[np.abs(points[:, 0] - 0.14) > 0.07])
    renderer.draw(system, 1e-4)
    wet = renderer._buffers[0].surface.read()[..., 0] > 0
    (left, top), (right, bottom), (tear, _) = renderer.view.project(
        [(-0.3, 0.3, 0.5), (-0.05, -0.3, 0.5), (0.14, 0, 0.5)]
    )[:, :2].astype(int)
    assert wet[top:bottom, left:right].mean() > 0.99 and not wet[top:bottom, tear].any()


def test_whitewater_is_white_on_the_surface_tinted_under_it_and_no_liquid(ctx, renderer):
    system = pool(ctx, 0.5)
    foam = particles.System(ctx, 3000, model=particles.Whitewater(system))
    choose_mode(look := leave_mode_open(render.Look()), [system, foam])
    assert look.mode == "surface"
    renderer.look.clarity = 0.3
    places = np.array([(-0.3, 0, 0.8), (0, 0, 0.5), (0.3, 0, 0.25), (0, 0.4, 0.5)])  # spray, foam, bubbles and none
    bare, surface = color_at(renderer, system, *places), renderer._buffers[0].surface.read()
    for kind, place in enumerate(places[:3]):
        patch = np.random.default_rng(0).uniform(-0.08, 0.08, (500, 3)) * (1, 1, 0)
        foam.add(place + patch, attributes={"kind": kind})
    spray, riding, bubbles, clear = color_at(renderer, [system, foam], *places)
    assert min(spray.min(), riding.min()) > 200 and np.array_equal(clear, bare[3])
    assert bare[2, 0] + 10 < bubbles[0] < 0.6 * bubbles[2]
    np.testing.assert_array_equal(renderer._buffers[0].surface.read(), surface)


@pytest.mark.long
def test_spray_has_its_own_depth_and_velocity(ctx, renderer):
    system, place, velocity = pool(ctx, 0.5), np.array([-0.3, 0, 0.8]), np.array([0.5, 0, 0.2])
    foam = particles.System(ctx, 3000, model=particles.Whitewater(system))
    foam.add([place], [velocity], attributes={"kind": 0})
    renderer.draw([system, foam])
    layers, (now, before) = renderer.read_layers(), renderer.view.project([place, place - velocity / 60])
    pixel = int(now[1]), int(now[0])
    assert layers.depth[pixel] == pytest.approx(now[2], rel=1e-5)
    np.testing.assert_allclose(layers.velocity[pixel], (now - before)[:2], atol=0.01)
