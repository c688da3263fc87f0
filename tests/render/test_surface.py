import numpy as np
import pytest

import clarion
from clarion import particles, render
from clarion.render.renderers import choose_mode, leave_mode_open, renderer_for
from clarion.scene import Player, Scene

SIZE = (96, 72)
SPACING = 0.05
TANK = ((-0.6, -0.6, 0), (0.6, 0.6, 1))
ABOVE = {"position": (0, -0.01, 2.5), "target": (0, 0, 0)}


def lattice(low, high):
    axes = [np.arange(a + SPACING / 2, b, SPACING) for a, b in zip(low, high, strict=True)]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)


def water(ctx, points, velocity=None):
    system = particles.System(ctx, len(points) + 1, model=particles.Fluid(spacing=SPACING, bounds=TANK))
    if len(points):
        system.add(points, velocity)
    return system


def pool(ctx, depth=0.3):
    return water(ctx, lattice(TANK[0], (0.6, 0.6, depth)))


@pytest.fixture
def renderer(ctx):
    return render.SurfaceRenderer(ctx, SIZE, camera=render.Camera(**ABOVE))


def picture(renderer, systems, advance=0.0):
    renderer.draw(systems, advance)
    return renderer.read()[..., :3].astype(float)


def middle(pixels, reach=8):
    return pixels[SIZE[1] // 2 - reach : SIZE[1] // 2 + reach, SIZE[0] // 2 - reach : SIZE[0] // 2 + reach]


def test_a_pool_seen_aslant_is_flat_and_as_thick_as_it_is_deep(ctx, renderer):
    renderer.camera = render.Camera(position=(0.5, -1.2, 2), target=(0, 0, 0.3))
    renderer.draw(pool(ctx))
    screen, sun = renderer._buffers
    rows, columns = np.indices(SIZE[::-1]) + 0.5
    rays = middle(np.stack([columns, rows, np.ones_like(rows)], -1) @ np.linalg.inv(renderer.view.matrix[:, :3]).T)
    heights = 2 + rays[..., 2] * middle(screen.surface.read()[..., 0])
    assert heights.mean() == pytest.approx(0.3, abs=SPACING / 2)
    assert heights.std() < SPACING / 50
    path = 0.3 * np.linalg.norm(rays, axis=-1) / -rays[..., 2]
    np.testing.assert_allclose(middle(screen.thickness.metres.read()), path, rtol=0.04)
    assert sun.metres.read().max() == pytest.approx(0.3 / 0.843, rel=0.04)


def test_a_subclass_of_fluid_gets_the_liquid_look_and_its_tank(ctx):
    class Syrup(particles.Fluid):
        pass

    pictures = []
    for model in particles.Fluid, Syrup:
        system = particles.System(ctx, 3000, model=model(spacing=SPACING, bounds=TANK))
        system.add(lattice(TANK[0], (0.6, 0.6, 0.2)))
        choose_mode(look := leave_mode_open(render.Look()), [system])
        assert look.mode == "surface"
        pictures.append(picture(renderer_for(ctx, SIZE, look, render.Camera(**ABOVE), None), system))
    assert pictures[0].std() > 20 and np.array_equal(*pictures)


def test_smoothing_keeps_the_edge_between_two_sheets(ctx, renderer):
    renderer.draw([pool(ctx, 0.1), water(ctx, lattice((-0.3, -0.3, 0.6), (0, 0.3, 0.7)))])
    heights = 2.5 - middle(renderer._buffers[0].surface.read()[..., 0])
    near_each = [np.abs(heights - level) < 1.5 * SPACING for level in (0.1, 0.7)]
    assert (near_each[0] | near_each[1]).all() and min(map(np.mean, near_each)) > 0.3


def test_deeper_or_murkier_liquid_takes_more_of_its_colour(ctx, renderer):
    renderer.look.liquid = (0.9, 0.3, 0.3)
    reds = [middle(picture(renderer, pool(ctx, depth))).mean((0, 1)) for depth in (0, 0.1, 0.4)]
    renderer.look.clarity /= 2
    reds.append(middle(picture(renderer, pool(ctx, 0.4))).mean((0, 1)))
    ratios = [red / green for red, green, _ in reds]
    assert (np.diff(ratios) > 0.2).all()


def test_a_sunken_collider_is_seen_where_snells_law_puts_it_and_one_above_hides_the_liquid(ctx, renderer):
    renderer.camera = render.Camera(position=(0, -2, 2), target=(0, 0, 0.3))
    renderer.look.liquid = (1, 1, 1)
    system = pool(ctx, 0.5)
    system.colliders += [ball := particles.SphereCollider(position=(0, 0.1, 0.1), radius=0.08, color=(1, 0, 0))]
    pixels = picture(renderer, system)
    row = np.nonzero(pixels[..., 0] > 1.5 * pixels[..., 1])[0].mean() + 0.5
    y = np.linspace(-0.6, 0.1, 1000)
    crossing = y[np.argmin(np.hypot(y + 2, 1.5) + 1.333 * np.hypot(0.1 - y, 0.4))]  # Fermat's principle
    bent, straight = renderer.view.project([(0, crossing, 0.5), ball.position])[:, 1]
    assert abs(row - bent) < 0.4 * abs(straight - bent)

    ball.position, ball.radius = (0, -1, 1.15), 0.2
    assert middle(picture(renderer, system), 3)[..., 1].max() < 70


def test_fast_lone_drops_are_spray_and_slow_ones_are_not(ctx, renderer):
    system = water(ctx, [(-0.2, 0, 0.5), (0.2, 0, 0.5)], [(0, 5, 0), (0, 0, 0)])
    renderer.draw(system, 1e-4)
    depth, spray = np.moveaxis(renderer._buffers[0].surface.read(), -1, 0)
    assert spray[:, :48].max() > 0.9 and depth[:, 48:].any() and not spray[:, 48:].any()
    white = picture(renderer, system)
    renderer.look.whitening = 0
    changed = (picture(renderer, system) != white).any(axis=-1)
    assert changed.any() and not changed[spray == 0].any()


def test_frames_leave_nothing_behind_at_any_size_or_from_any_place(ctx, renderer):
    system = pool(ctx)
    first = picture(renderer, system)
    for position in (0, 0.1, 0.15), (0, 0.1, -2), (1e4, 0, 1):
        renderer.camera = render.Camera(position=position, target=(0.3, 0, 0.2))
        renderer.draw(system)
    renderer.camera = render.Camera(**ABOVE)
    np.testing.assert_array_equal(picture(renderer, system), first)
    renderer.resize((1, 3))
    np.testing.assert_allclose(picture(renderer, []), np.full((3, 1, 3), (4, 5, 10)), atol=1)


def test_other_models_are_drawn_with_no_tank(renderer, cloud):
    pixels = picture(renderer, cloud([(0, 0, 0)], size=0.3))
    assert middle(pixels, 2).mean() > 20 > pixels[:10].max()


def test_bad_arguments_are_named(ctx, renderer):
    system = pool(ctx, 0)
    for arguments, message in [(("water",), "a System"), (([system, system],), "twice"), ((system, -1), "advance")]:
        with pytest.raises(clarion.Error, match=message):
            renderer.draw(*arguments)
    with pytest.raises(clarion.Error, match="'opaque' is drawn by a Splatter"):
        render.SurfaceRenderer(ctx, SIZE, render.Look(mode="opaque"))


def test_a_scene_with_a_fluid_has_a_surface_until_another_mode_is_chosen(ctx):
    player = Player(ctx, Scene("dam-break"), size=SIZE, particles=500)
    assert isinstance(player.renderer, render.SurfaceRenderer)
    player.renderer.look.mode = "opaque"
    player.step(0)
    assert isinstance(player.renderer, render.Splatter)
