"""Particles drawn as meshes, against rays cast in NumPy."""

import numpy as np
import pytest
from trimesh.transformations import quaternion_matrix

import clarion
from clarion import geometry, particles, render
from clarion.particles.inspection import orientations
from clarion.render._meshes import mesh_layer

SIZE, EYE = (96, 64), np.array([0.0, -10, 0])
BLACK = (0, 0, 0)
# It is far from its own origin, and no rotation maps it to itself.
SHARD = geometry.Mesh(
    np.array([(0, 0, 0), (4, 0, 0), (1, 2, 0), (1, 1, 3)]) + 50, [(0, 2, 1), (0, 1, 3), (1, 2, 3), (0, 3, 2)]
)
CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
TOWARD, AWAY = (0, -1, 0), (0, 1, 0)


def card(**surface):
    return geometry.Mesh(CORNERS, [(0, 1, 2), (0, 2, 3)], **surface)


def camera():
    return render.Camera(position=EYE, target=(0, 0, 0), fov=20)


def splatter(ctx, **look):
    made = render.Splatter(ctx, SIZE, render.Look(background=BLACK, glow=0, **look), camera())
    made.keep_layers()
    return made


def film(renderer, systems, advance=0.0):
    """Light, alpha and depth."""
    renderer.draw(systems, advance)
    color = renderer._film.color.read()
    return color[..., :3], color[..., 3], renderer._film.depth.read()


def cards(ctx, places, facing=TOWARD, color=(1, 1, 1), size=2.0, mesh=None, **parts):
    """Upright squares. Their Z axis is along `facing`."""
    look = particles.Appearance(mesh=mesh or card(), size=size, orientation="velocity")
    system = particles.System(ctx, len(places), appearance=look, **parts)
    system.add(places, facing, color=color)
    return system


def cast_rays(view, system):
    """Each pixel's coverage by its four samples and their least depth, by Möller and Trumbore's test."""
    state, mesh = system.read(), system.appearance.mesh
    unit = (mesh.vertices - mesh.bounds.mean(axis=0)) / np.ptp(mesh.bounds, axis=0).max()
    rows, columns = np.indices((2 * SIZE[1], 2 * SIZE[0])) / 2 + 0.25
    rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(view.matrix[:, :3]).T
    nearest = np.full(rows.shape, np.inf)
    for position, size, quaternion in zip(state.position, state.size, orientations(system, state), strict=True):
        placed = size * unit @ quaternion_matrix(np.roll(quaternion, 1))[:3, :3].T + position
        for a, b, c in placed[mesh.triangles]:
            across, up = np.cross(rays, c - a), np.cross(EYE - a, b - a)
            u, v, depth = np.array(np.broadcast_arrays(across @ (EYE - a), rays @ up, up @ (c - a))) / (
                across @ (b - a)
            )
            nearest = np.minimum(nearest, np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (depth > 0), depth, np.inf))
    samples = nearest.reshape(SIZE[1], 2, SIZE[0], 2)
    return np.isfinite(samples).mean(axis=(1, 3)), samples.min(axis=(1, 3))


def assert_as_cast(renderer, system, advance=0.0):
    _, alpha, depth = film(renderer, system, advance)
    coverage, nearest = cast_rays(renderer.view, system)
    assert 0.05 < coverage.mean() < 0.95
    assert (alpha != coverage).sum() <= 6 and np.abs(alpha - coverage).max() <= 0.25  # samples that lie on an edge
    both = (alpha == coverage) & (alpha > 0)
    assert (~np.isclose(depth[both], nearest[both], rtol=1e-3)).sum() <= 6


def debris(ctx, **settings):
    random = np.random.default_rng(0)
    look = particles.Appearance(mesh=SHARD, size=1.2, **settings)
    system = particles.System(
        ctx, 40, seed=2**40 + 7, appearance=look, attributes={"aim": clarion.float3, "turn": clarion.float4}
    )
    own = {"aim": random.normal(size=(24, 3)), "turn": random.normal(size=(24, 4))}
    own["aim"][:3], own["turn"][0] = [(0, 0, 0), (0, 0, 2), (0, 0, -2)], 0
    system.add(random.uniform(-2.5, 2.5, (24, 3)), random.normal(size=(24, 3)), attributes=own)
    return system


@pytest.mark.parametrize(
    "orientation", ["random", *(pytest.param(name, marks=pytest.mark.long) for name in ("velocity", "aim", "turn"))]
)
def test_outlines_and_depths_are_those_of_the_placed_triangles(ctx, orientation):
    system = debris(ctx, orientation=orientation, spin=400)
    system.advance(0.3)
    assert_as_cast(splatter(ctx), system)


@pytest.mark.long
def test_a_step_is_taken_once_and_drawn_as_it_ends(ctx):
    system, sparks = debris(ctx, spin=400, size_spread=0.5), particles.System(ctx, 1)
    renderer = splatter(ctx)
    assert_as_cast(renderer, system, advance=0.25)
    renderer.draw([sparks, system], 0.125)
    assert (system.time, sparks.time) == pytest.approx((0.375, 0.125))


def test_a_mesh_that_reaches_behind_the_camera_is_cut_there(ctx):
    floor = cards(ctx, [(0, -8, -0.4), (0, -30, 0)], facing=(0.2, 0.01, 1), size=14)
    assert_as_cast(splatter(ctx), floor)


def test_without_a_size_a_mesh_keeps_its_own(ctx):
    system = cards(ctx, [(0, 0, 0)], size=0)
    assert system.read().size == [2]
    assert_as_cast(splatter(ctx), system)


@pytest.mark.long
def test_a_gpus_tiling_and_any_order_of_particles_give_the_same_picture(ctx, wide_atomics, monkeypatch):
    random = np.random.default_rng(1)
    places = EYE + random.normal((0, 1, 0), (0.15, 0, 0.1), (60, 3)) * np.geomspace(0.6, 40, 60)[:, None]
    places[1::2], facing, colors = places[::2], random.normal(size=(60, 3)), random.random((60, 3))
    facing[1::2] = facing[::2]  # twins tie in depth everywhere

    def picture(order):
        system = cards(ctx, places[order], facing[order], colors[order], size=0.25, mesh=SHARD)
        renderer = splatter(ctx)
        renderer.draw(system)
        return renderer.read(), renderer._meshes._instances[system].tally.read()[3:]

    monkeypatch.setattr(mesh_layer.Tiling, "choose", lambda ctx: mesh_layer.Tiling(1, 0, 256, 1))
    expected, _ = picture(np.arange(60))
    assert len(np.unique(expected.reshape(-1, 4), axis=0)) > 100
    np.testing.assert_array_equal(picture(random.permutation(60))[0], expected)
    monkeypatch.setattr(mesh_layer.Tiling, "choose", lambda ctx: mesh_layer.Tiling(4, 6, 4096, 64))
    tiled, bins = picture(np.arange(60))
    assert bins.all() and np.abs(tiled.astype(int) - expected).max() <= 1


def test_a_closed_mesh_has_no_cracks(ctx):
    inside = cards(ctx, [EYE + 0.1], size=3, mesh=geometry.Mesh.primitive("sphere", 200))
    assert (film(splatter(ctx), inside)[1] == 1).all()


def test_the_tint_multiplies_vertex_colours_and_textures_whose_clear_texels_are_cut_out(ctx):
    texels = np.array([[(255, 255, 255, 255), (128, 255, 64, 200)], [(255, 255, 255, 100), (0, 0, 0, 255)]], "u1")
    texture, vertex, tint = geometry.Texture(texels, filter="nearest"), (1, 0.6, 0.8), (0.4, 1, 0.8)
    mesh = card(colors=[vertex] * 4, uv=CORNERS[:, :2] / 2 + 0.5, textures=[texture])
    renderer = splatter(ctx)
    white = film(renderer, cards(ctx, [(0, 0, 0)]))[0]
    light, alpha, _ = film(renderer, cards(ctx, [(0, 0, 0)], color=tint, mesh=mesh))
    quarters = np.ix_([23, 41], [39, 57])
    np.testing.assert_array_equal(alpha[quarters], [[1, 1], [0, 1]])
    expected = texels[..., :3] / 255 * vertex * tint * alpha[quarters][..., None]
    np.testing.assert_allclose(np.sqrt(light[quarters] / white[quarters]), expected, atol=0.01)


def test_both_sides_are_lit_alike_and_by_the_sun(ctx):
    renderer = splatter(ctx)

    def brightness(facing):
        return film(renderer, cards(ctx, [(0, 0, 0)], facing))[0][32, 48, 0]

    assert brightness(TOWARD) == pytest.approx(brightness(AWAY), abs=0.004)
    assert brightness((0, -1, 1)) > 1.2 * brightness(TOWARD) > 1.44 * brightness((0, -1, -1)) > 0.1
    plain, renderer.look.exposure = brightness(TOWARD), 0.5
    assert brightness(TOWARD) == pytest.approx(plain / 2, rel=1e-3)


@pytest.mark.parametrize("opacity", [0, 0.1, 0.6])
def test_a_faded_mesh_covers_its_share(ctx, opacity):
    """Each of 384 cards fills a square of four by four pixels."""
    renderer, side = splatter(ctx), 4 * 20 * np.tan(np.radians(10)) / SIZE[1]
    places = [(x * side, 0, z * side) for x in np.arange(-11.5, 12) for z in np.arange(-7.5, 8)]
    squares = film(renderer, cards(ctx, places, color=(1, 1, 1, opacity), size=side))[1].reshape(16, 4, 24, 4)
    assert squares.mean() == pytest.approx(opacity, abs=0.02) and np.ptp(squares) <= 0.25
    assert not np.ptp(squares, axis=(1, 3)).any()


@pytest.mark.long
@pytest.mark.parametrize("mode", ["additive", "opaque", "darts", "sprites", "spheres", "surface"])
def test_meshes_hide_and_are_hidden_by_colliders_and_other_particles(ctx, cloud, mode, request):
    """Behind a red card and before it, there are white particles above and colliders below."""
    balls = [particles.SphereCollider(radius=0.3, position=(x, -2 * x, -0.7), color="#00ff00") for x in (-0.7, 0.7)]
    wall = cards(ctx, [(0, 0, 0)], color=(1, 0, 0), size=3, colliders=balls)
    others = cloud([(x, -2 * x, 0.7) for x in (-0.7, 0.7)], size=0.4, velocity=[(1, 0, 0)] * 2)
    kind = {"sprites": render.SpriteRenderer, "spheres": render.SpriteRenderer, "surface": render.SurfaceRenderer}
    renderer = kind.get(mode, render.Splatter)(ctx, SIZE, render.Look(mode=mode, glow=0, background=BLACK), camera())
    request.addfinalizer(getattr(renderer, "release", lambda: None))
    renderer.draw([others, wall])
    picture = renderer.read()[..., :3].astype(int)

    def at(x, z):
        column, row, _ = renderer.view.project((x, -2 * x, z))
        return picture[int(row), int(column)]

    red = at(0, 0)
    assert red[0] > 150 and red[1:].max() < 10
    assert np.abs(at(-0.7, 0.7) - red).max() <= 1 and np.abs(at(-0.7, -0.7) - red).max() <= 1
    assert np.abs(at(0.7, 0.7) - red).max() > 25
    assert at(0.7, -0.7)[1] > 100 > at(0.7, -0.7)[0]


@pytest.mark.long
def test_a_mesh_may_be_changed_and_taken_away_between_frames(ctx):
    system, renderer = cards(ctx, [(0, 0, 0)]), splatter(ctx, mode="opaque")
    square = film(renderer, system)[1].sum()
    system.appearance.mesh = geometry.Mesh(CORNERS, [(0, 1, 2)])
    assert film(renderer, system)[1].sum() == pytest.approx(square / 2, rel=0.03)
    renderer.resize((192, 128))
    assert film(renderer, system)[1].sum() == pytest.approx(2 * square, rel=0.05)
    system.appearance.mesh = None
    assert film(renderer, system)[1].sum() == pytest.approx(np.pi * square, rel=0.05)


@pytest.mark.long
def test_meshes_shrink_only_when_together_they_would_cover_too_much(ctx, monkeypatch):
    monkeypatch.setattr("clarion.render._radii.MOST_PIXELS", 3e4)
    monkeypatch.setattr(mesh_layer, "MOST_PIXELS", 3e4)
    system = particles.System(ctx, 100, appearance=particles.Appearance(mesh=card(), size=2, orientation="velocity"))
    renderer, areas = splatter(ctx), []
    for count in 1, 99:
        system.add(np.zeros((count, 3)), TOWARD)
        areas.append(film(renderer, system)[1].sum())
    assert areas == pytest.approx([(2 * renderer.view.focal / 10) ** 2, 2 * 300 / np.pi], rel=0.05)


@pytest.mark.long
def test_what_cannot_be_drawn_is_refused_before_anything_moves(ctx):
    system = cards(ctx, [(0, 0, 0)])
    system.appearance.streak = 0.1
    with pytest.raises(clarion.ArgumentError, match="both a mesh and a streak"):
        splatter(ctx).draw(system, 0.1)
    system.appearance.mesh = None
    with pytest.raises(clarion.ArgumentError, match=r"'surface' cannot draw an Appearance\.streak"):
        render.SurfaceRenderer(ctx, SIZE).draw(system, 0.1)
    renderer = render.SpriteRenderer(ctx, SIZE)
    try:
        with pytest.raises(clarion.ArgumentError, match=r"'sprites' cannot draw an Appearance\.streak"):
            renderer.draw(system, 0.1)
        system.appearance = particles.Appearance(mesh=card())
        with renderer.gl_context, pytest.raises(clarion.ArgumentError, match=r"cannot draw an Appearance\.mesh"):
            render.Sprites(ctx, renderer.gl_context).draw(system, renderer.view)
    finally:
        renderer.release()
    assert system.time == 0


@pytest.mark.long
def test_sprites_are_drawn_beside_the_meshes_whose_events_feed_them(ctx, request):
    rocket = cards(ctx, [(-1, 0, 0)], facing=(1, 0, 0), color=(1, 0, 0), size=0.5)
    rocket.rules.append(particles.Rule(on_step="p.color.z = 0;"))
    smoke = particles.System(ctx, 50, emitters=[particles.EventEmitter(rocket, on="path", color="#00ff00")])
    renderer = render.SpriteRenderer(ctx, SIZE, camera=camera())
    request.addfinalizer(renderer.release)
    renderer.draw([smoke, rocket], 0.45)
    renderer.draw([smoke, rocket], 0.4)
    assert smoke.count == 8 and renderer.read()[..., 1].max() > 100
