import math

import numpy as np
import pytest
from PIL import Image

import clarion
from clarion import geometry
from clarion import particles as ps
from clarion.particles._storage.tiling import Tiling


def newborns(ctx, emitter, count=20_000):
    emitter.pool = count
    return ps.System(ctx, count, emitters=[emitter], seed=3).read()


def assert_uniform(values):
    assert np.abs(np.sort(values) - np.linspace(0, 1, len(values))).max() < 2 / math.sqrt(len(values))


def test_round_shapes_are_filled_evenly(ctx):
    ball = newborns(ctx, ps.BallEmitter(radius=2, speed=3, position=(1, 2, 3)))
    offset = ball.position - (1, 2, 3)
    distance = np.linalg.norm(offset, axis=1)
    assert_uniform((distance / 2) ** 3)
    assert_uniform(offset[:, 0] / distance / 2 + 0.5)
    np.testing.assert_allclose(ball.velocity, 3 * offset / distance[:, None], atol=1e-3)
    shell = newborns(ctx, ps.ShellEmitter(radius=2)).position
    np.testing.assert_allclose(np.linalg.norm(shell, axis=1), 2, atol=1e-4)
    disc = newborns(ctx, ps.DiscEmitter(radius=2, rotation=(90, 0, 0), speed=1))
    assert_uniform((disc.position**2).sum(1) / 4)
    np.testing.assert_allclose(disc.velocity - (0, -1, 0), 0, atol=1e-6)
    ring = newborns(ctx, ps.RingEmitter(radius=2)).position
    np.testing.assert_allclose(np.hypot(*ring.T[:2]), 2, atol=1e-4)
    assert_uniform(np.arctan2(*ring.T[:2]) / (2 * np.pi) + 0.5)


def test_point_cone_and_box(ctx):
    assert_uniform(newborns(ctx, ps.PointEmitter(speed=1)).velocity[:, 1] / 2 + 0.5)
    assert_uniform(newborns(ctx, ps.ConeEmitter(angle=60)).velocity[:, 2] * 2 - 1)
    box = newborns(ctx, ps.BoxEmitter(size=(1, 2, 4), scale=2)).position / (2, 4, 8) + 0.5
    for axis in box.T:
        assert_uniform(axis)
    assert np.abs(np.corrcoef(box.T) - np.eye(3)).max() < 0.03


def test_mesh_surface_by_area_on_the_normals_side(ctx):
    vertices = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 5), (0, 3, 5), (1, 0, 5)]
    state = newborns(ctx, ps.MeshEmitter(geometry.Mesh(vertices, [(0, 1, 2), (3, 4, 5), (0, 0, 1)]), speed=2))
    low = state.position[:, 2] < 1
    assert low.mean() == pytest.approx(0.25, abs=0.01)
    assert (state.position[low, 2] > 0).all() and (state.position[~low, 2] < 5).all()
    np.testing.assert_allclose(state.velocity[:, 2], np.where(low, 2, -2), atol=1e-6)
    assert_uniform(state.position[low, :2].sum(1) ** 2)


def test_mesh_vertices(ctx):
    mesh = geometry.Mesh.primitive("cube")
    state = newborns(ctx, ps.MeshEmitter(mesh, sample="vertices", speed=1))
    np.testing.assert_allclose(np.abs(state.position), np.abs(mesh.vertices).max(), atol=1e-4)
    assert len(np.unique(np.sign(state.position), axis=0)) == 8
    assert (state.position * state.velocity > 0).all()


def test_picture_gives_its_pixels(ctx):
    pixels = np.array([[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (9, 9, 9, 0)]], "u1")
    state = newborns(ctx, ps.PictureEmitter(pixels, width=2))
    column, row = (state.position[:, 0] >= 0).astype(int), (state.position[:, 1] <= 0).astype(int)
    np.testing.assert_allclose(state.color, pixels[row, column] / 255, atol=1e-6)
    np.testing.assert_allclose(state.color.mean(0), (1 / 3, 1 / 3, 1 / 3, 1), atol=0.02)


def test_a_huge_picture_is_refused_without_a_warning(tmp_path, recwarn):
    Image.new("1", (10_000, 10_000)).save(tmp_path / "huge.png")
    with pytest.raises(clarion.FileError, match="more than 67,108,864 pixels"):
        ps.PictureEmitter(tmp_path / "huge.png")
    assert not recwarn.list


def test_a_fast_moving_emitter_leaves_no_bands(ctx, tiling):
    emitter = ps.ConeEmitter(rate=6000, angle=0, speed=100)
    system = ps.System(ctx, 1000, emitters=[emitter])
    system.step(1e-9)
    emitter.position = (10, 0, 0)
    system.advance(0.1)
    position = system.read().position
    np.testing.assert_allclose(position[:, 0], np.arange(1, 601) / 60, atol=1e-4)
    np.testing.assert_allclose(position[:, 2], 10 - position[:, 0], atol=1e-4)
    emitter.teleport(np.eye(4))
    system.step(0.01)
    assert (system.read().position[600:, 0] == 0).all()


def test_bursts_windows_and_hoses(ctx):
    hose = ps.HoseEmitter(rate=100, budget=30)
    bursts = ps.PointEmitter(burst=7, every=0.5, start=0.25, stop=1.5)
    system = ps.System(ctx, 1000, emitters=[hose, bursts])
    system.advance(2)
    assert (system.count, hose.remaining) == (30 + 21, 0)
    assert np.isclose(system.read().age, 1.75, atol=1e-5).sum() == 7 + 1  # and the hose's 25th
    hose.refill()
    bursts.emit(5)
    system.advance(1)
    assert system.count == 51 + 35


def test_births_are_dropped_only_when_it_is_full(ctx, tiling):
    emitters = [ps.PointEmitter(rate=3000, lifetime=0.1), ps.PointEmitter(rate=1000, lifetime=2, lifetime_spread=0.9)]
    system = ps.System(ctx, 7500, emitters=emitters)
    system.add(np.zeros((5000, 3)))
    system.advance(6)
    assert system.dropped == 0
    assert system.count == len(system.read()) == pytest.approx(5000 + 300 + 2000, abs=80)
    full = ps.System(ctx, 1001, emitters=[ps.PointEmitter(rate=10_000)])
    full.advance(1)
    assert (full.count, full.dropped) == (1001, 8999)


def test_ids_are_never_reused_and_removal_is_by_id(ctx, tiling):
    system = ps.System(ctx, 300)
    first = system.add(np.arange(900).reshape(300, 3))
    np.testing.assert_array_equal(first, np.arange(300))
    assert system.remove([5, 7, 7, 299, 10**12]) == 3
    later = system.add(np.zeros((4, 3)), lifetime=0.5, color="#ff0000")
    assert len(later) == 3 and not set(later) & set(first) and system.dropped == 1
    assert system.remove([5]) == 0
    state = system.read()
    np.testing.assert_array_equal(state.id[-3:], later)
    np.testing.assert_array_equal(state.color[[0, -1]], [(1, 1, 1, 1), (1, 0, 0, 1)])
    system.advance(1)
    np.testing.assert_array_equal(system.read().position[:, 0], np.delete(np.arange(300), [5, 7, 299]) * 3)


def test_a_pool_takes_twelve_bytes_and_matches_stored_ages(ctx, tiling):
    def run(stored):
        system = ps.System(ctx, 16383, model=ps.Lorenz(), emitters=[ps.BallEmitter(pool=16383, lifetime=0.2137)])
        if stored:
            system.emitters.append(ps.PointEmitter())
        assert system.count == 16383
        system.advance(0.5)
        return system.nbytes / 16384, system.read()

    (small, clocked), (large, stored) = run(False), run(True)
    assert small < 12.2 and large >= 20
    assert len(clocked) == len(stored) == 16383
    _, a, b = np.intersect1d(clocked.id, stored.id, return_indices=True)
    assert len(a) >= 16382
    np.testing.assert_allclose(clocked.age[a], stored.age[b], atol=1e-5)
    np.testing.assert_allclose(clocked.position[a], stored.position[b], atol=1e-3)
    assert_uniform(clocked.age / 0.2137)


def test_a_pool_leaves_its_clock_without_a_jump(ctx):
    emitter = ps.BallEmitter(pool=1000, lifetime=1, speed=1)
    system = ps.System(ctx, 1100, emitters=[emitter])
    system.advance(0.3)
    before = system.read()
    assert system.remove(before.id[:10]) == 10
    after = system.read()
    np.testing.assert_array_equal(after.id, before.id[10:])
    np.testing.assert_allclose(after.age, before.age[10:], atol=1e-6)
    emitter.lifetime, emitter.color = 2, (0, 1, 0)
    system.step(0.01)
    state = system.read()
    assert len(state) == 1000
    np.testing.assert_array_equal(state.color[:, 0] == 0, ~np.isin(state.id, before.id))
    emitter.enabled = False
    system.advance(2.1)
    assert system.count == 0


def test_the_seed_alone_decides_the_particles(ctx, monkeypatch):
    def run(seed):
        emitters = [ps.BallEmitter(rate=9000, speed=1, lifetime=0.3, lifetime_spread=0.5), ps.BoxEmitter(pool=77)]
        system = ps.System(ctx, 2500, seed=seed, emitters=emitters)
        system.advance(1)
        return system.read()

    first, again, other = run(1), run(1), run(2)
    np.testing.assert_array_equal(first.position, again.position)
    assert not np.isin(first.position[:, 0], other.position[:, 0]).any()
    monkeypatch.setattr(Tiling, "choose", lambda *_, light: Tiling(1, 64, 64))
    split = run(1)
    np.testing.assert_array_equal(first.id, split.id)
    np.testing.assert_allclose(first.position, split.position, atol=1e-5)


def test_a_steady_frame_allocates_builds_and_reads_nothing(ctx, monkeypatch):
    emitter, floor = ps.ConeEmitter(rate=1000), ps.PlaneCollider()
    system = ps.System(ctx, 1000, emitters=[emitter], colliders=[floor], forces=[ps.Gravity()])
    system.step(0.01)
    with monkeypatch.context() as patch:
        for owner, name in (clarion.Context, "program"), (clarion.Buffer, "__init__"), (clarion.Buffer, "read"):
            patch.setattr(owner, name, None)
        for frame in range(9):
            emitter.position, floor.bounce, emitter.speed = (frame, 0, 1), frame / 9, frame
            system.step(0.01)
    assert system.count == 100


def test_reset_repeats_the_run(ctx):
    system = ps.System(ctx, 100, emitters=[ps.HoseEmitter(rate=100, budget=20)])
    system.advance(0.5)
    first = system.read()
    system.reset()
    assert (system.time, system.count) == (0, 0)
    system.advance(0.5)
    np.testing.assert_array_equal(system.read().position, first.position)


def test_births_take_the_lowest_free_slots(ctx, tiling):
    emitter = ps.PointEmitter()
    system = ps.System(ctx, 200_000, emitters=[emitter])
    system.add(np.zeros((200_000, 3)))
    freed = np.sort(np.random.default_rng(0).choice(200_000, 5000, replace=False))
    system.remove(freed)
    emitter.emit(4000)
    system.step(0.01)
    np.testing.assert_array_equal(system.read().id[195_000:], freed[:4000] + 2**32)
