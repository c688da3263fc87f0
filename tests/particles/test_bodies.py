"""Rigid bodies with no liquid round them: their mass, their flight, their contacts and their place in the engine."""

import math

import numpy as np
import pytest

from clarion import ArgumentError, particles, render
from clarion.geometry import Mesh
from clarion.particles import BoxCollider, MeshCollider, PlaneCollider, SphereCollider, System, World
from clarion.particles._bodies.hull import Hull
from clarion.particles._bodies.mass import Moments
from clarion.scene import CacheWriter

G = 9.81
CUBE = Mesh.primitive("cube")


class DrySolver(particles.Solver):
    def _attach(self, run):
        self.run = run

    def step(self, step):
        if step.dt and self.run.bodies.own:
            self.run.bodies.begin(step.dt)
            self.run.bodies.forecast()
            self.run.bodies.solve()
            self.run.finish_bodies(step)
        step.run()


class Dry(particles.Model):
    """Moves bodies in a tank, and never pushes them."""

    solver, _moves_bodies = DrySolver, True
    tank = ((-2, -2, 0), (2, 2, 4))


def dry(ctx, *colliders, forces=None, step=1 / 120, model=Dry):
    forces = [particles.Gravity()] if forces is None else forces
    return System(ctx, 1, model=model(max_step=step), forces=forces, colliders=colliders)


@pytest.fixture(autouse=True)
def without_the_particles_kernel(monkeypatch, request):
    """Each list of colliders would build a program, which only the particles need."""
    if "with_particles" not in request.fixturenames:
        monkeypatch.setattr("clarion.particles._core.run.Run.check_step", lambda *_: None)
        monkeypatch.setattr("clarion.particles._core.run.Run.launch_step", lambda *_: None)


@pytest.fixture
def with_particles():
    pass


def place(system, body):
    return system.pose(body)[:3, 3]


def velocity(system, body, dt=1 / 120):
    before = place(system, body)
    system.step(dt)
    return (place(system, body) - before) / dt


def moments(mesh):
    return Moments.of_hull(Hull.of(mesh), mesh.vertices.astype("f8"))


def joined(*meshes):
    starts = np.cumsum([0, *(len(each.vertices) for each in meshes)])
    triangles = [each.triangles + start for each, start in zip(meshes, starts, strict=False)]
    return Mesh(np.concatenate([each.vertices for each in meshes]), np.concatenate(triangles))


def scrambled(mesh):
    """Unwelded, with half of its triangles wound the wrong way."""
    corners = mesh.vertices[mesh.triangles]
    flips = np.random.default_rng(1).random(len(corners)) < 0.5
    corners = np.where(flips[:, None, None], corners[:, ::-1], corners)
    return Mesh(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3))


@pytest.mark.parametrize("spoil", [lambda mesh: mesh, scrambled])
def test_a_cones_mass_centre_and_inertia_are_the_textbooks(spoil):
    cone = Mesh.primitive("cone", 256)
    found = moments(spoil(cone.with_vertices(cone.vertices + np.float32([3, 0, 1]))))
    assert found.volume == pytest.approx(math.pi * 0.25 / 3, rel=1e-3)
    np.testing.assert_allclose(found.centre, (3, 0, 0.75), atol=1e-5)
    across, inertia = 3 / 20 * 0.25 + 3 / 80, found.covariance.trace() * np.eye(3) - found.covariance
    np.testing.assert_allclose(inertia, np.diag([across, across, 0.3 * 0.25]), atol=1e-4)


def test_cavities_holes_and_mirrored_parts_have_their_right_volumes():
    small, mirrored = CUBE.with_vertices(CUBE.vertices / 2), CUBE.with_vertices(2 - CUBE.vertices)
    lidless = Mesh(CUBE.vertices, CUBE.triangles[(CUBE.vertices[CUBE.triangles, 2] < 0).any(axis=1)])
    assert moments(scrambled(joined(CUBE, small))).volume == pytest.approx(7 / 8)
    assert moments(joined(CUBE, mirrored)).volume == pytest.approx(2)
    assert moments(scrambled(lidless)).volume == pytest.approx(1)


@pytest.mark.parametrize(
    ("collider", "reason"),
    [
        (BoxCollider(density=500, inside=True), "density: a container"),
        (SphereCollider(density=500, kill=True), "density: nothing pushes"),
        (MeshCollider(Mesh.primitive("quad"), density=500), "density: its shape is flat"),
        (BoxCollider(velocity=(1, 0, 0)), "velocity: applies only with a density"),
    ],
)
def test_what_cannot_be_a_body_is_refused(ctx, collider, reason):
    with pytest.raises(ArgumentError, match=reason):
        dry(ctx, collider)


def test_a_thrown_body_follows_its_parabola_and_keeps_its_angular_momentum(ctx):
    size = np.array([0.1, 0.2, 0.4])
    box = BoxCollider(size=size, position=(0, 0, 1), density=500, velocity=(1, 0, 4), angular_velocity=(20, 400, 20))
    system = dry(ctx, box, step=1 / 1000)
    system.advance(0.8)
    np.testing.assert_allclose(place(system, box), (0.8, 0, 1 + 3.2 - G * 0.32), atol=5e-3)
    inertia, turn = np.diag((size**2).sum() - size**2), system.pose(box)[:3, :3]
    system.step(1e-3)
    spin = (system.pose(box)[:3, :3] @ turn.T)[[2, 0, 1], [1, 2, 0]] / 1e-3
    np.testing.assert_allclose(turn @ inertia @ turn.T @ spin, inertia @ np.radians([20, 400, 20]), atol=0.015)
    assert box.position == (0, 0, 1)


@pytest.mark.parametrize(
    "force",
    [
        particles.Drag(1, quadratic=2),
        particles.Wind((0, 2, 0), drag=3),
        particles.Attractor((1, 0, 2), radius=0.5),
        particles.Vortex((0.5, 0, 0), pull=1),
        particles.Gravity((0, 3, 0), within=particles.Region(size=(0.2, 9, 9), falloff=0.2)),
    ],
    ids=lambda force: force.kind,
)
@pytest.mark.long
def test_a_force_moves_a_body_as_it_does_a_particle(ctx, with_particles, force):
    ball = SphereCollider(radius=0.01, position=(0, 0, 2), density=1, velocity=(1, 0, 0))
    system, dust = dry(ctx, ball, forces=[force]), System(ctx, 1, forces=[force])
    dust.add([(0, 0, 2)], (1, 0, 0))
    for _ in range(250):
        World([system, dust]).step(0.002)
    np.testing.assert_allclose(place(system, ball), dust.read().position[0], atol=3e-3)


def test_a_ball_bounces_to_the_square_of_its_bounce(ctx):
    ball = SphereCollider(radius=0.1, position=(0, 0, 1.1), density=500, bounce=0.7)
    system, heights = dry(ctx, ball), []
    for _ in range(130):
        system.step(1 / 120)
        heights.append(place(system, ball)[2] - 0.1)
    assert min(heights) == pytest.approx(0, abs=1e-5)
    assert max(heights[60:]) == pytest.approx(0.49, rel=0.05)


def test_two_bodies_keep_their_momentum_and_part_as_their_bounce_says(ctx):
    light = SphereCollider(radius=0.1, position=(-0.5, 0, 1), density=100, velocity=(3, 0, 0), bounce=0.5)
    heavy = SphereCollider(radius=0.05, scale=2, position=(0, 0, 1), density=300, bounce=1)
    system = dry(ctx, light, heavy, forces=[])
    system.advance(0.3)
    np.testing.assert_allclose([velocity(system, light)[0], velocity(system, heavy)[0]], (-0.375, 1.125), atol=1e-3)


@pytest.mark.parametrize(("friction", "expected"), [(0.2, G * (0.5 - 0.2 * math.sqrt(0.75))), (0.7, 0)])
def test_a_box_slides_down_a_slope_or_sticks_by_coulombs_law(ctx, friction, expected):
    slope = PlaneCollider(rotation=(0, 30, 0), position=(0, 0, 2), friction=friction)
    box = BoxCollider(size=(0.3, 0.3, 0.1), density=500)
    box.transform = slope.transform @ BoxCollider(position=(0, 0, 0.05)).transform
    system = dry(ctx, box, slope)
    system.advance(0.5 - 1 / 120)
    assert np.linalg.norm(velocity(system, box)) == pytest.approx(expected * 0.5, abs=0.01)


def test_a_sliding_ball_starts_to_roll_at_five_sevenths_of_its_speed(ctx):
    ball = SphereCollider(radius=0.1, position=(-1.5, 0, 0.1), density=500, velocity=(2, 0, 0), friction=0.5)
    system = dry(ctx, ball)
    system.advance(0.13)
    assert velocity(system, ball)[0] == pytest.approx(2 * 5 / 7, rel=0.02)


SUPPORTS = {
    "box": lambda: BoxCollider(size=(3, 3, 0.02), position=(0, 0, 0.99)),
    "sheet": lambda: MeshCollider(Mesh.primitive("quad"), scale=(3, 3.5, 1), position=(0, 0, 1)),
    "closed mesh": lambda: MeshCollider(scrambled(CUBE), scale=(3, 3, 0.5), position=(0, 0, 0.75)),
    "container": lambda: BoxCollider(size=2, position=(0, 0, 2), inside=True),
    "mesh container": lambda: MeshCollider(CUBE, scale=2, position=(0, 0, 2), inside=True),
}
SHAPES = {
    "box": lambda **settings: BoxCollider(size=0.2, **settings),
    "ball": lambda **settings: SphereCollider(radius=0.1, **settings),
    "ellipsoid": lambda **settings: SphereCollider(radius=0.1, scale=(2, 2.5, 1), **settings),
    "mesh": lambda **settings: MeshCollider(scrambled(CUBE), scale=(0.2, -0.2, 0.2), **settings),
}


@pytest.mark.parametrize(
    "support", [pytest.param(name, marks=[pytest.mark.long] * (name != "sheet")) for name in SUPPORTS]
)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_body_that_is_thrown_down_comes_to_rest_on_top(ctx, shape, support):
    body = SHAPES[shape](density=500, friction=0.8, bounce=0.2, position=(0, 0, 1.5), velocity=(0, 0, -5))
    body.rotation = (0, 0, 0) if shape == "ellipsoid" else (20, 30, 10)
    system = dry(ctx, body, SUPPORTS[support](), step=1 / 90)
    system.advance(3 if shape == "ellipsoid" else 2)
    assert place(system, body)[2] == pytest.approx(1.1, abs=2e-3)
    assert np.linalg.norm(velocity(system, body)) < 1e-4


@pytest.mark.parametrize("make", [SHAPES["box"], SHAPES["mesh"]])
def test_a_stack_stands_still(ctx, make):
    boxes = [make(position=(0, 0, 0.1 + 0.205 * k), density=500, friction=0.5, bounce=0) for k in range(4)]
    system = dry(ctx, *boxes)
    system.advance(1.5)
    np.testing.assert_allclose(place(system, boxes[-1]), (0, 0, 0.7), atol=4e-3)
    assert np.linalg.norm(velocity(system, boxes[-1])) < 1e-3


def test_a_plank_balances_on_a_post_and_a_ball_settles_in_a_bowl(ctx):
    post = MeshCollider(Mesh.primitive("cylinder", 12), scale=(0.02, 0.02, 1), position=(1, 1, 0.5))
    plank = BoxCollider(size=(1, 0.5, 0.05), position=(1, 1, 1.1), density=500, friction=0.5, bounce=0)
    bowl = MeshCollider(Mesh.primitive("bowl", 32), position=(-1, -1, 1))
    ball = SphereCollider(radius=0.1, position=(-0.8, -1, 1.3), density=500, bounce=0, friction=2)
    system = dry(ctx, post, plank, bowl, ball, forces=[particles.Gravity(), particles.Drag(3)])
    system.advance(3)
    np.testing.assert_allclose(place(system, plank), (1, 1, 1.025), atol=3e-3)
    assert place(system, ball)[2] == pytest.approx(1 + bowl.mesh.bounds[0, 2] + 0.1, abs=5e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_bodies_that_start_in_each_other_part_gently(ctx, shape):
    one, other = (SHAPES[shape](position=(0.01 * k, 0, 1 + 0.08 * k), density=500) for k in range(2))
    system = dry(ctx, one, other, forces=[])
    system.advance(1)
    assert 0.195 < np.linalg.norm(place(system, one) - place(system, other)) < 0.35


def test_ballast_rights_a_ball(ctx):
    ball = SHAPES["ball"](position=(0, 0, 0.1), rotation=(120, 0, 0), density=500, center_of_mass=(0, 0, -0.06))
    system = dry(ctx, ball, forces=[particles.Gravity(), particles.Drag(20)])
    system.advance(3)
    assert system.pose(ball)[2, 2] > 0.9


def test_a_usd_cache_has_each_bodys_shape_and_motion(ctx, tmp_path):
    from pxr import Usd, UsdGeom

    box = BoxCollider(size=(0.2, 0.4, 0.6), position=(0, 0, 3), density=500, angular_velocity=(90, 30, 0))
    mesh = MeshCollider(Mesh(CUBE.vertices, CUBE.triangles, CUBE.vertices + 0.5), position=(1, 1, 1), density=500)
    system, poses = dry(ctx, BoxCollider(position=(-1, -1, 0)), box, mesh), []
    with CacheWriter(tmp_path / "cache.usdc") as writer:
        for _ in range(3):
            system.advance(0.1)
            writer.write(system)
            poses.append([system.pose(box) @ np.diag([0.1, 0.2, 0.3, 1]), system.pose(mesh)])
    stage = Usd.Stage.Open(str(tmp_path / "cache.usdc"))
    cube, shape = (stage.GetPrimAtPath(f"/Particles/system0_body{place}") for place in (1, 2))
    found = [
        [np.array(UsdGeom.XformCache(k).GetLocalToWorldTransform(each)).T for each in (cube, shape)] for k in range(3)
    ]
    np.testing.assert_allclose(found, poses)
    assert UsdGeom.Cube(cube).GetSizeAttr().Get() == 2 and not stage.GetPrimAtPath("/Particles/system0_body0")
    np.testing.assert_array_equal(UsdGeom.Mesh(shape).GetPointsAttr().Get(), CUBE.vertices)
    np.testing.assert_allclose(UsdGeom.Mesh(shape).GetDisplayColorAttr().Get(), CUBE.vertices + 0.5, atol=1e-6)


def test_only_a_body_is_drawn_in_its_meshs_colours(ctx):
    green = MeshCollider(Mesh(CUBE.vertices, CUBE.triangles, [(0, 1, 0)] * len(CUBE.vertices)), position=(0, 0, 1))
    system = dry(ctx, green)
    renderer = render.Splatter(ctx, (64, 32), camera=render.Camera(position=(0, -6, 1), target=(0, 0, 1)))
    for green.density in None, 500:
        renderer.draw(system)
        red, middle = renderer.read()[16, 32, :2].astype(int)
        assert (middle > red + 60) == bool(green.density)


def test_a_moving_collider_carries_and_pushes_bodies(ctx):
    lift = BoxCollider(size=(1, 1, 0.1), position=(0, 1, 0.5), friction=1)
    wall = MeshCollider(Mesh.primitive("quad"), rotation=(0, 90, 0), position=(-0.2, -1, 0.4))
    carried = BoxCollider(size=0.2, position=(0, 1, 0.65), density=500, bounce=0, velocity=(0.5, 0, 0))
    pushed = BoxCollider(size=0.2, position=(0, -1, 0.1), density=500, bounce=0, friction=0.2)
    system = dry(ctx, lift, wall, carried, pushed)
    lift.position, wall.position = (0.5, 1, 1), (1.3, -1, 0.4)
    system.advance(1)
    np.testing.assert_allclose(place(system, carried), (0.5, 1, 1.15), atol=5e-3)
    np.testing.assert_allclose(place(system, pushed), (1.4, -1, 0.1), atol=5e-3)


def test_settings_restart_a_body_only_when_they_change(ctx):
    ball = SphereCollider(radius=0.1, position=(0, 0, 3), density=500)
    system = dry(ctx, ball)
    system.advance(0.2)
    fallen = system.pose(ball)
    ball.position, ball.color, ball.density = (0, 0, 3), "#ff0000", 100
    assert system.pose(ball) is fallen
    ball.velocity = (1, 0, 0)
    np.testing.assert_allclose(velocity(system, ball), (1, 0, -G / 120), atol=1e-5)
    ball.position = (1, 0, 3)
    assert tuple(place(system, ball)) == (1, 0, 3)
    for restart in ball.teleport, system.reset:
        system.advance(0.2)
        assert place(system, ball)[2] < 2.9
        restart()
        assert tuple(place(system, ball)) == (1, 0, 3)
    system.advance(0.2)
    ball.density, ball.velocity = None, (0, 0, 0)
    system.advance(0.2)
    assert tuple(place(system, ball)) == (1, 0, 3)
    with pytest.raises(ArgumentError, match="one of this system's colliders"):
        system.pose(BoxCollider())


def test_a_heap_repeats_across_a_checkpoint_and_stays_shared(ctx, tmp_path):
    class Saved(Dry, kind="test-dry"):
        pass

    bodies = [
        make(position=(0.03 * k, 0, 0.2 + 0.3 * k), rotation=(9 * k, 20, 0), density=500, friction=0.4)
        for k, make in enumerate(SHAPES.values())
    ]
    world = World([System(ctx, 1, colliders=bodies[1:2]), dry(ctx, *bodies, model=Saved)])
    world.advance(0.6)
    world.save(tmp_path / "heap.clarion")
    loaded = World.load(ctx, tmp_path / "heap.clarion")
    poses = []
    for each in world, loaded:
        each.advance(0.5)
        poses.append([system.pose(body) for system in each for body in system.colliders])
    np.testing.assert_array_equal(*poses)
    np.testing.assert_array_equal(poses[1][0], poses[1][2])


def test_other_systems_and_renderers_meet_a_body_where_it_is(ctx, with_particles):
    bat = BoxCollider(size=0.4, position=(-1, 0, 1), density=500, velocity=(2, 0, 0), bounce=1, color="#ff0000")
    mover, dust = dry(ctx, bat, forces=[], step=1 / 50), System(ctx, 1, colliders=[bat])
    dust.add([(0, 0, 1)])
    with pytest.raises(ArgumentError, match=r"BoxCollider\.density: Ballistic cannot move a rigid body"):
        dust.advance(0.1)
    renderer = render.Splatter(ctx, (64, 32), camera=render.Camera(position=(0, -6, 1), target=(0, 0, 1)))
    centres = []
    for seconds in 0, 0.5:
        renderer.draw(World([dust, mover]), advance=seconds)
        picture = renderer.read().astype(int)
        centres.append(np.nonzero(picture[..., 0] > picture[..., 1] + 40)[1].mean())
    assert centres[0] < 27 and centres[1] == pytest.approx(31.5, abs=0.6)
    np.testing.assert_allclose(dust.read().velocity[0], (4, 0, 0), atol=1e-3)
