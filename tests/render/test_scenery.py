"""Holdouts and ray-traced solids among particles."""

import numpy as np
import pytest

from clarion import ArgumentError, particles, render
from clarion.render._backdrop.backdrop import Backdrop
from clarion.render._backdrop.motion import ColliderMotion
from clarion.render.renderers import release, renderer_for

SIZE, EYE = (96, 64), np.array([0, -6, 0])
BLUE, RED, GREEN = (0.2, 0.2, 0.6), (1, 0, 0), (0, 1, 0)
LOOKS = {
    "additive": {"mode": "additive"},
    "opaque": {"mode": "opaque"},
    "darts": {"mode": "darts"},
    "points": {"mode": "points"},
    "alpha sprites": {"mode": "sprites", "blend": "alpha"},
    "spheres": {"mode": "spheres"},
    "surface": {"mode": "surface", "opacity": 1, "liquid": RED},
}
BEHIND, BEFORE, BESIDE = (-0.4, 2, 0), (0.4, -2, 0), (2.4, 2, 0)  # a ball of radius 1 at the origin
MIRROR = render.Sphere(position=(0, 0, -99), material="metal")  # unseen; with it, all the tests use the same kernels


@pytest.fixture
def make(ctx):
    made = []

    def make(name="opaque", **settings):
        look = render.Look(**LOOKS[name] | {"background": BLUE, "glow": 0} | settings)
        made.append(renderer_for(ctx, SIZE, look, render.Camera(position=EYE, target=(0, 0, 0)), None))
        return made[-1]

    yield make
    for renderer in made:
        release(renderer)


def drawn(renderer, systems, advance=0.0):
    renderer.draw(systems, advance)
    return renderer.read().astype(int)


def at(renderer, picture, point):
    x, y, _ = renderer.view.project(point)
    return picture[int(y), int(x)]


def is_red(renderer, picture, *points):
    return [bool(at(renderer, picture, point)[0] > 90) for point in points]


def rays(view):
    rows, columns = np.indices(SIZE[::-1]) + 0.5
    return np.stack([columns, rows, np.ones_like(rows)], -1) @ np.linalg.inv(view.matrix[:, :3]).T


def unit_ball(view):
    """For each pixel, how far its ray passes from the origin, and the depth at which it meets a ball of radius 1."""
    along = rays(view)
    squares = (along**2).sum(-1)
    closest = along @ -EYE / squares
    miss = np.linalg.norm(EYE + along * closest[..., None], axis=-1)
    return miss, closest - np.sqrt(np.maximum(1 - miss**2, 0) / squares)


@pytest.mark.parametrize("name", LOOKS)
def test_a_holdout_hides_particles_and_leaves_the_background(make, cloud, name):
    renderer, system = make(name), cloud([BEHIND, BEFORE, BESIDE], RED, size=0.3)
    assert is_red(renderer, drawn(renderer, system), BEHIND, BEFORE, BESIDE) == [True, True, True]
    system.colliders.append(particles.SphereCollider(radius=1, color=GREEN, holdout=True, visible=False))
    picture = drawn(renderer, system)
    assert is_red(renderer, picture, BEHIND, BEFORE, BESIDE) == [False, True, True]
    assert (picture[22:42, 34:48] == (51, 51, 153, 255)).all()


@pytest.mark.parametrize("name", LOOKS)
def test_solids_and_particles_hide_each_other(make, cloud, name):
    renderer, system = make(name), cloud([BEHIND, BEFORE, BESIDE], RED, size=0.3)
    ball = render.Sphere(radius=1, color=GREEN, material="matte")
    renderer.solids = [ball, MIRROR]
    picture = drawn(renderer, system)
    assert is_red(renderer, picture, BEHIND, BEFORE, BESIDE) == [False, True, True]
    assert at(renderer, picture, BEHIND)[1] > 150
    assert (picture[:, :20] == (51, 51, 153, 255)).all()
    ball.material = "glass"
    picture = drawn(renderer, system)
    assert is_red(renderer, picture, BEHIND, BEFORE, BESIDE) == [True, True, True]
    assert at(renderer, picture, (0, 0, 0.6))[2] < 100  # the background, through green glass


def test_a_holdout_shows_nothing_of_itself_through_a_liquid(make, cloud):
    pool = cloud(np.indices((16, 4, 16)).reshape(3, -1).T * 0.1 - (0.75, 0.5, 0.75), size=0.1)
    pool.colliders.append(box := particles.BoxCollider(size=(1, 0.4, 1), position=(0, 0.5, 0), holdout=True))
    renderer, pictures = make("surface", opacity=0, liquid=(1, 1, 1)), []
    for box.color in RED, GREEN:
        pictures.append(drawn(renderer, pool))
    assert np.array_equal(*pictures)
    assert pictures[0][28:36, 44:52, 2].mean() == pytest.approx(153, abs=8)
    renderer.look.background = "#00000000"
    assert drawn(renderer, pool)[28:36, 44:52, 3].max() < 40
    box.holdout = False
    assert drawn(renderer, pool)[28:36, 44:52, 3].min() == 255


def test_the_layers_hold_the_nearest_of_solids_colliders_and_holdouts(make, cloud):
    renderer, system = make(background="#00000000"), cloud([BESIDE], RED, size=0.3)
    renderer.keep_layers()
    renderer.solids = [render.Sphere(radius=1, color=GREEN, material="matte"), MIRROR]
    system.colliders += [
        particles.BoxCollider(size=(4, 0.2, 4), position=(-2.5, -2, 0), holdout=True),  # before the ball's left
        particles.BoxCollider(size=(4, 0.2, 4), position=(0, -1.5, 2.5)),  # before its top
        particles.SphereCollider(radius=1, color=RED),  # in its place
    ]
    picture, layers = drawn(renderer, system), renderer.read_layers()
    miss, depth = unit_ball(renderer.view)
    along = rays(renderer.view)
    left, top = along[..., 0] * 3.9 + 0.5, along[..., 2] * 4.4 - 0.5
    on_ball = (miss < 0.9) & (left > 0.1) & (top < -0.1)
    assert on_ball.sum() > 300
    np.testing.assert_allclose(layers.depth[on_ball], depth[on_ball], atol=1e-4)
    assert (picture[on_ball][:, [0, 3]] == (0, 255)).all()
    np.testing.assert_allclose(layers.depth[(miss < 0.9) & (left > 0.1) & (top > 0.1)], 4.4, atol=1e-4)
    assert not picture[left < -0.1].any() and not layers.color[left < -0.1].any()
    assert np.isposinf(layers.depth[left < -0.1]).all()


@pytest.mark.long
def test_still_solids_converge_on_the_ray_tracers_picture_and_are_then_left_alone(ctx, make, cloud):
    renderer, system = make(), cloud([BESIDE], RED, size=0.3)
    renderer.solids, renderer.solid_samples = (
        [render.Sphere(radius=1, material="metal"), render.Floor(position=(0, 0, -1), fade=3)],
        100,
    )
    counts = []
    for _ in range(4):
        renderer.draw(system)
        counts.append(renderer._solid_layer.tracer.samples)
    assert counts == [100, 200, 256, 256]
    with ctx.profile() as profile:
        picture = drawn(renderer, system)
    assert "resolve" in str(profile) and "trace" not in str(profile) and "merge" not in str(profile)

    tracer = render.RayTracer(ctx, SIZE, camera=renderer.camera, background=BLUE)
    tracer.keep_layers()
    tracer.draw(renderer.solids, samples=256)
    np.testing.assert_allclose(picture[:, :70], tracer.read()[:, :70], atol=1)
    np.testing.assert_allclose(renderer.read_layers().color[:, :70, 3], 1)
    np.testing.assert_allclose(renderer.read(), picture, atol=1)  # drawn again for its layers, it is as refined
    renderer.light.exposure = 0.5
    assert drawn(renderer, system)[20:44, 36:60].mean() < picture[20:44, 36:60].mean() - 10


def test_the_camera_frames_solids_and_particles_together(ctx, cloud):
    renderer = render.Splatter(ctx, SIZE, render.Look(mode="opaque"))
    renderer.solids = render.Sphere(radius=1, position=(4, 0, 3), material="metal")
    points = np.array([(-1, 0, 0), (0, 0, 0.2), (0, 0.1, 0)])
    for systems, shown in ([], []), (cloud(points, size=0.3), points):
        renderer.draw(systems)
        x, y, _ = renderer.view.project([*shown, (4, 0, 4), (4, 0, 2), (5, 0, 3)]).T
        assert x.min() > 0 and x.max() < SIZE[0] and y.min() > 0 and y.max() < SIZE[1]
        assert np.ptp(y) > SIZE[1] / 3


@pytest.mark.long
def test_a_blurred_solid_covers_as_much_as_in_the_ray_tracer(ctx, make, cloud):
    renderer, system = make(samples=64), cloud([BESIDE], RED, size=0.3)
    renderer.camera.shutter, renderer.solid_samples = 180, 256
    tracer = render.RayTracer(ctx, SIZE, camera=renderer.camera, background=BLUE)
    renderer.solids = ball = render.Sphere(radius=0.6, material="metal")
    renderer.keep_layers()
    tracer.keep_layers()
    for ball.position in (-3, 0, 0), (-0.5, 0, 0):
        renderer.draw(system, 0.1)
        tracer.draw(ball, 0.1, samples=256)
    alpha, expected = (each._film.color.read()[:, :70, 3] for each in (renderer, tracer))
    assert ((expected > 0.1) & (expected < 0.9)).sum() > 400
    assert np.abs(alpha - expected).max() < 0.12


def test_users_buffers_are_hidden_by_solids(make):
    renderer = make()
    renderer.solids = render.Sphere(radius=1, color=GREEN, material="metal")
    renderer.draw_buffers(np.array([BEHIND, BEFORE], "f4"), sizes=np.full(2, 0.3, "f4"))
    assert is_red(renderer, renderer.read(), BEHIND, BEFORE) == [False, True]


def test_colliders_have_their_screen_velocity(ctx, make):
    renderer, system = make(), particles.System(ctx, 1)
    box = particles.BoxCollider(size=(2, 0.5, 2), position=(0.2, 0, 0), rotation=(0, 10, 0))
    system.colliders.append(box)
    renderer.camera.position = (0.3, -6, 0.2)
    renderer.draw([])
    last_view, renderer.camera.position = renderer.view, EYE
    renderer.draw([])
    last_pose = particles.BoxCollider().transform
    layer = Backdrop(ctx).draw([system], renderer.view, BLUE, linear=True, earlier=(last_view, {box: last_pose}))
    depth, velocity = layer.depth.read(), layer.film.velocity.read()
    points = EYE + (rays(renderer.view) * depth[..., None])[depth < 100]
    own = np.linalg.solve(box.transform[:3, :3], (points - box.position).T).T
    expected = (renderer.view.project(points) - last_view.project(own))[:, :2]
    assert len(points) > 500
    np.testing.assert_allclose(velocity[depth < 100], expected, atol=1e-3)
    assert not velocity[:, :10].any()


def test_a_collider_moves_steadily_through_a_frame_and_beyond(ctx):
    box, ball = particles.BoxCollider(position=(1, 0, 0)), particles.SphereCollider()
    system = particles.System(ctx, 1, colliders=[box, ball])
    box.position, box.rotation, ball.position = (3, 0, 0), (0, 0, 40), (0, 0, 5)
    ball.teleport()
    motion = ColliderMotion([system], 0.1)
    for ago, share in (0.1, 0), (0.025, 0.75), (0, 1), (-0.05, 1.5):
        expected = particles.BoxCollider(position=(1 + 2 * share, 0, 0), rotation=(0, 0, 40 * share))
        np.testing.assert_allclose(motion.poses(ago)[box], expected.transform, atol=1e-12)
        np.testing.assert_array_equal(motion.poses(ago)[ball], ball.transform)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"solids": [particles.SphereCollider()]}, "Splatter.solids: expected a MeshSolid, a Sphere or a Floor"),
        ({"solids": None}, "Splatter.solids: .* got NoneType"),
        ({"light": "noon"}, "Splatter.light: expected a Light"),
        ({"solid_samples": 0}, "Splatter.solid_samples"),
    ],
)
def test_wrong_settings_are_named(make, settings, words):
    renderer = make()
    vars(renderer).update({"solids": render.Sphere()} | settings)
    with pytest.raises(ArgumentError, match=words):
        renderer.draw([])
