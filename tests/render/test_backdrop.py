import numpy as np
import pytest

from clarion import geometry, particles, render
from clarion.render._backdrop.backdrop import Backdrop

SIZE = (160, 120)
BLACK = (0, 0, 0)
LOOKS = {
    "additive": {"mode": "additive"},
    "opaque": {"mode": "opaque"},
    "added points": {"mode": "points"},
    "alpha sprites": {"mode": "sprites", "blend": "alpha"},
    "spheres": {"mode": "spheres"},
}


def camera(position=(0, -5, 0)):
    return render.Camera(position=position, target=(0, 0, 0))


@pytest.fixture(params=LOOKS)
def renderer(request, ctx):
    look = render.Look(**LOOKS[request.param], background=BLACK, glow=0)
    made = (render.Splatter if request.param == look.mode != "spheres" else render.SpriteRenderer)(ctx, SIZE, look)
    made.camera = camera()
    yield made
    if isinstance(made, render.SpriteRenderer):
        made.release()


@pytest.fixture
def stage(ctx):
    """Gives a system that holds colliders, without building a step for them."""

    def make(*colliders):
        system = particles.System(ctx, 1)
        system.colliders += colliders
        return system

    return make


def view_from(ctx, position=(0, -5, 0)):
    splatter = render.Splatter(ctx, SIZE, camera=camera(position))
    splatter.draw([])
    return splatter.view


def seen_points(view, layer):
    """The point that each covered pixel shows, and which pixels those are."""
    depth = layer.depth.read().astype("f8")
    rows, columns = np.nonzero(depth < 1e30)
    scaled = np.stack([columns + 0.5, rows + 0.5, np.ones(len(rows))], axis=1) * depth[rows, columns, None]
    return np.linalg.solve(view.matrix[:, :3], (scaled - view.matrix[:, 3]).T).T, (rows, columns)


def own(collider, points):
    return np.linalg.solve(collider.transform[:3, :3], (points - collider.position).T).T


PLACE = {"position": (0.2, 0.3, -0.1), "rotation": (20, 30, 40), "scale": (1, 0.6, 1.3)}


@pytest.mark.parametrize(
    ("collider", "distance"),
    [
        (particles.SphereCollider(radius=0.8, **PLACE), lambda p: np.linalg.norm(p, axis=1) - 0.8),
        (particles.BoxCollider(size=(1, 2, 0.5), **PLACE), lambda p: (abs(p) - (0.5, 1, 0.25)).max(axis=1)),
        (particles.PlaneCollider(normal=(0, -2, 1), **PLACE), lambda p: p @ (0, -2, 1)),
        (particles.MeshCollider(geometry.Mesh.primitive("cube"), **PLACE), lambda p: abs(p).max(axis=1) - 0.5),
    ],
)
def test_depths_lie_on_the_near_side_of_the_surface(ctx, stage, collider, distance):
    view = view_from(ctx)
    points, _ = seen_points(view, Backdrop(ctx).draw([stage(collider)], view, BLACK))
    assert len(points) > 1000
    np.testing.assert_allclose(distance(own(collider, points)), 0, atol=2e-4)
    assert (distance(own(collider, points + 0.01 * (view.position - points))) > 0).all()


@pytest.mark.parametrize("kind", [particles.BoxCollider, particles.SphereCollider])
def test_a_container_shows_its_far_wall_and_a_plane_is_not_seen_from_behind(ctx, stage, kind):
    view, system = (
        view_from(ctx),
        stage(kind(inside=True), particles.PlaneCollider(position=(0, -2, 0), normal=(0, 1, 0))),
    )
    depth = Backdrop(ctx).draw([system], view, BLACK).depth.read()
    assert depth[60, 80] == pytest.approx(5.5, abs=1e-3) and depth[0, 0] > 1e30


def test_a_coarse_mesh_is_shaded_like_its_shape_whatever_its_winding_or_welding(ctx, stage):
    view, ball = view_from(ctx, (0, -2.5, 1)), geometry.Mesh.primitive("sphere", 24)
    triangles = np.arange(ball.triangles.size).reshape(-1, 3)
    triangles[::3] = triangles[::3, ::-1]
    soup = geometry.Mesh(ball.vertices[ball.triangles].reshape(-1, 3), triangles)

    def painted(collider):
        return Backdrop(ctx).draw([stage(collider)], view, BLACK).film.picture.read()[35:85, 60:100].astype(int)

    exact, mesh = painted(particles.SphereCollider()), painted(particles.MeshCollider(ball))
    assert np.ptp(exact[..., 0]) > 60 and abs(mesh - exact).mean() < 1
    assert np.quantile(abs(painted(particles.MeshCollider(soup)) - mesh), 0.999) <= 1
    cube = painted(particles.MeshCollider(geometry.Mesh.primitive("cube")))
    assert np.quantile(abs(cube - painted(particles.BoxCollider())), 0.99) <= 1


def test_silhouettes_are_smooth_and_solids_cast_shadows(ctx, stage):
    view, backdrop, ball = view_from(ctx, (0, -1, 5)), Backdrop(ctx), particles.SphereCollider(position=(0, 0, 1))
    layer = backdrop.draw([stage(ball)], view, BLACK)
    assert layer.film.picture.read()[layer.depth.read() > 1e30, 0].astype(bool).sum() > 20
    floor = particles.PlaneCollider(color=(1, 1, 1))
    lit, shaded = (
        backdrop.draw([stage(*c)], view, BLACK).film.picture.read()[..., 0] for c in ([floor], [floor, ball])
    )
    column, row, _ = view.project((0.65, 0.65, 0)).astype(int)
    assert shaded[row, column] < 0.75 * lit[row, column] and shaded[110, 10] == lit[110, 10] > 0


def test_it_is_drawn_again_only_after_a_change(ctx, stage):
    cube, other = (particles.MeshCollider(geometry.Mesh.primitive("cube"), position=(x, 0, 0)) for x in (0, 1.5))
    view, backdrop, systems = view_from(ctx), Backdrop(ctx), [stage(other, cube)]
    first = backdrop.draw(systems, view, BLACK)
    cube.position, cube.bounce = cube.position, 0.1
    assert backdrop.draw(systems, view, BLACK) is first

    def depth():
        return backdrop.draw(systems, view, BLACK).depth.read()[60, 80]

    cube.position = (0, 1, 0)
    assert depth() == pytest.approx(5.5)
    cube.vertices = cube.vertices * 2
    assert depth() == pytest.approx(5)
    cube.mesh = geometry.Mesh.primitive("quad", up="y")
    assert depth() == pytest.approx(6)
    cube.visible, other.kill = False, True
    assert backdrop.draw(systems, view, BLACK) is None


@pytest.mark.parametrize("size", [0, 0.3])
def test_a_collider_shows_and_hides_only_what_is_behind_it(cloud, stage, renderer, size):
    points = [(-0.5, -1, 0), (0.5, 1, 0), (2, 1, 0)]
    wall = particles.BoxCollider(size=(2, 0.2, 2), color=(0, 0, 1))
    systems, renderer.look.point_size = [cloud(points, (1, 0, 0), size), stage(wall)], 1

    def reds():
        renderer.draw(systems)
        columns, rows, _ = renderer.view.project(points).astype(int).T
        return (renderer.read()[rows, columns, 0] > 100).tolist()

    assert reds() == [True, False, True]
    assert renderer.read()[40, 80, 2] > 100 and not renderer.read()[0, 0, :3].any()
    wall.position = (2, 0, 0)
    assert reds() == [True, True, False] and renderer.read()[40, 150, 2] > 100
    wall.visible = False
    assert reds() == [True, True, True] and not renderer.read()[40, 150, :3].any()


@pytest.mark.parametrize("height", [0.3, 4])
def test_every_particle_that_rests_on_a_floor_is_seen(cloud, stage, renderer, height):
    points = np.random.default_rng(1).uniform((-1, -1, 0), (1, 1, 0), (200, 3))
    renderer.camera, renderer.look.point_size = camera((1, -5, height)), 1
    resting = cloud(points, (1, 0, 0))
    renderer.draw(resting)
    alone = renderer.read()[..., 0] > 90
    renderer.draw([resting, stage(particles.PlaneCollider(color=(0, 0, 1)))])
    assert alone.sum() > 100
    assert (renderer.read()[alone, 0] > 90).all()
