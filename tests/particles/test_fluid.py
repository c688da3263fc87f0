import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.geometry import BVH, Mesh

SPACING = 0.05
TANK = ((-0.4, -0.3, 0), (0.4, 0.3, 1))


def water(ctx, *emitters, capacity=3000, colliders=(), gravity=True, **settings):
    fluid = ps.Fluid(**{"spacing": SPACING, "bounds": TANK} | settings)
    forces = [ps.Gravity()] * gravity
    return ps.System(ctx, capacity, model=fluid, emitters=emitters, forces=forces, colliders=colliders)


def pool(depth=0.3):
    return ps.BoxEmitter(size=(0.8, 0.6, depth), position=(0, 0, depth / 2), fill=True)


def speeds(state):
    return np.linalg.norm(state.velocity, axis=1)


def test_a_step_agrees_with_brute_force_in_float64(ctx, tiling):
    rng, h = np.random.default_rng(0), 2 * SPACING
    p = (
        (np.indices((7, 7, 7)).reshape(3, -1).T - 3 + rng.uniform(-0.1, 0.1, (343, 3))) * SPACING + (0, 0, 0.5)
    ).astype("f4")
    v = (-20 * (p - (0, 0, 0.5)) + rng.normal(0, 0.3, p.shape)).astype("f4")
    system = water(ctx, gravity=False, sound_speed=30, viscosity=5, surface_tension=0)
    system.add(p, v)
    for _ in range(3):
        system.step(1e-3)
    before, dt = system.read(), 5e-4
    system.step(dt)
    after = system.read()

    offset = before.position[:, None].astype("f8") - before.position
    q = np.linalg.norm(offset, axis=2) / h
    density = (2 * np.maximum(1 - q, 0) ** 3 - 8 * np.maximum(0.5 - q, 0) ** 3).sum(1) / np.pi
    np.testing.assert_allclose(after.density, 1000 * density, rtol=1e-5)
    assert after.pressure.max() > 1e4 and (after.pressure <= np.maximum(9e5 * (density - 1), 0) + 5).all()
    packed = np.maximum(density, 1)
    bulk = 0.2 * SPACING * 30 * (packed - np.maximum(before.density / 1000, 1)) / 1e-3
    own = np.maximum(after.pressure / 1000 + bulk, 0) / packed**2
    closing = -((before.velocity[:, None] - before.velocity) * offset).sum(2)
    friction = (10 * 5e-3 * closing + 0.01 * h * 30 * np.maximum(closing, 0)) / (h * h * (q * q + 0.01))
    slope = (6 * np.maximum(1 - q, 0) ** 2 - 24 * np.maximum(0.5 - q, 0) ** 2) / (np.pi * h * h * np.maximum(q, 1e-9))
    expected = before.velocity + dt * (((own[:, None] + own + friction) * slope)[..., None] * offset).sum(1)
    np.testing.assert_allclose(after.velocity, expected, atol=2e-4)
    np.testing.assert_allclose(after.position, before.position + dt * expected, atol=1e-6)


def test_fills_have_their_shapes_volume(ctx):
    torus = Mesh.primitive("torus", size=0.6)
    corners = torus.vertices[torus.triangles]
    for emitter, volume in [
        (ps.BoxEmitter(size=(0.1, 0.2, 0.3), scale=(2, 1, 1), rotation=(0, 0, 30)), 0.012),
        (ps.BallEmitter(radius=0.2), 4 / 3 * np.pi * 0.008),
        (ps.MeshEmitter(torus), abs(np.linalg.det(corners).sum()) / 6),
    ]:
        emitter.position, emitter.fill = (0, 0, 0.5), True
        system = water(ctx, emitter, capacity=50_000, spacing=0.01)
        assert (system.count * 1e-6, system.dropped) == (pytest.approx(volume, rel=0.03), 0)


@pytest.mark.long
@pytest.mark.parametrize(
    "solid", [ps.SphereCollider(radius=0.15), ps.MeshCollider(Mesh.primitive("sphere", 24, size=0.3))]
)
def test_filling_around_a_solid_drops_the_overlap_and_stays_calm(ctx, solid):
    solid.position = (0, 0, 0.17)
    system = water(ctx, pool(0.4), colliders=[solid])
    assert system.count + system.dropped == 16 * 12 * 8
    assert system.dropped == pytest.approx(4 / 3 * np.pi * 0.165**3 / SPACING**3, rel=0.2)
    for _ in range(10):
        system.advance(0.05)
        state = system.read()
        # That is the speed of a fall of two spacings, into the gaps that were left.
        assert speeds(state).max() < 1.4 and state.position[:, 2].max() < 0.42
    assert np.linalg.norm(state.position - solid.position, axis=1).min() > 0.15


@pytest.mark.long
def test_a_hose_runs_full_without_a_burst_and_a_drain_frees_slots(ctx, tiling):
    hose = ps.HoseEmitter(radius=0.1, speed=2, position=(0, 0, 0.9), rotation=(180, 0, 0), budget=10**6)
    system = water(ctx, hose, capacity=250, colliders=[ps.BoxCollider(size=(2, 2, 0.4), kill=True)])
    system.advance(2)
    state = system.read()
    assert (10**6 - hose.remaining) * SPACING**3 == pytest.approx(np.pi * 0.01 * 2 * 2, rel=0.05)
    assert system.dropped == 0 and system.count == len(state) == len(set(state.id)) > 100
    assert np.hypot(*state.position.T[:2]).max() < 0.11 and np.hypot(*state.velocity.T[:2]).max() < 0.15
    np.testing.assert_allclose(-state.velocity[:, 2], 2 + 9.81 * state.age, atol=0.1)


def test_crowded_births_spread_gently(ctx):
    system = water(ctx, ps.BallEmitter(radius=0.08, position=(0, 0, 0.5), burst=300), gravity=False, sound_speed=40)
    system.advance(0.1)
    assert speeds(system.read()).max() < 2


def test_ids_and_colours_survive_sorting_removal_and_age(ctx, tiling):
    points = (np.indices((8, 8, 8)).reshape(3, -1).T - (3.5, 3.5, -4)) * SPACING
    colors = np.random.default_rng(0).integers(0, 256, (512, 3)) / 255
    system = water(ctx, capacity=512)
    ids = system.add(points, color=colors, lifetime=np.where(np.arange(512) < 100, 0.2, np.inf))
    system.advance(0.05)
    np.testing.assert_allclose(system.read().position, points - (0, 0, 9.81 * 0.05**2 / 2), atol=2e-3)
    system.remove(ids[-12:])
    system.advance(0.5)
    assert len(system.add(points[:200] + np.array([0, 0, 0.3]))) == 112
    system.advance(0.05)
    state = system.read()
    np.testing.assert_array_equal(state.id[:400], ids[100:500])
    np.testing.assert_allclose(state.color[:400, :3], colors[100:500], atol=1e-6)
    positions = ctx.empty(512, clarion.float4)
    system.write_vertices(positions)
    np.testing.assert_array_equal(positions.read()[state.id & 0xFFFFFFFF, :3], state.position)
    np.testing.assert_array_equal(system.sample(512).result(), positions.read())


def test_walls_neither_leak_nor_stick(ctx):
    system = water(ctx, ps.BoxEmitter(size=0.3, position=(0, 0, 0.8), velocity=(8, 5, 9), fill=True))
    system.advance(3)
    position = system.read().position
    assert len(position) == 216 and (position > TANK[0]).all() and (position < TANK[1]).all()
    assert position[:, 2].max() < 0.3
    sliding = water(ctx, ps.BoxEmitter(size=(0.1, 0.6, 0.05), position=(-0.3, 0, 0.025), velocity=(1, 0, 0), fill=True))
    sliding.advance(0.3)
    assert sliding.read().velocity[:, 0].mean() == pytest.approx(1, rel=1e-3)


def test_a_mesh_paddle_pushes_a_wave_and_a_closed_mesh_holds_water(ctx):
    paddle = ps.MeshCollider(Mesh.primitive("quad"), position=(-0.4, 0, 0.3), rotation=(0, 90, 0), scale=2)
    system = water(ctx, pool(0.2), colliders=[paddle])
    paddle.position = (-0.15, 0, 0.3)
    system.advance(0.25)
    position = system.read().position
    assert position[:, 0].min() > -0.15 and position[position[:, 0] < 0, 2].max() > 0.28

    flask = ps.MeshCollider(Mesh.primitive("sphere", 16, size=0.5), position=(0, 0, 0.5), inside=True)
    system = water(ctx, pool(0.5), colliders=[flask])
    assert system.count > 150
    flask.position = (0.1, 0, 0.7)
    system.advance(0.3)
    assert BVH(ctx, flask.mesh).contains(system.read().position - flask.position).all()


def test_trouble_is_reported(ctx):
    with pytest.warns(RuntimeWarning, match="max_substeps=3"):
        capped = water(ctx, pool(), max_substeps=3)
        capped.advance(0.5)
    assert speeds(capped.read()).max() < 3
    system = water(ctx, pool())
    with pytest.raises(clarion.SimulationError, match=r"call advance\(\) in place of step"):
        for _ in range(100):
            system.step(1 / 60)
        system.read()
    system.reset()
    system.forces.append(ps.CustomForce("(float3)(sqrt(0.1f - t), 0, 0)"))
    with pytest.raises(clarion.SimulationError, match="no longer finite"):
        system.advance(1)
    with pytest.raises(clarion.ArgumentError, match="no spacing between particles"):
        ps.System(ctx, 10, emitters=[pool()])
    with pytest.raises(clarion.ArgumentError, match="has holes"):
        water(ctx, ps.MeshEmitter(Mesh.primitive("quad"), fill=True)).read()


@pytest.mark.parametrize("source", [ps.RingEmitter(radius=0.2, burst=100), ps.BallEmitter(radius=0.2, fill=True)])
def test_a_splash_into_the_corners_gains_no_energy(ctx, source):
    source.position = (0, 0, 0.75)
    system, energies = water(ctx, source), []
    for _ in range(30):
        system.advance(1 / 30)
        state = system.read()
        energies.append(np.mean(9.81 * state.position[:, 2] + speeds(state) ** 2 / 2))
    assert np.diff(energies[3:]).max() < 0.01 * energies[0]
