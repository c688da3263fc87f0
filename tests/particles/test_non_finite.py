"""Particles that are not finite, and motion that float32 cannot resolve."""

import warnings

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.scene import Player, Scene

pytestmark = pytest.mark.filterwarnings("error::clarion.ClarionWarning", "ignore:.*native code")

ROOT = "(float3)(0, 0, 0 * sqrt(p.x + limit))"  # not a number where x < -limit
COUNT = 9000  # two full tiles and a part of one, on a CPU


def half_lost(ctx, model, limit=0.0, **births):
    parts = {"model": ps.Flow(ROOT, {"limit": limit})}
    if model != "flow":
        parts = {"forces": [ps.CustomForce(ROOT, {"limit": limit})]}
        parts["colliders"] = [ps.BoxCollider(size=4, inside=True)] * (model == "contained")
    return ps.System(ctx, COUNT, emitters=[ps.BoxEmitter(**births)], **parts)


@pytest.mark.parametrize("model", ["flow", "ballistic", "contained"])
@pytest.mark.parametrize("births", ["burst", "pool"])
def test_they_are_removed_and_counted_with_one_warning(ctx, tiling, model, births):
    sound, system = (half_lost(ctx, model, limit, **{births: COUNT}) for limit in (1.0, 0.0))
    sound.advance(0.05)
    expected = sound.read()
    kept = expected.position[:, 0] >= 0
    culprit = "the model" if model == "flow" else r"forces\[0\]"
    with pytest.warns(clarion.ClarionWarning, match=rf"\({(~kept).sum():,} so far\): the source of {culprit}") as told:
        system.advance(0.05)
        state = system.read()
        system.advance(0.05)
        assert (system.count, system.lost, sound.lost) == (kept.sum(), (~kept).sum(), 0)
    assert len(told) == 1
    np.testing.assert_array_equal(state.id, expected.id[kept])
    np.testing.assert_array_equal(state.position, expected.position[kept])
    assert np.isfinite(state.velocity).all()
    vertices = ctx.buffer(np.ones((COUNT, 4), "f4"), clarion.float4)
    system.write_vertices(vertices)
    np.testing.assert_array_equal(vertices.read()[~kept], 0)
    assert np.isfinite(system.sample(100).result()).all()


def test_a_lone_pool_stays_small_and_counts_each_loss_once(ctx, tmp_path):
    warnings.simplefilter("ignore", clarion.ClarionWarning)
    system = half_lost(ctx, "flow", pool=COUNT, lifetime=1)
    sound = half_lost(ctx, "flow", 1.0, pool=COUNT, lifetime=1)
    doomed = set()
    for frame in range(3):
        for each in system, sound:
            each.advance(0.5 * bool(frame))
        state = sound.read()
        doomed |= set(state.id[state.position[:, 0] < 0])
    assert system.lost == len(doomed) > 0.9 * COUNT
    assert system.nbytes == sound.nbytes < 17 * COUNT
    system.save(tmp_path / "saved")
    resumed = ps.System.load(ctx, tmp_path / "saved")
    assert (resumed.lost, resumed.count) == (system.lost, system.count)
    alive = system.read().id
    system.remove(alive[:1])  # which makes it store ages
    assert system.lost == len(doomed)
    np.testing.assert_array_equal(system.read().id, alive[1:])


@pytest.mark.parametrize("look", ["read", "count"])
def test_a_single_one_in_a_large_pool_is_found(ctx, look):
    system = half_lost(ctx, "flow", 1.0, pool=COUNT)
    x = system.read().position[:, 0]
    assert x.argmin() < 4000 or 4096 < x.argmin() < 8100  # where a CPU's step does not look
    system.model.parameters["limit"] = -float(np.sort(x)[:2].mean())
    system.advance(0.01)
    with pytest.warns(clarion.ClarionWarning, match="1 so far"):
        assert (len(system.read()) if look == "read" else system.count) == COUNT - 1


def test_a_run_that_never_waits_is_warned(ctx):
    system = ps.System(ctx, 10, model=ps.Lorenz(max_step=1), emitters=[ps.BallEmitter(pool=10, radius=20)])
    with pytest.warns(clarion.ClarionWarning, match="Lorenz system has diverged") as told:
        for _ in range(400):
            system.advance(0.5)
            ctx.queue.finish()
    assert len(told) == 1
    assert (system.count, system.lost) == (0, 10)


def test_a_velocity_that_is_not_finite_yet_is_not_read(ctx):
    system = half_lost(ctx, "flow")
    system.add([(-1, 0, 0)])
    np.testing.assert_array_equal(system.read().velocity, [(0, 0, 0)])


def test_a_picture_leaves_them_out_and_the_player_warns(ctx, tmp_path):
    def picture(limit, emitter):
        (tmp_path / "s.toml").write_text(
            "capacity = 2\nsize = [32, 32]\ncamera = { position = [0, -4, 0], target = [0, 0, 0] }\n"
            f"emitters = [{{ type = 'point', burst = 1, position = [1, 0, 0] }}, {emitter}]\n"
            f"forces = [{{ type = 'custom', source = '{ROOT}', parameters = {{ limit = {limit} }} }}]"
        )
        return list(Player(ctx, Scene(tmp_path / "s.toml")).frames(2))[-1]

    with pytest.warns(clarion.ClarionWarning, match="1 so far"):
        spoilt = picture(0.0, "{ type = 'point', burst = 1, position = [-1, 0, 0] }")
    np.testing.assert_array_equal(spoilt, picture(0.0, "{ type = 'point' }"))
    assert spoilt[..., :3].max() > 50


@pytest.mark.parametrize("cause", ["velocity", "gravity too", "added", "flow"])
def test_motion_that_rounding_swallows_is_told_once(ctx, cause):
    far, slow = (10_000, 0, 0), (0.02, 0, 0)
    system = ps.System(
        ctx,
        10,
        model=ps.Flow("(float3)(0.02, 0, 0)") if cause == "flow" else None,
        emitters=[] if cause == "added" else [ps.PointEmitter(burst=1, position=far, velocity=slow)],
        forces=[ps.Gravity()] * (cause == "gravity too"),
    )
    if cause == "added":
        system.add([far], slow)
    with pytest.warns(clarion.ClarionWarning, match="10,000 m from the origin, positions are 0.98 mm apart") as told:
        for _ in range(3):
            system.advance(0.1)
            assert system.read().position[0, 0] == 10_000
    assert len(told) == 1


@pytest.mark.parametrize(("x", "speed"), [(10_000, 0), (10_000, 30), (100, 0.02), (1, 1e-7)])
def test_motion_that_is_resolved_or_of_no_account_is_not(ctx, x, speed):
    system = ps.System(ctx, 1000, emitters=[ps.PointEmitter(burst=1000, position=(x, x, 0), speed=speed)])
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        system.step(1e-9)
        for _ in range(3):
            system.advance(0.5)
            system.read()
    assert not told
