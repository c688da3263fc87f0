"""Lit grains and glass, against Lambert's law and the geometry of shadows."""

import numpy as np
import pytest

import clarion
from clarion import particles, render
from clarion.render import _renderer
from clarion.render.renderers import choose_mode, leave_mode_open

SIZE, SPACING, GREY = (200, 150), 0.02, 0.7
ABOVE = (0, -0.01, 3)
ASIDE = (9, 9, -9)  # where a collider is out of the way


class Heap(particles.Model):
    """Stays where it is put, so these tests need no solver."""

    default_mode, tank, particle_spacing = "grains", ((-0.8, -0.8, 0), (0.8, 0.8, 0.8)), SPACING

    def default_appearance(self):
        return {"colors": ["#c08040"]}


def lattice(inside):
    axis = np.arange(-0.8 + SPACING / 2, 0.8, SPACING)
    points = np.stack(np.meshgrid(axis, axis, axis[axis > 0]), axis=-1).reshape(-1, 3)
    return points[inside(*points.T)]


def ball(x, y, z, radius):
    return lattice(lambda *at: np.linalg.norm(np.transpose(at) - (x, y, z), axis=1) < radius)


def slab(depth=0.1):
    return lattice(lambda x, y, z: (np.maximum(abs(x), abs(y)) < 0.6) & (z < depth))


def heap(ctx, points, color=(GREY,) * 3, velocity=None, **collider):
    sphere = particles.SphereCollider(**{"radius": 0.2, "position": ASIDE} | collider)
    system = particles.System(ctx, len(points), model=Heap(), colliders=[sphere])
    system.add(points, velocity)
    if color:
        system.appearance.colors = [color]
    return system


def splatter(ctx, eye=ABOVE, sky=0.0, **look):
    """The sun is white, and stands toward +X at 45 degrees."""
    made = render.Splatter(ctx, SIZE, camera=render.Camera(position=eye, target=(0, 0, 0)))
    made.light = render.Light(azimuth=90, elevation=45, sun=1, sun_color=(1, 1, 1), sky=(sky,) * 3, horizon=(sky,) * 3)
    for name, value in look.items():
        setattr(made.look, name, value)
    return made


def picture(renderer, systems):
    renderer.draw(systems)
    return renderer.read() / 255


def light_at(renderer, shown, points, half=2):
    spots = renderer.view.project(np.reshape(points, (-1, 3)))[:, :2].astype(int)
    return np.squeeze([shown[y - half : y + half + 1, x - half : x + half + 1, :3].mean((0, 1)) ** 2 for x, y in spots])


def level_points(view, height):
    """Where each pixel's ray meets a level plane."""
    rows, columns = np.indices(SIZE[::-1]) + 0.5
    rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(view.matrix[:, :3]).T
    return view.position + rays * ((height - view.position[2]) / rays[..., 2:])


def assert_has_the_balls_shadow(renderer, shown, height, centre, radius):
    """A point is in the shadow if its ray to the sun passes within the radius."""
    points, sun = level_points(renderer.view, height), np.array([1, 0, 1]) / 2**0.5
    miss = np.linalg.norm(np.cross(points - centre, sun), axis=-1) - radius
    seen = (abs(points[..., :2]).max(axis=-1) < 0.55) & (points[..., 0] < centre[0] - 1.3 * radius)
    lit = np.median(shown[seen & (miss > 0), 1])
    dark = shown[..., 1] < 0.75 * lit  # half its light
    assert dark[seen & (miss < -1.5 * SPACING)].all()
    assert dark[seen & (miss > 1.5 * SPACING)].mean() < 0.03  # one grain in fifty is dark
    area = dark[seen & (miss < 1.5 * SPACING)].sum()
    assert area == pytest.approx((seen & (miss < 0)).sum(), rel=0.12) and area > 500


def test_a_heap_is_shaded_by_lamberts_law(ctx):
    renderer, angles = splatter(ctx), np.radians([-55, -30, -10, 10, 30, 45])
    shown = picture(renderer, heap(ctx, ball(0, 0, 0, 0.5)))
    normals = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)])
    light = light_at(renderer, shown, 0.5 * normals)[:, 1] / GREY**2
    expected = np.maximum(np.cos(angles - np.radians(45)), 0)
    np.testing.assert_allclose(light, expected, atol=0.08)  # which allows for the light off the ground


def test_shadows_fall_where_the_suns_rays_put_them(ctx):
    renderer, centre = splatter(ctx), (0.4, 0.1, 0.55)
    on_ground = picture(renderer, heap(ctx, ball(*centre, 0.2)))
    assert_has_the_balls_shadow(renderer, on_ground, 0, centre, 0.2)
    on_grains = picture(renderer, heap(ctx, np.vstack([slab(), ball(*centre, 0.2)])))
    assert_has_the_balls_shadow(renderer, on_grains, 0.1, centre, 0.2)
    of_collider = picture(renderer, heap(ctx, slab(), position=centre))
    assert_has_the_balls_shadow(renderer, of_collider, 0.1, centre, 0.2)


def test_a_shadow_within_a_colliders_own_is_no_darker(ctx):
    renderer, shadow = splatter(ctx, sky=0.7), (-0.35, 0, 0)
    both, alone = (heap(ctx, each, position=(0.05, 0, 0.4)) for each in (ball(0.35, 0, 0.7, 0.08), [ASIDE]))
    lights = [light_at(renderer, picture(renderer, each), shadow) for each in (both, alone)]
    np.testing.assert_allclose(*lights, rtol=0.02)


def test_a_trench_sees_less_of_the_sky(ctx):
    renderer = splatter(ctx, sky=1.0)
    renderer.light.sun = 0
    walls = lattice(lambda x, y, z: (abs(x) < 0.5) & (abs(y) < 0.4) & (z < np.where(abs(x) < 0.08, 0.1, 0.4)))
    bottom, top = light_at(renderer, picture(renderer, heap(ctx, walls)), [(0, 0, 0.1), (0.3, 0, 0.4)])[:, 1]
    assert 0.2 < bottom / top < 0.55  # the sine of its half-angle is 0.26, and its walls reflect


def test_a_lattice_of_coarse_particles_is_fine_even_grain_with_no_holes(ctx):
    renderer = splatter(ctx, eye=(0, -0.001, 0.6), background="#ff00ff", tank=False)
    shown = picture(renderer, heap(ctx, slab()))
    assert np.ptp(shown[..., :3], axis=-1).max() < 0.01  # the background is magenta
    grey = shown[..., 1] - shown[..., 1].mean()
    assert 0.02 < grey.std() < 0.08 and np.corrcoef(grey[:, 3:].ravel(), grey[:, :-3].ravel())[0, 1] < 0.15
    period = SPACING * renderer.view.focal / 0.5
    assert period > 9 and abs(grey.mean(axis=0) @ np.exp(2j * np.pi * np.arange(SIZE[0]) / period)) / SIZE[0] < 0.002


def test_grains_move_with_their_particles(ctx):
    points, pictures = ball(0, 0, 0.2, 0.15), []
    for shift in 0, 0, 0.0571:
        renderer = splatter(ctx, tank=False)
        renderer.camera = render.Camera(position=(shift, -1, 0.2), target=(shift, 0, 0.2))
        pictures.append(picture(renderer, heap(ctx, points + np.array([shift, 0, 0])))[55:95, 80:120, 1])
    np.testing.assert_array_equal(pictures[0], pictures[1])
    assert np.corrcoef(np.diff(pictures[0]).ravel(), np.diff(pictures[2]).ravel())[0, 1] > 0.85


def test_colour_size_and_softness(ctx):
    renderer, system = splatter(ctx, sky=0.7), heap(ctx, ball(0, 0, 0, 0.5), color=None)
    red, _, blue = light_at(renderer, picture(renderer, system), (0, 0, 0.5))
    assert red / blue == pytest.approx(9, rel=0.15)  # the model's own colour, squared
    system.appearance.colors, renderer.look.softness = [(GREY,) * 3], 1
    lit, shaded = light_at(renderer, picture(renderer, system), [(0.35, 0, 0.35), (-0.45, 0, 0.22)])
    assert shaded[2] / shaded[0] > 1.07 and lit[2] / lit[0] < 1.04

    pebble = heap(ctx, [(0, 0, 0.5)])
    pebble.appearance.size, renderer.look.tank, renderer.look.background = 0.4, False, (0, 0, 0)
    area = (picture(renderer, pebble)[..., 1] > 0.12).sum()
    assert area == pytest.approx(np.pi * (0.2 * renderer.view.focal / 2.5) ** 2, rel=0.05)
    pebble.appearance.colors = [(1, 1, 1, 0)]
    assert not picture(renderer, pebble)[..., :3].any()


@pytest.mark.long
@pytest.mark.parametrize("look", [{}, {"mode": "opaque"}])
def test_sand_stays_grains_beside_streaks_and_hides_those_behind_it(ctx, look):
    sand = heap(ctx, slab(), color=(0, 0.5, 0))
    sparks = particles.System(ctx, 2, appearance=particles.Appearance(streak=0.05, size=0.06, colors=["#ff0000"]))
    sparks.add([(-0.3, 0, 0.3), (0.3, 0, 0.03)], (0, 2, 0))  # one above the sand, and one in it
    sparks.step(0.05)
    renderer = splatter(ctx, glow=0, **look)
    alone, mixed = picture(splatter(ctx), sand), picture(renderer, [sand, sparks])
    assert renderer.look.mode == look.get("mode", "additive")
    (x, y), (hidden_x, _) = renderer.view.project(sparks.read().position - (0, 0.02, 0))[:, :2].astype(int)
    assert mixed[y, x, 0] > 0.5 and mixed[y - 9 : y + 9, hidden_x - 9 : hidden_x + 9, 0].max() < 0.05
    sand_only = np.s_[y + 15 : y + 35, x:hidden_x, 1]
    assert mixed[sand_only].mean() == pytest.approx(alone[sand_only].mean(), rel=0.02) and alone[sand_only].mean() > 0.2


@pytest.mark.filterwarnings("ignore:the mode is 'additive'")
def test_the_mode_follows_the_models_and_refuses_what_it_cannot_draw(ctx):
    sand, plain = heap(ctx, [(0, 0, 0.5)]), particles.System(ctx, 1)
    water = particles.System(ctx, 1, model=particles.Fluid(spacing=0.1, bounds=Heap.tank))
    mixed = ([sand, water], "surface"), ([sand, water, plain], "surface"), ([water, plain], "additive")
    for systems, mode in ([sand], "grains"), ([plain, sand], "grains"), *mixed:
        choose_mode(look := leave_mode_open(render.Look()), systems)
        assert look.mode == mode
    renderer, sand.appearance.streak = splatter(ctx, mode="grains"), 0.1
    with pytest.raises(clarion.ArgumentError, match=r"'grains' cannot draw an Appearance\.streak"):
        renderer.draw(sand)
    with pytest.raises(clarion.ArgumentError, match='"grains" needs a System'):
        renderer.draw_buffers(np.zeros((1, 3)))


@pytest.mark.long
def test_the_layers_have_depth_velocity_and_a_holdouts_hole(ctx):
    renderer = splatter(ctx, background="#00000000", tank=False)
    system = heap(ctx, slab(), velocity=(1.2, 0, 0), position=(0.3, 0, 0.3), holdout=True)
    renderer.draw(system)
    layers, points = renderer.read_layers(), level_points(renderer.view, 0.1)
    reach = abs(points[..., :2]).max(axis=-1)
    top, hole = (reach < 0.55) & (points[..., 0] < 0), np.hypot(points[..., 0] - 0.32, points[..., 1]) < 0.18
    assert (layers.color[top, 3] == 1).all() and not layers.color[hole | (reach > 0.68)].any()
    np.testing.assert_allclose(layers.depth[top], 2.9, atol=2.5 * SPACING)
    np.testing.assert_allclose(layers.velocity[top] - (1.2 / 60 * renderer.view.focal / 2.9, 0), 0, atol=0.05)
    usual = layers.color[top, :3]
    renderer.look.exposure = 8
    renderer.draw(system)
    np.testing.assert_allclose(renderer.read_layers().color[top, :3], 8 * usual, rtol=1e-3)


@pytest.mark.long
def test_the_picture_is_the_same_without_wide_atomics(ctx, monkeypatch):
    system = heap(ctx, ball(0, 0, 0.2, 0.3))
    wide = picture(splatter(ctx), system)
    monkeypatch.setattr(_renderer, "_has_wide_atomics", lambda ctx: False)
    assert (picture(splatter(ctx), system) != wide).mean() < 1e-3  # another program may round differently


@pytest.mark.long
@pytest.mark.parametrize("mode", ["grains", "surface"])
def test_glass_shows_what_it_holds_and_has_a_bright_rim(ctx, mode):
    look = render.Look(mode=mode, background=(0, 0, 0), tank=False, opacity=1, liquid=(1, 0, 0))
    kind = render.SurfaceRenderer if mode == "surface" else render.Splatter
    renderer = kind(ctx, SIZE, look, render.Camera(position=ABOVE, target=(0, 0, 0)))
    system = heap(ctx, ball(0, 0, 0.4, 0.15), color=(1, 0, 0), position=(0, 0, 0.4), radius=0.4, glass=True)
    glazed = picture(renderer, system)
    system.colliders[0].visible = False
    added = (glazed - picture(renderer, system))[..., 1]
    ring = np.hypot(*(np.indices(SIZE[::-1]).T + 0.5 - np.divide(SIZE[::-1], 2)).T)
    ring /= renderer.view.focal * 0.4 / np.sqrt(2.6**2 - 0.4**2)
    assert light_at(renderer, glazed, (0, 0, 0.55))[0] > 0.4
    assert 0.02 < np.median(added[ring < 0.3]) < 0.12 and added[(ring > 0.96) & (ring < 0.99)].mean() > 0.12
    assert not added[ring > 1.05].any()


@pytest.mark.long
def test_sand_beside_a_liquid_is_still_grains(ctx):
    class Pool(Heap):
        default_mode = "surface"

    sand = heap(ctx, ball(-0.4, 0, 0.1, 0.2), color=None)
    pool = particles.System(ctx, 20_000, model=Pool(), colliders=sand.colliders)
    pool.add(ball(0.4, 0, 0, 0.25))
    renderer = render.SurfaceRenderer(ctx, SIZE, camera=render.Camera(position=ABOVE, target=(0, 0, 0)))
    places = (-0.4, 0, 0.3), (0.4, 0, 0.25), (-0.24, 0.17, 0), (-0.24, -0.22, 0)
    dry, wet, shaded, lit = light_at(renderer, picture(renderer, [sand, pool]), places, half=0)
    assert dry[0] > 5 * dry[2] and wet[2] > 1.5 * wet[0] and shaded[0] < 0.7 * lit[0]


@pytest.mark.long
def test_jelly_is_red_and_translucent_unless_the_look_says_otherwise_and_all_three_have_a_mesh(ctx):
    renderer = render.SurfaceRenderer(ctx, SIZE, camera=render.Camera(position=ABOVE, target=(0, 0, 0)))
    for model in particles.Sand, particles.Snow, particles.Jelly:
        system = particles.System(ctx, 20_000, model=model(spacing=SPACING, bounds=Heap.tank))
        system.add(slab(0.1))
        mesh = system.surface()
        volume = np.linalg.det(mesh.vertices[mesh.triangles]).sum() / 6
        assert mesh.closed and volume == pytest.approx(1.2 * 1.2 * 0.1, rel=0.05)
    top = picture(renderer, system)[50:100, 75:125, :3]
    assert top[..., 0].mean() > 1.8 * top[..., 1].mean() and top[..., 0].std() > 0.01  # the tiles show through it
    renderer.look.liquid = "#30e030"
    top = picture(renderer, system)[50:100, 75:125, :3]
    assert top[..., 1].mean() > 1.8 * top[..., 0].mean()
    spark = particles.System(ctx, 1, appearance=particles.Appearance(colors=["#0000ff"], size=0.2))
    spark.add([(0, 0, 0.5)])
    red, green, blue = light_at(renderer, picture(renderer, [system, spark]), (0, 0, 0.6))
    assert blue > 0.3 and red + green < 0.01
