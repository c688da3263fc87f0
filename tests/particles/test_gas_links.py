"""Particles that feed a gas, and that ride on it."""

import copy

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.errors import ArgumentError
from clarion.geometry import Mesh

CELL, BOUNDS = 0.1, ((-1, -1, -1), (1, 1, 1))
START, VELOCITY = np.array([-0.62, -0.33, -0.41]), np.array([9.0, 5.0, 7.0])


def still_gas(ctx, *emitters, colliders=(), **settings):
    """It stays as it is fed."""
    settings = {"buoyancy": 0, "vorticity": 0, "turbulence": 0, "dissipation": 0, "cooling": 0, "closed": ()} | settings
    model = ps.Gas(spacing=CELL, bounds=BOUNDS, **settings)
    return ps.System(ctx, 0, model=model, emitters=emitters, colliders=colliders)


def bullet(ctx, start=START, velocity=VELOCITY, **parts):
    system = ps.System(ctx, 8, **parts)
    system.add([start], [velocity])
    return system


def capsule(volume, seconds, radius, start=START, velocity=VELOCITY):
    """How much of each cell a straight trail covers, and when the particle passes it."""
    offsets = volume.centres - start
    times = np.clip(offsets @ velocity / (velocity @ velocity), *seconds)
    distances = np.linalg.norm(offsets - times[..., None] * velocity, axis=-1)
    return np.clip((radius - distances) / CELL + 0.5, 0, 1), times


@pytest.mark.parametrize(
    ("radius", "gas_step", "own_step"), [(0, 1, 1), (0.03, 1, 1), (0.23, 1 / 70, 1), (0.12, 1, 1 / 90)]
)
def test_a_trail_is_a_capsule_round_the_path_whatever_the_steps(ctx, radius, gas_step, own_step):
    debris = bullet(ctx, model=ps.Ballistic(max_step=own_step))
    gas = still_gas(ctx, ps.ParticleEmitter(debris, smoke=2, heat=50, radius=radius), max_step=gas_step)
    world = ps.World([gas, debris])
    for _ in range(2):
        world.advance(0.06)
    volume = gas.volume()
    cover, _ = capsule(volume, (0, 0.12), max(radius, 0.75 * CELL))
    np.testing.assert_allclose(volume.smoke, (0.8 if radius == 0.03 else 2) * cover, atol=2e-3)
    np.testing.assert_allclose(volume.temperature - volume.ambient_temperature, 50 * cover, atol=0.2)


def test_a_trail_fades_with_age_and_keeps_its_hours(ctx):
    debris = bullet(ctx)
    emitter = ps.ParticleEmitter(debris, radius=0.15, fade=0.2, start=0.02, stop=0.1)
    gas = still_gas(ctx, emitter, ps.ParticleEmitter(debris, radius=0.5, enabled=False))
    ps.World([gas, debris]).step(0.12)
    cover, times = capsule(gas.volume(), (0.02, 0.1), 0.15)
    np.testing.assert_allclose(gas.volume().smoke, cover * (1 - times / 0.2), atol=2e-3)


def test_a_particle_that_crosses_the_whole_gas_in_a_step_leaves_a_trail(ctx):
    start, velocity = START - 500 * VELOCITY, 1e4 * VELOCITY
    debris = bullet(ctx, start, velocity)
    debris.add([[50, 0, 0], [1e30, 1e30, 0]])
    gas = still_gas(ctx, ps.ParticleEmitter(debris, radius=0.2))
    ps.World([gas, debris]).step(0.1)
    np.testing.assert_allclose(gas.volume().smoke, capsule(gas.volume(), (0, 0.1), 0.2, start, velocity)[0], atol=0.05)


def test_a_particle_blows_the_gas(ctx):
    """A ball of air that is pushed must move the air round it too, and so keeps two thirds of the velocity."""
    debris = bullet(ctx, (0, 0, 0), (0, 0, 8))
    gas = still_gas(ctx, ps.ParticleEmitter(debris, radius=0.4, inherit=0.5))
    ps.World([gas, debris]).step(1e-3)
    np.testing.assert_allclose(gas.volume().velocity[9:11, 9:11, 9:11].mean((0, 1, 2)), (0, 0, 8 / 3), atol=0.15)


def test_riders_take_the_velocity_of_the_gas_at_their_place_and_its_wind_outside(ctx):
    gas = still_gas(ctx)
    shear = np.array([[0, 0, 2.0], [0, 0, -1.0], [0, 0, 0]])
    gas.write_volume(velocity=gas.volume().centres @ shear.T * 0.1)
    places = np.random.default_rng(0).uniform(-0.7, 0.7, (40, 3))
    embers = ps.System(ctx, 41, forces=[ps.GasDrag(gas, drag=3)])
    embers.add([*places, (0, 0, 5)])
    embers.advance(0.5)
    expected = np.vstack([places @ shear.T * 0.1, (0, 0, 0)]) * (1 - np.exp(-1.5))
    np.testing.assert_allclose(embers.read().velocity, expected, atol=1e-4)

    gas.reset()
    gas.forces.append(ps.Wind((0, 4, 0)))
    embers.forces[0].drag = 1000
    embers.step(0.1)
    np.testing.assert_allclose(embers.read().velocity, [(0, 0, 0)] * 40 + [(0, 4, 0)], atol=1e-3)


def bonfire(ctx, order=1):
    """Embers that ride the gas that they feed."""
    embers = ps.System(ctx, 8, emitters=[ps.PointEmitter(rate=30, speed=3, angle=40, lifetime=0.2)])
    gas = still_gas(ctx, ps.ParticleEmitter(embers, fuel=1, inherit=0.5), buoyancy=1, vorticity=1)
    embers.forces.append(ps.GasDrag(gas))
    return ps.World([gas, embers][::order])


def outcome(world):
    gas, embers = sorted(world, key=lambda system: system.capacity)
    for _ in range(4):
        world.advance(0.04)
    return [each.tobytes() for each in (gas.volume().temperature, gas.volume().velocity, embers.read().position)]


def test_embers_ride_the_gas_that_they_feed_alike_in_any_order_and_across_a_checkpoint(ctx, tmp_path):
    world = bonfire(ctx)
    first = outcome(world)
    assert world.systems[0].volume().flame.max() > 0.5
    assert world.systems[0].volume().velocity[..., 2].max() > 0.5
    world.save(tmp_path / "saved")
    assert outcome(ps.World.load(ctx, tmp_path / "saved")) == outcome(world)
    world.reset()
    assert outcome(world) == first == outcome(bonfire(ctx, order=-1))
    with pytest.raises(ArgumentError, match=r"GasDrag\.source: .* is only a name"):
        ps.System.load(ctx, tmp_path / "saved", index=1).advance(0.1)


def test_a_link_that_cannot_work_is_refused(ctx):
    debris, gas = bullet(ctx), still_gas(ctx)
    with pytest.raises(ArgumentError, match="its model is a Ballistic, not a Gas"):
        ps.GasDrag(debris)
    with pytest.raises(ArgumentError, match="it feeds a Gas, and this system's model is Ballistic"):
        ps.System(ctx, 8, emitters=[ps.ParticleEmitter(debris)])
    with pytest.raises(ArgumentError, match="rate"):
        ps.ParticleEmitter(debris, rate=5)
    for settings, message in ({"radius": 4}, "more than 32 cells"), ({"attribute": "heat"}, "has no float 'heat'"):
        gas.emitters = [ps.ParticleEmitter(debris, **settings)]
        with pytest.raises(ArgumentError, match=message):
            gas.advance(0.1)
    assert gas.time == 0


def test_a_copy_of_a_link_keeps_its_source(ctx):
    gas = still_gas(ctx)
    for link in ps.GasDrag(gas, within=ps.Region()), ps.ParticleEmitter(gas):
        assert copy.deepcopy(link).source is copy.copy(link).source is gas


@pytest.mark.long
def test_an_attribute_scales_a_trail(ctx):
    debris = ps.System(ctx, 8, attributes={"power": clarion.float32})
    debris.add([START, -START], [VELOCITY, -VELOCITY], attributes={"power": [0.25, -1]})
    gas = still_gas(ctx, ps.ParticleEmitter(debris, radius=0.15, attribute="power"))
    ps.World([gas, debris]).step(0.05)
    np.testing.assert_allclose(gas.volume().smoke, 0.25 * capsule(gas.volume(), (0, 0.05), 0.15)[0], atol=1e-3)


@pytest.mark.long
def test_a_trail_stays_on_its_side_of_a_thin_wall(ctx):
    sheet = Mesh([[0.01, -2, -2], [0.01, 2, -2], [0.01, 2, 2], [0.01, -2, 2]], [[0, 1, 2], [0, 2, 3]])
    debris = bullet(ctx, (-0.12, 0, -0.5), (0, 0, 8))
    gas = still_gas(ctx, ps.ParticleEmitter(debris, radius=0.4), colliders=[ps.MeshCollider(sheet)])
    ps.World([gas, debris]).advance(0.1)
    volume = gas.volume()
    beyond = volume.centres[..., 0] > 0.01
    assert volume.smoke[~beyond].sum() > 200
    assert not volume.smoke[beyond].any()


@pytest.mark.long
@pytest.mark.parametrize("is_named", [False, True])
def test_a_gas_is_fed_by_its_own_particles(ctx, is_named):
    model = ps.Gas(spacing=CELL, bounds=BOUNDS, buoyancy=0, dissipation=0, turbulence=0)
    gas = bullet(ctx, model=model)
    gas.emitters.append(ps.ParticleEmitter(gas if is_named else None, radius=0.15))
    gas.step(0.05)
    np.testing.assert_allclose(gas.volume().smoke, capsule(gas.volume(), (0, 0.05), 0.15)[0], atol=2e-3)
