"""A gas against exact solutions. Systems keep to a few make-ups, so that they share their programs."""

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.fields import grid
from clarion.fields.pressure.solver import Tiling
from clarion.geometry import Mesh

AIR, G = 293.0, 9.81
CUBE = (-1, -1, -1), (1, 1, 1)
CALM = {"vorticity": 0, "turbulence": 0, "patchiness": 0, "dissipation": 0}
STILL = CALM | {"buoyancy": 0, "expansion": 0}


def gas(
    ctx, *emitters, spacing=1 / 12, bounds=CUBE, gravity=(0, 0, -G), forces=(), capacity=0, colliders=(), **settings
):
    model = ps.Gas(spacing=spacing, bounds=bounds, **settings)
    emitters, forces = emitters or [ps.BallEmitter(enabled=False)], [ps.Gravity(gravity), *forces]
    return ps.System(ctx, capacity, model=model, emitters=emitters, forces=forces, colliders=colliders)


def distances(system, point=(0, 0, 0)):
    return np.linalg.norm(system.volume().centres - point, axis=-1)


def centroid(volume):
    return np.average(volume.centres.reshape(-1, 3), axis=0, weights=volume.smoke.ravel())


def amount(volume):
    return volume.smoke.sum(dtype="f8") * volume.voxel_size**3


def bits(system):
    volume = system.volume()
    return [each.tobytes() for each in (volume.smoke, volume.temperature, volume.fuel, volume.flame, volume.velocity)]


@pytest.mark.parametrize(("cells", "viscosity", "error"), [(32, 0.01, 3e-4), (32, 0, 3e-4), (64, 0.001, 6e-5)])
def test_a_taylor_green_vortex_decays_by_its_viscosity(ctx, cells, viscosity, error):
    system = gas(
        ctx, spacing=1 / cells, bounds=((0, 0, 0), (1, 1, 2 / cells)), closed="all", viscosity=viscosity, **CALM
    )
    x, y, _ = np.moveaxis(2 * np.pi * system.volume().centres, -1, 0)
    vortex = np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * x], axis=-1)
    system.write_volume(velocity=vortex)
    system.advance(1)
    velocity = system.volume().velocity
    left = (velocity * vortex).sum() / (vortex**2).sum()
    assert 0 < -np.log(left) / (2 * (2 * np.pi) ** 2) - viscosity < error
    assert abs(velocity - left * vortex).max() < 0.02


@pytest.mark.parametrize("gravity", [(0, 0, -G), (3, 0, 0)])
@pytest.mark.parametrize(("heat", "weight"), [(10, 0), (0, 0.05)])
def test_a_light_or_heavy_ball_starts_with_two_thirds_of_its_buoyancy(ctx, gravity, heat, weight):
    """The rest goes to its added mass, which is half that of the air that it displaces."""
    system = gas(ctx, closed=(), gravity=gravity, weight=weight, cooling=0, **CALM)
    radii = distances(system)
    system.write_volume(smoke=radii < 0.4, temperature=AIR + heat * (radii < 0.4))
    system.advance(0.1)
    expected = 2 / 3 * np.multiply(gravity, weight - heat / AIR) * 0.1
    assert system.volume().velocity[radii < 0.25].mean(axis=0) == pytest.approx(expected, rel=0.04, abs=1e-5)


def test_default_smoke_rises_and_default_fuel_burns_whatever_the_step(ctx):
    for settings in {}, {"fuel": 1}:
        volumes = []
        for step in 1 / 24, 1 / 120:
            system = gas(ctx, ps.BallEmitter(position=(0, 0, -0.6), radius=0.3, **settings), max_step=step)
            system.advance(0.75)
            volumes.append(system.volume())
        coarse, fine = volumes
        assert centroid(fine)[2] > -0.45 and centroid(coarse)[2] == pytest.approx(centroid(fine)[2], abs=0.1)
        assert amount(coarse) == pytest.approx(amount(fine), rel=0.25)
        assert (fine.flame.max() > 0.8, fine.temperature.max() > 1600) == (bool(settings),) * 2


def test_an_emitter_holds_its_shape_evenly_from_start_to_stop(ctx):
    box = ps.BoxEmitter(size=(1.2, 0.6, 0.6), rotation=(0, 0, 30), smoke=2, heat=50, start=0.1, stop=0.2)
    system = gas(ctx, box, **STILL | {"dissipation": 1, "cooling": 0})
    system.advance(0.1)
    assert not system.volume().smoke.any()
    system.advance(0.6)
    volume = system.volume()
    beyond = (abs(volume.centres @ box.transform[:3, :3]) - (0.6, 0.3, 0.3)).max(axis=-1) / volume.voxel_size
    assert volume.smoke[beyond < -0.5] == pytest.approx(2 * np.exp(-0.5), rel=0.04)
    assert volume.temperature[beyond < -0.5] == pytest.approx(AIR + 50) and not volume.smoke[beyond > 1.5].any()
    cropped = system.volume(velocity=False, crop=True)
    assert cropped.smoke.size < volume.smoke.size and cropped.velocity is None
    assert (amount(cropped), *centroid(cropped)) == pytest.approx((amount(volume), *centroid(volume)))


def test_bursts_give_puffs_and_a_moving_emitter_an_unbroken_trail(ctx):
    puffing = ps.PointEmitter(position=(-0.75, 0.5, 0), burst=1, every=0.05)
    steady = ps.BallEmitter(position=(-0.75, -0.5, 0), radius=0.1)
    system = gas(ctx, puffing, steady, max_step=0.1 / 3, **STILL)
    system.start()
    puffing.position, steady.position = (0.75, 0.5, 0), (0.75, -0.5, 0)
    system.advance(0.1)
    volume = system.volume()
    x = volume.centres[:, 0, 0, 0]
    assert volume.smoke[abs(x) < 0.75, :12].max(axis=(1, 2)).min() > 0.95
    np.testing.assert_array_equal(volume.smoke[:, 12:].max(axis=(1, 2)) > 0.5, (abs(x + 0.75) < 0.05) | (abs(x) < 0.05))


def test_a_thin_nozzle_gives_the_same_unbroken_jet_in_long_steps_as_in_short(ctx):
    amounts = []
    for step in 1 / 12, 1 / 120:
        nozzle = ps.DiscEmitter(position=(0, 0, -0.8), radius=0.3, speed=4)
        system = gas(ctx, nozzle, closed=(), max_step=step, max_substeps=1, **STILL)
        system.advance(1 / 3)
        volume = system.volume()
        assert volume.smoke[12, 12, 4:10].min() > 0.9
        amounts.append(amount(volume))
    assert amounts[0] == pytest.approx(amounts[1], rel=0.3)


def test_fuel_burns_at_its_rate_only_where_it_is_hot_and_leaves_soot(ctx):
    system = gas(ctx, spacing=0.25, burn_rate=2, soot=0.4, flame_speed=0, **STILL)
    is_hot = system.volume().centres[..., 0] > 0
    system.write_volume(fuel=0.8, temperature=np.where(is_hot, 520, 480))
    system.advance(0.25)
    volume = system.volume()
    assert volume.fuel == pytest.approx(np.where(is_hot, 0.3, 0.8), abs=1e-5)
    assert (
        volume.smoke == pytest.approx(0.4 * 0.5 * is_hot, abs=1e-5) and (volume.flame > 0.5).tolist() == is_hot.tolist()
    )
    assert 1400 < volume.temperature[is_hot].min() <= volume.temperature.max() < 1900
    system.advance(0.25)
    assert not system.volume().flame.any() and system.volume().smoke[is_hot] == pytest.approx(0.4 * 0.8, abs=1e-4)


@pytest.mark.parametrize("step", [1 / 10, 1 / 120])
def test_a_flame_runs_through_cold_fuel_at_its_speed(ctx, step):
    system = gas(ctx, spacing=0.05, bounds=((0, 0, 0), (4, 0.1, 0.1)), flame_speed=3, max_step=step, **STILL)
    x = system.volume().centres[..., 0]
    system.write_volume(fuel=1, temperature=AIR + 500 * (x < 0.05))
    system.advance(1)
    assert x[system.volume().fuel < 1].max() == pytest.approx(3, rel=0.25)


def test_heat_fades_as_the_manual_says_until_nothing_is_left(ctx):
    system = gas(ctx, spacing=0.25, cooling=2, **STILL)
    system.write_volume(temperature=AIR + 1000)
    system.advance(0.5)
    heat = 1000
    for _ in range(5000):
        heat -= 1e-4 * 2 * heat * (1 + (heat / 400) ** 2)
    assert system.volume().temperature - AIR == pytest.approx(heat, rel=2e-3)
    system.model.cooling = 50
    system.advance(0.5)
    assert (system.volume().temperature == AIR).all() and system.volume(crop=True).smoke.size == 1


def test_an_explosion_adds_its_volumes(ctx):
    system = gas(
        ctx, spacing=1 / 16, closed=(), soot=0, ignition_temperature=AIR, **CALM | {"buoyancy": 0, "expansion": 4}
    )
    ball = distances(system) < 0.4
    system.write_volume(smoke=ball, fuel=ball, temperature=AIR + 1000 * ball)
    before = amount(system.volume())
    system.advance(0.5)
    assert amount(system.volume()) / before == pytest.approx(1 + 4, rel=0.15)


def test_a_ball_blows_out_its_area_times_its_speed(ctx):
    system = gas(ctx, ps.BallEmitter(radius=0.4, speed=1), closed=(), **STILL)
    system.advance(0.1)
    volume, radii = system.volume(), distances(system)
    flux = (volume.velocity * volume.centres).sum(axis=-1) * radii  # over 4 pi
    assert flux[abs(radii - 0.8) < 0.1].mean() == pytest.approx(0.4**2, rel=0.4)


@pytest.mark.parametrize(
    "side", ["-x", "+z", *(pytest.param(each, marks=pytest.mark.long) for each in ("+x", "-y", "+y", "-z"))]
)
def test_a_jet_leaves_by_an_open_side_and_not_by_a_closed_one(ctx, side):
    way = np.eye(3)["xyz".index(side[1])] * int(side[0] + "1")
    left = []
    for closed in [side], [each for each in ("-x", "+x", "-y", "+y", "-z", "+z") if each not in (side, "-x", "-y")]:
        jet = ps.BallEmitter(position=0.4 * way, radius=0.25, velocity=2 * way, smoke=0)
        system = gas(ctx, jet, spacing=1 / 8, closed=closed, capacity=1, **STILL)
        system.write_volume(smoke=distances(system, 0.7 * way) < 0.2)
        before = amount(system.volume())
        system.add(0.7 * way)
        system.advance(0.75)
        left.append((amount(system.volume()) / before, system.count))
    assert left[0][0] > 0.7 and left[1][0] < 0.3 and (left[0][1], left[1][1]) == (1, 0)


def test_a_resumed_fire_equals_an_unbroken_one(ctx, tmp_path):
    systems = [gas(ctx, ps.BallEmitter(radius=0.3, fuel=2), spacing=1 / 8, cfl=0.5, expansion=4) for _ in range(2)]
    for system in systems:
        system.advance(0.2)
    systems[1].save(tmp_path / "run")
    systems.append(ps.System.load(ctx, tmp_path / "run"))
    assert bits(systems[2]) == bits(systems[0])
    for system in systems:
        system.advance(0.2)
    assert bits(systems[2]) == bits(systems[1]) == bits(systems[0]) and systems[0].volume().flame.any()


def test_what_a_gas_cannot_honour_is_refused(ctx):
    def changed(**settings):
        system = gas(ctx)
        for name, value in settings.items():
            setattr(system.model, name, value)
        system.advance(0.01)

    system = gas(ctx)
    mistakes = [
        (lambda: gas(ctx, closed=["top"]), "closed.*-x, \\+x.*'top'"),
        (lambda: gas(ctx, spacing=3), "a side of 2 m is less than the spacing"),
        (lambda: gas(ctx, spacing=1e-4), "do not fit .* a spacing of"),
        (lambda: gas(ctx, flame_temperature=400), "below ignition_temperature"),
        (lambda: changed(spacing=0.2), "fixed while it runs"),
        (lambda: changed(viscosity=1e3), "viscosity: .* may be about 52"),
        (lambda: gas(ctx, ps.BallEmitter(radius=100)), "BallEmitter: it covers .* times as many cells"),
        (lambda: gas(ctx, ps.BallEmitter(burst=1, delay=1)), "delay: a puff"),
        (lambda: gas(ctx, ps.ParticleEmitter()), "source: give it a system"),
        (lambda: gas(ctx, ps.BoxEmitter(fill=True)), "fill: a gas takes none"),
        (lambda: gas(ctx, closed=True), 'closed: expected "all"'),
        (lambda: gas(ctx, forces=[ps.Goal(Mesh.primitive("quad"))]), "Goal: .* cells"),
        (lambda: gas(ctx, forces=[ps.CustomForce("particle.color.xyz")]), "have no color"),
        (lambda: ps.System(ctx, 1, emitters=[ps.BallEmitter(fuel=1)]), "BallEmitter.fuel: only a Gas"),
        (lambda: ps.System(ctx, 1).volume(), "Ballistic is no gas"),
        (lambda: system.write_volume(smoke=1, fuel=np.ones(5)), r"fuel must .* \(24, 24, 24\)"),
        (lambda: system.write_volume(smoke=np.nan), "smoke is not finite"),
        (lambda: system.write_volume(temperature=20), "temperature must be at least 293"),
    ]
    for call, message in mistakes:
        with pytest.raises(clarion.Error, match=message):
            call()
    assert not system.volume().smoke.any()
    with pytest.warns(clarion.errors.ClarionWarning, match="set Gas.color"):
        gas(ctx, ps.BallEmitter(color="#ff0000"))


@pytest.mark.long
def test_every_shape_and_event_feeds_it_where_it_is(ctx):
    sphere, half = Mesh.primitive("sphere", 24, size=1.2), ps.Region(shape="box", position=(0, 0, 1), size=2)
    picture = np.zeros((1, 2, 4), "u1")
    picture[0, 1] = 255
    sparks = ps.System(ctx, 1)
    system = gas(ctx, ps.ShellEmitter(radius=0.6), ps.RingEmitter(radius=0.6), ps.MeshEmitter(sphere), ps.DiscEmitter(),
                 ps.PictureEmitter(picture, width=1.2), ps.BallEmitter(within=half), **STILL)  # fmt: skip
    spreading = ps.BoxEmitter(size=(1.6, 0.4, 0.4), delay_gradient=(0.0625, 0, 0))  # it is half lit after 0.05 s
    system.emitters.insert(0, spreading)
    x, y, z = np.moveaxis(system.volume().centres, -1, 0)
    r, flat = np.sqrt(x**2 + y**2 + z**2), np.hypot(x, y)
    gaps = [np.max([abs(x + 0.44) - 0.36, abs(y) - 0.2, abs(z) - 0.2], axis=0)]
    gaps += [abs(r - 0.6), np.hypot(flat - 0.6, z), abs(r - 0.6), np.hypot((flat - 0.5).clip(0), z)]
    gaps += [np.linalg.norm([(abs(x - 0.3) - 0.3).clip(0), (abs(y) - 0.3).clip(0), z], axis=0)]
    gaps += [np.hypot((r - 0.5).clip(0), z.clip(None, 0)), np.linalg.norm([x - 0.2, y, z], axis=0) - 0.4]
    system.emitters.append(ps.EventEmitter(sparks, on="death", radius=0.4, count=3))
    for chosen, gap in zip(system.emitters, gaps, strict=True):
        for emitter in system.emitters:
            emitter.enabled = emitter is chosen
        system.write_volume(smoke=0)
        sparks.add((0.2, 0, 0), lifetime=0.01)
        ps.World([sparks, system]).advance(0.05)
        smoke = system.volume().smoke
        assert smoke[gap < 0.51 / 12].mean() > 0.9 and not smoke[gap > 1.8 / 12].any(), type(chosen)


@pytest.mark.long
def test_forces_act_on_it_and_its_particles_follow(ctx):
    push = ps.CustomForce("(float3)(0, 0, table[0] * particle.smoke)", {"table": ctx.zeros(1, "f4")})
    wind, fan = ps.Wind((1, 0.5, 0), drag=30), ps.Gravity((0, 0, 0), within=ps.Region(shape="sphere", size=0.8))
    system = gas(ctx, forces=[wind, push, fan], closed=(), capacity=1, **STILL)
    system.advance(0.3)
    assert system.volume().velocity - (1, 0.5, 0) == pytest.approx(0, abs=1e-3)

    system.write_volume(smoke=np.exp(-((distances(system, (-0.4, -0.2, 0)) / 0.3) ** 2)))
    system.add((-0.4, -0.2, 0), (1, 0.5, 0))
    system.advance(0.8)
    assert system.volume().smoke == pytest.approx(np.exp(-((distances(system, (0.4, 0.2, 0)) / 0.3) ** 2)), abs=0.15)
    state = system.read()
    assert state.position[0] == pytest.approx((0.4, 0.2, 0), abs=2e-3) and state.attributes["smoke"] > 0.75

    wind.drag, inner = 0, distances(system) < 0.25
    for in_region, by_smoke in (3, 0), (0, 3):
        system.reset()
        system.write_volume(smoke=distances(system) < 0.4)
        fan.acceleration = 0, 0, in_region
        push.parameters["table"].fill(by_smoke)
        system.advance(0.05)
        assert system.volume().velocity[inner].mean(axis=0) == pytest.approx((0, 0, 2 / 3 * 3 * 0.05), abs=0.008)

    push.parameters["table"].fill(np.nan)
    with pytest.raises(clarion.errors.SimulationError, match="no longer finite"):
        system.advance(0.1)
        system.check()


def walled(ctx, *emitters, **settings):
    """A sheet and a ball, both far away."""
    sheet = ps.MeshCollider(Mesh.primitive("quad", size=9), position=(0, 0, -50))
    ball = ps.SphereCollider(radius=0.3, position=(0, 0, -50))
    return gas(ctx, *emitters, colliders=[sheet, ball], **settings), sheet, ball


@pytest.mark.long
@pytest.mark.parametrize("speed", [0, 0.3, 3])
def test_no_smoke_crosses_a_thin_wall_even_one_that_moves(ctx, speed):
    jet = ps.BallEmitter(position=(0, 0, 0.7), radius=0.2, velocity=(0, 0, -4))
    system, sheet, _ = walled(ctx, jet, closed=())
    sheet.rotation, sheet.position = (10, 20, 0), (0, 0, -0.3)
    sheet.teleport()
    system.advance(1e-4)
    centres, normal = system.volume().centres, sheet.transform[:3, 2]
    system.write_volume(smoke=(centres - sheet.position) @ normal > 0.01)
    for _ in range(round(min(60, 36 / (speed or 1e-9)))):
        sheet.position = np.add(sheet.position, (0, 0, speed / 60))
        system.advance(1 / 60)
    system.advance(1 / 60)
    smoke, heights = system.volume().smoke, (centres - sheet.position) @ normal
    assert smoke[heights < -0.01].max() < 0.01 and smoke[abs(heights - 0.06) < 0.04].mean() > 0.2


@pytest.mark.long
def test_a_moving_ball_makes_a_dipoles_flow_and_leaves_no_hole(ctx, tmp_path):
    system, _, ball = walled(ctx, closed=(), **STILL)
    ball.position = -0.01, 0, 0
    ball.teleport()
    system.advance(0.01)
    system.write_volume(smoke=1)
    ball.position = 0.01, 0, 0
    system.advance(0.01)
    volume, radii = system.volume(), distances(system)
    out = volume.centres / radii[..., None]
    dipole = 2 * (0.3 / radii[..., None]) ** 3 / 2 * (3 * out[..., :1] * out - (1, 0, 0))
    near = abs(radii - 0.5) < 0.1
    assert np.linalg.norm((volume.velocity - dipole)[near]) < 0.15 * np.linalg.norm(dipole[near])

    system.advance(0.01)
    system.save(tmp_path / "run")
    resumed = ps.System.load(ctx, tmp_path / "run")
    for each in system, resumed:
        each.colliders[1].position = 0.4, 0, 0
        each.advance(0.2)
    assert bits(resumed) == bits(system)
    smoke, gaps = system.volume().smoke, distances(system, ball.position)
    assert smoke[(gaps > 0.35) & (radii < 0.5)].min() > 0.95 and not smoke[gaps < 0.15].any()


@pytest.mark.long
def test_a_gpus_tiling_gives_the_same_fire(ctx, monkeypatch):
    def fire():
        system = gas(ctx, ps.BallEmitter(radius=0.3, fuel=1), viscosity=1e-3)
        system.advance(0.1)
        return system.volume(crop=True)

    native = fire()
    monkeypatch.setattr(grid, "_tile_group", lambda device: 64)
    monkeypatch.setattr(Tiling, "of", lambda device: Tiling(4, 64, 5, 2))
    tiled = fire()
    assert tiled.velocity == pytest.approx(native.velocity, abs=2e-3) and abs(native.velocity).max() > 0.3
    assert tiled.flame == pytest.approx(native.flame, abs=0.05)
