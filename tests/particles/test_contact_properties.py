"""Seeded scenes, in which what should make no difference makes none."""

import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh

GRAVITY = np.array([0, 0, -9.81])
BOWL, CUBE = Mesh.primitive("bowl", 12), Mesh.primitive("cube")
SHAPES = {
    "plane": lambda **settings: ps.PlaneCollider(normal=(0.2, 0.1, 1), **settings),
    "box": ps.BoxCollider,
    "in a box": lambda **settings: ps.BoxCollider(size=4, inside=True, **settings),
    "ball": ps.SphereCollider,
    "in a ball": lambda **settings: ps.SphereCollider(radius=2.5, inside=True, **settings),
    "mesh": lambda **settings: ps.MeshCollider(BOWL, **settings),
}
each_shape = pytest.mark.parametrize("shape", SHAPES)


def matrix(**place):
    return ps.PointEmitter(**place).transform


def scene(shape, seed):
    """A collider that is turned, stretched and perhaps mirrored, and particles that are about to meet it."""
    rng = np.random.default_rng(seed)
    scale = rng.uniform(0.6, 1.6, 3) * (rng.choice([-1, 1]), 1, 1)
    settings = {"bounce": rng.choice([0, 0.3, 0.7]), "friction": rng.choice([0, 0.4])}
    collider = SHAPES[shape](rotation=tuple(rng.uniform(-20, 20, 3)), scale=tuple(scale), **settings)
    position = (rng.uniform(-0.25, 0.25, (200, 3)) + np.array([0, 0, 0.9])) @ collider.transform[:3, :3].T
    return collider, position, rng.uniform(-1, 1, (200, 3)) * (3 if "in" in shape else 0.3)


def run(ctx, collider, position, velocity, *, gravity=GRAVITY, fps=60, move=None):
    system = ps.System(ctx, len(position), forces=[ps.Gravity(acceleration=tuple(gravity))], colliders=[collider])
    system.add(position, velocity)
    start = collider.transform
    for step in range(1, fps + 1):
        if move:
            collider.transform = move(step / fps) @ start
        system.step(1 / fps)
    return system.read()


def apart(first, second):
    """A path that only just meets an edge may go either way, so the furthest tenth is left out."""
    return np.quantile(np.linalg.norm(first - second, axis=1), 0.9)


def rocking(time):
    return matrix(position=(0.2 * time, 0, 0.3 * time), rotation=(25 * time, 0, 60 * time))


@pytest.mark.long
@each_shape
@pytest.mark.parametrize("moves", [False, True])
def test_a_rotated_scene_gives_the_same_result(ctx, shape, moves):
    for seed in range(3):
        collider, position, velocity = scene(shape, seed)
        upright = run(ctx, collider, position, velocity, move=rocking if moves else None)
        assert apart(upright.position, position + velocity + GRAVITY / 2) > 0.3, "nothing was hit"

        whole = matrix(rotation=tuple(np.random.default_rng(seed).uniform(-180, 180, 3)))
        turn, collider = whole[:3, :3].T, scene(shape, seed)[0]
        collider.transform = whole @ collider.transform
        move = (lambda time, whole=whole: whole @ rocking(time) @ whole.T) if moves else None
        rotated = run(ctx, collider, position @ turn, velocity @ turn, gravity=GRAVITY @ turn, move=move)
        assert apart(rotated.position, upright.position @ turn) < 2e-3
        assert apart(rotated.velocity, upright.velocity @ turn) < 2e-2


@pytest.mark.parametrize("shape", ["plane", "box", "in a box", "mesh"])
@pytest.mark.parametrize("moves", [False, True])
def test_scale_is_the_same_as_scaled_vertices(ctx, shape, moves):
    for seed in range(3):
        collider, position, velocity = scene(shape, seed)
        scale = np.array(collider.scale)
        same = {"rotation": collider.rotation, "bounce": collider.bounce, "friction": collider.friction}
        if shape == "plane":
            twin = ps.PlaneCollider(normal=tuple(collider.normal / scale), **same)
        else:
            mesh = BOWL if shape == "mesh" else CUBE.with_vertices(CUBE.vertices * collider.size)
            twin = ps.MeshCollider(mesh.with_vertices(mesh.vertices * scale), **same)
        scaled, plain = (
            run(ctx, each, position, velocity, move=rocking if moves else None) for each in (collider, twin)
        )
        assert apart(scaled.position, plain.position) < 5e-3
        assert apart(scaled.velocity, plain.velocity) < 5e-2


def test_a_stretched_box_puts_a_particle_out_by_its_nearest_face_in_metres(ctx):
    system = ps.System(ctx, 1, forces=[ps.Gravity()], colliders=[ps.BoxCollider(scale=(10, 10, 0.2))])
    system.add([4.5, 0, 0.02])
    system.step(1 / 60)
    np.testing.assert_allclose(system.read().position, [[4.5, 0, 0.1]], atol=1e-4)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_solids_skin_is_as_thin_at_any_scale(ctx, scale):
    floor = ps.BoxCollider(size=4 / scale, scale=scale, position=(0, 0, -2), bounce=0)
    height = run(ctx, floor, np.array([[1.5, 1, 0.1]]), None).position[0, 2]
    assert 0 <= height < 2e-5


@each_shape
@pytest.mark.parametrize("moves", [False, True])
def test_another_frame_rate_gives_nearly_the_same_result(ctx, shape, moves):
    for seed in range(3):
        ends = [run(ctx, *scene(shape, seed), fps=fps, move=rocking if moves else None) for fps in (60, 240)]
        assert np.median(np.linalg.norm(ends[0].position - ends[1].position, axis=1)) < 0.05


@each_shape
def test_a_still_collider_never_adds_energy(ctx, shape):
    for seed, (bounce, friction) in enumerate([(0, 0), (0.5, 0.5), (0.9, 0), (1, 0), (1, 1)]):
        collider, position, velocity = scene(shape, seed)
        collider.bounce, collider.friction = bounce, friction
        system = ps.System(ctx, 200, forces=[ps.Gravity()], colliders=[collider])
        system.add(position, velocity)
        least = np.full(200, np.inf)
        for _ in range(120):
            system.step(1 / 60)
            state = system.read()
            energy = (state.velocity.astype("f8") ** 2).sum(axis=1) / 2 - state.position @ GRAVITY
            assert (energy - least).max() < 2e-3  # J/kg, which is a lift of 0.2 mm
            least = np.minimum(least, energy)


@pytest.mark.parametrize("bounce", [0, 1])
def test_sliding_round_the_inside_of_a_ball_keeps_its_energy(ctx, bounce):
    system = ps.System(
        ctx, 1, forces=[ps.Gravity()], colliders=[ps.SphereCollider(radius=1, inside=True, bounce=bounce)]
    )
    system.add([0.8, 0, -0.6], [0, 2, 0])
    system.advance(5)
    state = system.read()
    assert (state.velocity**2).sum() / 2 - state.position[0] @ GRAVITY == pytest.approx(2 - 0.6 * 9.81, abs=0.03)
