"""The liquid, against hydrostatics, linear wave theory and free flight."""

import numpy as np
import pytest

import clarion
from clarion import particles as ps

G = 9.81


def pool(ctx, size=(0.4, 0.2, 0.4), depth=0.2, spacing=0.02, room=1.0, **parts):
    water = ps.BoxEmitter(position=(size[0] / 2, size[1] / 2, depth / 2), size=(*size[:2], depth), fill=True)
    model = ps.Liquid(spacing=spacing, bounds=((0, 0, 0), size))
    capacity = round(room * size[0] * size[1] * depth / spacing**3)
    return ps.System(ctx, capacity, model=model, emitters=[water], forces=[ps.Gravity(), ps.Drag(0)], **parts)


def depth_of(system):
    """That of a level pool with the same centre of mass."""
    return 2 * system.read().position[:, 2].mean()


@pytest.mark.parametrize("depth", [0.2, 0.22])
def test_still_water_stays_still_under_hydrostatic_pressure(ctx, depth):
    system = pool(ctx, depth=depth)
    start = system.read().position
    system.advance(1)
    state = system.read()
    assert abs(state.position - start).max() < 1e-3 and abs(state.velocity).max() < 5e-3
    deep = (state.position[:, 2] > 0.02) & (state.position[:, 2] < depth - 0.06)
    np.testing.assert_allclose(state.pressure[deep], 1000 * G * (depth - state.position[deep, 2]), atol=10)
    np.testing.assert_allclose(state.density[deep], 1000, rtol=0.01)


def test_a_block_and_a_lone_drop_fall_freely(ctx):
    system = pool(ctx, size=(0.4, 0.2, 0.6), room=2)
    system.emitters = [ps.BoxEmitter(position=(0.1, 0.1, 0.3), size=0.08, fill=True, velocity=(0.5, 0, 1))]
    system.add((0.34, 0.1, 0.45), (-0.1, 0, 1))
    start = system.read()
    system.advance(0.25)
    state = system.read()
    np.testing.assert_allclose(state.velocity, start.velocity - (0, 0, G * 0.25), atol=1e-2)
    np.testing.assert_allclose(state.position[:, :2], (start.position + start.velocity * 0.25)[:, :2], atol=5e-3)


def test_the_lowest_sloshing_mode_has_the_period_of_linear_theory(ctx):
    system = pool(ctx, size=(0.8, 0.08, 0.4))
    state, k = system.read(), np.pi / 0.8
    x, z = state.position[:, 0], state.position[:, 2]
    mode = np.column_stack([np.sin(k * x) * np.cosh(k * z), 0 * x, -np.cos(k * x) * np.sinh(k * z)])
    system.write(state.id, velocity=0.08 * mode)
    momenta = []
    for _ in range(180):
        system.advance(1 / 60)
        momenta.append(system.read().velocity[:, 0].mean())
    turns = np.flatnonzero(np.diff(np.sign(momenta)))
    period = 2 * np.pi / np.sqrt(G * k * np.tanh(k * 0.2))
    assert 2 * np.diff(turns).mean() / 60 == pytest.approx(period, rel=0.03)
    assert max(momenta[-90:]) > 0.8 * momenta[0]


@pytest.mark.parametrize("seconds", [4, pytest.param(60, marks=pytest.mark.long)])
def test_violent_sloshing_keeps_the_volume(ctx, seconds):
    system = pool(ctx, size=(0.6, 0.18, 0.6), depth=0.3, spacing=0.015)
    fastest = 0
    for frame in range(seconds * 10):
        system.forces[0].acceleration = 8 * np.sin(frame * 0.65), 0, -G
        system.advance(0.1)
        fastest = max(fastest, abs(system.read().velocity).max())
    system.forces[0].acceleration = 0, 0, -G
    system.forces[1].linear = 4
    system.advance(3)
    assert fastest > 2 and system.count == system.capacity
    assert depth_of(system) == pytest.approx(0.3, rel=0.01)


def test_a_hose_adds_its_volume_and_a_heap_of_births_spreads_to_its_own(ctx):
    system = pool(ctx, room=2)
    hose = ps.HoseEmitter(position=(0.1, 0.1, 0.36), rotation=(180, 0, 0), radius=0.04, speed=1, budget=600)
    system.emitters += [hose, ps.PointEmitter(position=(0.3, 0.1, 0.1), burst=400)]
    system.advance(2)
    system.forces[1].linear = 4
    system.advance(3)
    assert system.count == 3000 and depth_of(system) == pytest.approx(0.3, rel=0.02)


def test_a_full_tank_and_a_huge_step_stay_finite(ctx):
    system = pool(ctx, depth=0.4)
    system.forces[0].acceleration = 5, 0, -G
    system.advance(0.5)
    system.step(1)
    assert abs(system.read().velocity).max() < 0.05


def test_a_grid_that_does_not_fit_is_refused_with_a_spacing_that_would(ctx):
    bounds = (0, 0, 0), (10, 10, 10)
    with pytest.raises(clarion.DeviceError, match=r"5,008 by 5,008 by 5,008 cells.*a spacing of 0\.0\d+ would"):
        ps.System(ctx, 1000, model=ps.Liquid(spacing=0.001, bounds=bounds))


def test_new_bounds_wait_for_a_reset(ctx):
    system = pool(ctx)
    system.advance(0.1)
    system.model.bounds = (0, 0, 0), (0.8, 0.2, 0.4)
    with pytest.raises(clarion.ArgumentError, match="call reset"):
        system.advance(0.1)
    system.reset()
    system.advance(1)
    assert system.read().position[:, 0].max() > 0.7


@pytest.mark.long
def test_liquid_that_lands_on_a_collider_raises_collisions_at_its_speed(ctx):
    system = pool(ctx, size=(0.4, 0.2, 0.6), colliders=[ps.PlaneCollider(position=(0, 0, 0.05))])
    system.emitters = [ps.BoxEmitter(position=(0.2, 0.1, 0.43), size=0.12, fill=True)]
    reader = system.listen("collision", min_speed=1)
    system.advance(0.4)
    first = reader.read()
    assert len(first) >= 36 and (abs(first.position[:, 2] - 0.05) < 0.005).all()
    np.testing.assert_allclose(first.speed[:36], np.sqrt(2 * G * 0.32), rtol=0.12)
