"""Contacts with colliders that turn, shake and squeeze, against the formulas of mechanics."""

import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh

CUBE, BALL, QUAD = Mesh.primitive("cube"), Mesh.primitive("sphere", 24), Mesh.primitive("quad")


def loose(ctx, position, *colliders, velocity=None, gravity=-9.81):
    system = ps.System(ctx, len(position), forces=[ps.Gravity(acceleration=(0, 0, gravity))], colliders=colliders)
    system.add(position, velocity)
    return system


def cloud(count, reach, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 3)) * reach


def own_space(collider, points):
    return (points - collider.transform[:3, 3]) @ np.linalg.inv(collider.transform[:3, :3]).T


def drum(kind, **settings):
    """A closed box of 1 m, and the function that turns it to so many degrees about X."""
    box = ps.BoxCollider(inside=True, **settings) if kind == "box" else ps.MeshCollider(CUBE, **settings)

    def turn(degrees):
        if kind == "vertices":
            box.vertices = CUBE.vertices @ ps.PointEmitter(rotation=(degrees, 0, 0)).transform[:3, :3].T
        else:
            box.rotation = (degrees, 0, 0)

    return box, turn


@pytest.mark.parametrize("bounce", [0, 0.5])
@pytest.mark.parametrize("kind", ["box", "mesh", "vertices"])
def test_particles_flung_into_the_corners_of_a_drum_have_its_velocity(ctx, kind, bounce):
    box, turn = drum(kind, bounce=bounce, friction=0.1)
    system = loose(ctx, cloud(100, 0.45), box)
    for step in range(1, 301):
        turn(6 * step)
        system.step(1 / 60)
        if step % 10 == 0:
            assert np.linalg.norm(system.read().velocity, axis=1).max() < 9  # twice a corner's speed
    state = system.read()
    cornered = (np.abs(np.abs(state.position[:, 1:]) - 0.5) < 0.01).all(axis=1)
    assert cornered.mean() > 0.95  # Friction can keep a few near the middle of a wall.
    slip = np.linalg.norm(state.velocity - np.cross((2 * np.pi, 0, 0), state.position), axis=1)[cornered]
    # Vertices move in straight lines, so their velocity is that of half a step ago.
    assert slip.max() < (0.5 if kind == "vertices" else 0.08)


@pytest.mark.parametrize("kind", ["box", "mesh", "vertices"])
def test_particles_slide_freely_along_the_corners_of_a_drum(ctx, kind):
    box, turn = drum(kind, bounce=0)
    start = cloud(20, (0.02, 0, 0)) + np.array([-0.4, 0.4999, 0.4999])
    system = loose(ctx, start, box, velocity=np.cross((2 * np.pi, 0, 0), start) + np.array([0.5, 0, 0]))
    for step in range(1, 61):
        turn(6 * step)
        system.step(1 / 60)
    # In the very corner of a deforming mesh, a particle may use up a step's contacts and wait for the next.
    atol = 0.02 if kind == "vertices" else 2e-3
    np.testing.assert_allclose(system.read().position, start + np.array([0.5, 0, 0]), atol=atol)


def rough_table(kind, bounce):
    settings = {"bounce": bounce, "friction": 1}
    if kind == "plane":
        return ps.PlaneCollider(**settings)
    shape = {"scale": (4, 4, 0.1), "position": (0, 0, -0.05)} | settings
    return ps.BoxCollider(**shape) if kind == "box" else ps.MeshCollider(CUBE, **shape)


@pytest.mark.parametrize("bounce", [0, 0.5])
@pytest.mark.parametrize("kind", ["plane", "box", "mesh"])
def test_particles_ride_a_rough_turntable_without_drifting(ctx, kind, bounce):
    table, spin = rough_table(kind, bounce), 2.5  # rad/s; at 1 m, friction has 9.8 m/s² to give and 6.3 are needed
    start = cloud(50, (0.7, 0.7, 0)) + np.array([0, 0, 1e-4])
    system = loose(ctx, start, table, velocity=np.cross((0, 0, spin), start))
    for frame in range(1, 91):
        table.rotation = (0, 0, np.degrees(spin * frame / 30))
        system.advance(1 / 30)
    state = system.read()
    np.testing.assert_allclose(
        state.position, start @ ps.PointEmitter(rotation=table.rotation).transform[:3, :3].T, atol=2e-3
    )
    np.testing.assert_allclose(state.velocity, np.cross((0, 0, spin), state.position), atol=5e-3)


@pytest.mark.parametrize("kind", ["plane", "box", "mesh"])
def test_particles_ride_a_rough_table_that_speeds_up(ctx, kind):
    table, start = rough_table(kind, 0.5), cloud(50, (0.7, 0.7, 0)) + np.array([0, 0, 1e-5])
    system = loose(ctx, start, table)
    for step in range(1, 61):
        table.position = (2 * (step / 60) ** 2, 0, table.position[2])
        system.step(1 / 60)
    np.testing.assert_allclose(system.read().position, start + np.array([2, 0, 0]), atol=2e-3)


@pytest.mark.parametrize("kind", ["plane", "box", "mesh"])
def test_a_bead_on_a_smooth_paddle_runs_out_as_the_hyperbolic_cosine(ctx, kind):
    paddle, spin = rough_table(kind, 0), 2.0
    paddle.friction, paddle.position = 0, (0, 0, 0)
    top = 0 if kind == "plane" else 0.05
    start = np.array([[0, 0.4, top + 1e-5]])
    system = loose(ctx, start, paddle, velocity=np.cross((spin, 0, 0), start) + np.array([0, 0.8, 0]), gravity=0)
    for step in range(1, 43):
        paddle.rotation = (np.degrees(spin * step / 60), 0, 0)
        system.step(1 / 60)
    along = own_space(paddle, system.read().position)[0, 1] * paddle.scale[1]
    assert along == pytest.approx(0.4 * np.cosh(1.4) + 0.4 * np.sinh(1.4), rel=0.02)


@pytest.mark.parametrize("inside", [False, True])
def test_spin_makes_no_difference_to_a_smooth_ball(ctx, inside):
    def run(degrees_a_step):
        ball = ps.SphereCollider(radius=1, inside=inside, bounce=0)
        start = cloud(50, (0.2, 0.2, 0)) + np.array([0.3, 0, -1 if inside else 1])
        system = loose(ctx, start / np.linalg.norm(start, axis=1, keepdims=True), ball)
        for step in range(1, 31):
            ball.rotation = (degrees_a_step * step, 0, 0)
            system.step(1 / 60)
        return system.read()

    still, spinning = run(0), run(6)
    np.testing.assert_allclose(spinning.position, still.position, atol=0.02)
    np.testing.assert_allclose(spinning.velocity, still.velocity, atol=0.15)


@pytest.mark.parametrize("fps", [24, 60, 240])
def test_a_fast_blade_throws_a_particle_at_twice_its_own_speed(ctx, fps):
    blade, spin = ps.BoxCollider(size=(1, 4, 0.01), bounce=1), np.radians(600)
    start = np.array([[0, np.cos(0.6), np.sin(0.6)]])
    system = loose(ctx, start, blade, gravity=0)
    for step in range(1, fps // 12 + 1):
        blade.rotation = (600 * step / fps, 0, 0)
        system.step(1 / fps)
    np.testing.assert_allclose(system.read().velocity, 2 * np.cross((spin, 0, 0), start), atol=0.5)


FLOORS = {
    "plane": ps.PlaneCollider,
    "thin box": lambda: ps.BoxCollider(size=(100, 100, 0.01), position=(0, 0, -0.005)),
    "mesh": lambda: ps.MeshCollider(QUAD, scale=100),
}
PRESSES = {"ball": ps.SphereCollider, "box": ps.BoxCollider, "mesh": lambda **at: ps.MeshCollider(BALL, **at)}


@pytest.mark.long
@pytest.mark.parametrize(
    ("floor", "press"),
    [("mesh", "ball"), ("mesh", "box"), ("mesh", "mesh"), ("thin box", "ball"), ("plane", "mesh")],
)
def test_a_floor_holds_what_is_pressed_into_it(ctx, floor, press):
    for depth, roll in (0, 0), (0.01, 0), (0.05, 0), (0.02, 9):
        ball = PRESSES[press](position=(0, 0, 1))
        system = loose(ctx, cloud(200, (0.3, 0.3, 0)) + np.array([0, 0, 0.01]), ball, FLOORS[floor]())
        heights = np.linspace(1, 0.5 - depth, 16)
        for frame, height in enumerate([*heights, *[heights[-1]] * 5, *heights[::-3]]):
            ball.position, ball.rotation = (0, 0, height), (roll * frame, 0, 0)
            system.advance(1 / 30)
            state = system.read()
            assert state.position[:, 2].min() > -1e-4
            assert np.linalg.norm(state.velocity, axis=1).max() < 20


def test_a_ball_that_rests_in_a_mesh_floor_lets_go_of_what_it_covered(ctx):
    ball = ps.SphereCollider(position=(0, 0, 0.45))
    system = loose(ctx, cloud(100, (0.15, 0.15, 0)) + np.array([0, 0, 1e-3]), ball, FLOORS["mesh"]())
    system.advance(3)
    position = system.read().position
    assert position[:, 2].min() > 0 and np.linalg.norm(position - ball.position, axis=1).min() > 0.499
