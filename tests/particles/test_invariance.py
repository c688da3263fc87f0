"""Seeded properties of emitters and forces: the result does not depend on how a scene is described."""

import dataclasses

import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh

COUNT = 20_000
KNOT = Mesh.primitive("knot", 12)
EMITTERS = {
    "point": lambda **more: ps.PointEmitter(**more),
    "ball": lambda **more: ps.BallEmitter(**more),
    "shell": lambda **more: ps.ShellEmitter(**more),
    "thick ring": lambda **more: ps.RingEmitter(thickness=0.3, **more),
    "ring": lambda **more: ps.RingEmitter(**more),
    "cone": lambda **more: ps.ConeEmitter(radius=0.3, **more),
    "box": lambda **more: ps.BoxEmitter(**more),
    "surface": lambda **more: ps.MeshEmitter(KNOT, **more),
    "vertices": lambda **more: ps.MeshEmitter(KNOT, sample="vertices", **more),
    "picture": lambda **more: ps.PictureEmitter(np.full((2, 3), 255, "u1"), **more),
}


def random_turn(random):
    turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
    return turn * np.linalg.det(turn)


def random_stretch(random, kind):
    scale = random.permutation([0.3, 1, 3]) * random.uniform(0.8, 1.25, 3)
    if kind == "uneven":
        return np.diag(scale)
    if kind == "mirrored":
        return np.diag(scale * random.permutation([1, 1, -1]))
    return random_turn(random) * scale @ random_turn(random)


def placed(linear, position=(0, 0, 0)):
    return np.vstack([np.column_stack([linear, position]), (0, 0, 0, 1)])


def births(ctx, emitter):
    emitter.pool, emitter.speed = COUNT, 1
    return ps.System(ctx, COUNT, emitters=[emitter]).read()


def assert_alike(first, second, random):
    """Kolmogorov and Smirnov's test of two samples, along random directions and of the lengths."""
    for direction in [*random.normal(size=(6, first.shape[1])), None]:
        a, b = (np.sort(np.linalg.norm(x, axis=1) if direction is None else x @ direction) for x in (first, second))
        gap = np.abs(np.arange(len(a)) / len(a) - np.searchsorted(b, a) / len(b)).max()
        assert gap < 2.4 * np.sqrt(1 / len(a) + 1 / len(b))


def both(state):
    return np.hstack([state.position, state.velocity])


def stretched(mesh, linear):
    """As a modeller applies a transform: a mirror image is wound the other way, so that it keeps its outside."""
    return Mesh(mesh.vertices @ linear.T, mesh.triangles[:, :: int(np.sign(np.linalg.det(linear)))])


@pytest.mark.parametrize("kind", ["uneven", "mirrored", "sheared"])
@pytest.mark.parametrize("seed", range(2))
class TestStretching:
    @pytest.mark.parametrize("sample", ["surface", "vertices"])
    def test_a_mesh_is_as_if_its_vertices_were_stretched(self, ctx, kind, seed, sample):
        random = np.random.default_rng(seed)
        linear = random_stretch(random, kind)
        place = {"transform": placed(linear)} if kind == "sheared" else {"scale": np.diag(linear)}
        state = births(ctx, ps.MeshEmitter(KNOT, sample=sample, **place))
        expected = births(ctx, ps.MeshEmitter(stretched(KNOT, linear), sample=sample))
        if kind == "mirrored" and sample == "surface":  # the corners are in another order
            assert_alike(both(state), both(expected), random)
            state, expected = state.velocity, expected.velocity
        else:
            state, expected = both(state), both(expected)
        assert (np.abs(state - expected).max(axis=1) > 2e-4).mean() < 1e-3

    def test_a_shell_is_as_a_fine_sphere(self, ctx, kind, seed):
        random = np.random.default_rng(seed)
        linear = random_stretch(random, kind)
        state = births(ctx, ps.ShellEmitter(transform=placed(linear)))
        expected = births(ctx, ps.MeshEmitter(stretched(Mesh.primitive("sphere", 128), linear)))
        assert_alike(both(state), both(expected), random)

    def test_a_ring_is_even_by_length(self, ctx, kind, seed):
        random = np.random.default_rng(seed)
        linear = random_stretch(random, kind)
        state = births(ctx, ps.RingEmitter(radius=1, transform=placed(linear)))
        angles = np.linspace(0, 2 * np.pi, 4000)
        curve = np.column_stack([np.cos(angles), np.sin(angles)]) @ linear[:, :2].T
        lengths = np.append(0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum())
        assert_alike(state.position, curve[np.searchsorted(lengths, np.linspace(0, lengths[-1], COUNT))], random)
        np.testing.assert_allclose(state.velocity @ linear[:, :2], 0, atol=1e-5)
        assert (state.velocity @ linear[:, 2] > 0).all()

    def test_a_point_throws_every_way_and_a_ball_outwards(self, ctx, kind, seed):
        random = np.random.default_rng(seed)
        transform = placed(random_stretch(random, kind))
        directions = births(ctx, ps.PointEmitter(transform=transform)).velocity
        np.testing.assert_allclose(np.cov(directions.T), np.eye(3) / 3, atol=0.01)
        ball = births(ctx, ps.BallEmitter(transform=transform))
        np.testing.assert_allclose(
            ball.velocity * np.linalg.norm(ball.position, axis=1)[:, None], ball.position, atol=1e-4
        )


def test_births_clear_a_flattened_mesh_as_they_do_flattened_vertices(ctx):
    quad = Mesh.primitive("quad")
    heights = [
        births(ctx, emitter).position[:, 2]
        for emitter in (ps.MeshEmitter(quad, scale=(50, 50, 1e-3)), ps.MeshEmitter(stretched(quad, 50 * np.eye(3))))
    ]
    assert heights[0].min() > 0
    np.testing.assert_allclose(*heights, rtol=1e-3)


@pytest.mark.parametrize("linear", [np.diag([4, 0.5, 7]), np.array([[1, 0, 1], [0, -2, 1], [0, 0, 0.2]])])
def test_a_stretched_hose_pours_at_rest_density(ctx, linear):
    hose = ps.HoseEmitter(radius=0.2, speed=1, transform=placed(linear))
    system = ps.System(ctx, 2000, model=ps.Fluid(spacing=0.05, bounds=((-1, -1, -1), (1, 1, 1))), emitters=[hose])
    system.advance(0.2)
    state = system.read()
    assert len(state) == pytest.approx(np.pi * 0.2**2 * 2 * 0.2 / 0.05**3, rel=0.02)
    gaps = np.linalg.norm(state.position[:, None] - state.position, axis=2) + np.eye(len(state))
    assert np.median(gaps.min(axis=1)) > 0.85 * 0.05
    assert np.abs(state.velocity - (0, 0, 1)).mean() < 0.03


def turned_forces(random, turn):
    def vector():
        return turn @ random.normal(size=3)

    return [
        ps.Gravity(vector()),
        ps.Drag(0.3, quadratic=0.1),
        ps.Wind(vector(), drag=0.5),
        ps.Attractor(vector(), strength=2, radius=0.7),
        ps.Vortex(vector(), axis=vector(), strength=2, pull=1),
    ]


def played(ctx, name, seed, turn=None, fps=30, count=COUNT, **model):
    """Half a second of an emitter that moves, turns and stretches, among forces."""
    random, turn = np.random.default_rng(seed), np.eye(3) if turn is None else turn
    stretch, tilt, velocity = random_stretch(random, "sheared"), random_turn(random), random.normal(size=3)

    def transform(time):
        spin = ps.PointEmitter(rotation=(0, 0, 200 * time)).transform[:3, :3]
        return placed(turn @ tilt @ spin @ stretch, turn @ velocity * time)

    emitter = EMITTERS[name](rate=2 * count, burst=count // 10, inherit=0.7, speed=1, transform=transform(0))
    emitter.velocity = turn @ random.normal(size=3)
    forces = turned_forces(random, turn)
    system = ps.System(ctx, 2 * count, seed=seed, model=ps.Ballistic(**model), emitters=[emitter], forces=forces)
    for frame in range(1, fps // 2 + 1):
        emitter.transform = transform(frame / fps)
        system.advance(1 / fps)
    state = system.read()
    return dataclasses.replace(state, position=state.position @ turn, velocity=state.velocity @ turn)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(EMITTERS)))
def test_a_turned_scene_gives_the_turned_result(ctx, seed, name):
    random = np.random.default_rng(100 + seed)
    state, expected = (both(played(ctx, name, seed, turn)) for turn in (random_turn(random), None))
    if name in ("point", "cone"):  # their directions are drawn about the world's axes
        assert_alike(state, expected, random)
    else:
        assert (np.abs(state - expected).max(axis=1) > 1e-3).mean() < 1e-3


@pytest.mark.parametrize(("seed", "name"), list(enumerate(EMITTERS)))
def test_the_frame_rate_hardly_matters(ctx, seed, name):
    slow, quick = (played(ctx, name, seed, fps=fps, count=2000) for fps in (10, 144))
    np.testing.assert_array_equal(slow.id, quick.id)
    np.testing.assert_allclose(slow.age, quick.age, atol=1e-5)
    assert np.quantile(np.abs(both(slow) - both(quick)).max(axis=1), 0.995) < 0.02
