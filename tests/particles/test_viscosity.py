"""A liquid's viscosity, surface tension and sticky walls, against exact solutions."""

import importlib
import warnings
from pathlib import Path

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.particles._solvers.liquid import material
from clarion.particles._solvers.liquid.fields import LiquidFields

G = 9.81


@pytest.fixture
def cases(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("viscosity")


def block(ctx, size, height=0.0, velocity=(0, 0, 0), gravity=(0, 0, -G), colliders=(), spacing=0.005, **settings):
    """A block of liquid in the middle of a tank 28 by 12 by 20 cells. Sizes are in cells."""
    cell = 2 * spacing
    model = ps.Liquid(
        spacing=spacing, bounds=((-14 * cell, -6 * cell, 0), (14 * cell, 6 * cell, 20 * cell)), **settings
    )
    middle, sides = (0, 0, (height + size[2] / 2) * cell), tuple(side * cell for side in size)
    fill = ps.BoxEmitter(position=middle, size=sides, fill=True, velocity=velocity)
    forces = [ps.Gravity(acceleration=gravity)]
    return ps.System(
        ctx, 8 * int(np.prod(size)), model=model, emitters=[fill], forces=forces, colliders=list(colliders)
    )


def slide(ctx, **settings):
    """The share of its speed that a thin puddle has left after sliding for a tenth of a second."""
    system = block(ctx, (6, 4, 1), velocity=(0.5, 0, 0), **settings)
    system.advance(0.1)
    return system.read().velocity[:, 0].mean() / 0.5


@pytest.mark.parametrize("viscosity", [20, 1000, 100_000])
def test_flow_between_plates_has_poiseuilles_peak_speed(ctx, cases, viscosity):
    assert abs(cases.channel_error(ctx, viscosity)) < 0.03


@pytest.mark.long
@pytest.mark.parametrize("walls", ["planes", "sheets"])
def test_so_has_flow_between_plates_that_are_off_the_grid_or_tilted(ctx, cases, walls):
    for offset, tilt in (0.3, 0), (0.5, 0), (0.3, 25), (0.3, 45):
        assert abs(cases.channel_error(ctx, 100, 8, walls, offset, tilt)) < 0.05


def test_a_column_sinks_by_troutons_law(ctx, cases):
    assert abs(cases.column_error(ctx)) < 0.08  # without the pressure's part it would sink half as fast again


@pytest.mark.long
def test_a_puddle_spreads_by_hupperts_law(ctx, cases):
    assert abs(cases.puddle_error(ctx)) < 0.03


def test_a_vortex_decays_at_its_viscosity(ctx, cases):
    assert cases.vortex_viscosity(ctx, 10) == pytest.approx(10, rel=0.05)


def test_honey_in_the_air_falls_and_spins_freely(ctx):
    system = block(ctx, (6, 4, 4), height=13, viscosity=1000)
    start = system.read()
    arms = start.position - start.position.mean(axis=0)
    system.write(start.id, velocity=np.cross((0, 0, 2), arms))
    spins = []
    for seconds in 1 / 60, 5 / 60:  # the first step moves some of the spin into the particles' affine velocities
        system.advance(seconds)
        state = system.read()
        spins.append(np.cross(state.position - state.position.mean(axis=0), state.velocity)[:, 2].sum())
    assert state.velocity[:, 2].mean() == pytest.approx(-G * 0.1, rel=1e-3)
    assert spins[1] == pytest.approx(spins[0], rel=0.02) and spins[1] > 1.8 * (arms[:, :2] ** 2).sum()


def test_honey_lands_on_the_floor_and_not_above_it(ctx):
    system = block(ctx, (4, 4, 4), height=2.6, viscosity=1000)
    system.advance(0.4)
    assert system.read().position[:, 2].min() < 0.006


@pytest.mark.parametrize("settings", [{"viscosity": 10}, {"stickiness": 1}, {"surface_tension": 2}], ids=str)
def test_a_still_pool_stays_still(ctx, settings):
    system = block(ctx, (28, 12, 4), **settings)
    system.advance(0.5)
    assert abs(system.read().velocity).max() < 0.003


def test_honey_grips_and_water_slips_unless_stickiness_says_otherwise(ctx):
    assert slide(ctx) > 0.97 and abs(slide(ctx, viscosity=10)) < 0.02
    for viscosity in 1e-3, 10:
        left = [slide(ctx, viscosity=viscosity, stickiness=each) for each in (0, 0.1, 0.5, 1)]
        assert left[0] > 0.97 and left[0] > left[1] > left[2] > left[3] - 0.01 and left[1] > 0.4 and abs(left[3]) < 0.05


@pytest.mark.long
def test_a_colliders_friction_makes_it_sticky(ctx):
    rough_end = ps.PlaneCollider(position=(-0.13, 0, 0), rotation=(0, 90, 0), friction=1)  # which it does not touch
    floors = [ps.PlaneCollider(position=(0, 0, 0.02), friction=each) for each in (0, 0.4, 1)]
    slick, rough, sticky = (slide(ctx, height=2, colliders=[rough_end, floor]) for floor in floors)
    assert slick > 0.97 and 0.2 < rough < 0.8 and abs(sticky) < 0.05


@pytest.mark.long
def test_a_piston_drives_honey_fastest_down_the_middle(ctx):
    piston = ps.PlaneCollider(position=(0, 0, 0.01))
    unused = ps.PlaneCollider(position=(-0.1, 0, 0), rotation=(0, 90, 0))  # with two, it compiles nothing new
    model = ps.Liquid(spacing=0.005, bounds=((-0.04, -0.04, 0), (0.04, 0.04, 0.4)), viscosity=100)
    fill = ps.BoxEmitter(position=(0, 0, 0.17), size=(0.08, 0.08, 0.32), fill=True)
    system = ps.System(ctx, 16_384, model=model, emitters=[fill], forces=[ps.Gravity()], colliders=[piston, unused])
    for frame in range(1, 31):
        piston.position = 0, 0, 0.01 + 0.05 * frame / 60
        system.advance(1 / 60)
    state = system.read()
    peak = state.velocity[abs(state.position[:, 2] - 0.2) < 0.02, 2].max()
    assert peak == pytest.approx(2.096 * 0.05, rel=0.1)  # as in any square duct


@pytest.mark.long
def test_a_moving_sheet_shears_honey_evenly(ctx):
    quad = clarion.geometry.Mesh.primitive("quad")
    below, above = (ps.MeshCollider(quad, position=(0, 0, height)) for height in (0.043, 0.083))
    system = block(ctx, (24, 6, 4), height=4.3, colliders=[below, above], viscosity=100, gravity=(0, 0, 0))
    for frame in range(1, 7):
        above.position = 0.1 * frame / 60, 0, 0.083
        system.advance(1 / 60)
    state = system.read()
    core = (abs(state.position[:, 0]) < 0.03) & (abs(state.position[:, 2] - 0.063) < 0.013)
    np.testing.assert_allclose(state.velocity[core, 0], 0.1 * (state.position[core, 2] - 0.043) / 0.04, atol=0.006)


def test_a_drop_has_laplaces_pressure_and_rayleighs_period(ctx, cases):
    pressure, period = cases.drop_errors(ctx, 6)
    assert abs(pressure) < 0.04 and abs(period) < 0.07


@pytest.mark.long
def test_a_drop_at_rest_keeps_its_shape(ctx, cases):
    points = cases.lattice([16] * 3, 0.0015)
    points = points[np.linalg.norm(points, axis=1) < 0.012]
    model = ps.Liquid(spacing=0.0015, bounds=((-0.033,) * 3, (0.033,) * 3))
    system = ps.System(ctx, len(points), model=model, forces=[ps.Gravity(acceleration=(0, 0, 0))])
    system.add(points + 0.0004)
    system.advance(1.5)  # over four periods
    places = system.read().position
    assert np.percentile(np.linalg.norm(places - places.mean(axis=0), axis=1), 99.5) < 0.0135


def test_viscosity_takes_memory_only_while_it_matters(ctx):
    system = block(ctx, (4, 4, 4))
    system.advance(0.02)
    water, parts = system.nbytes, system._run.solver.material
    assert parts.viscosity is None and parts.tension is None
    system.model.viscosity = 10
    system.advance(0.02)
    assert (system.nbytes - water) / system._run.solver.fields.grid.cells == pytest.approx(104, rel=0.01)
    system.model.viscosity = 1e-3
    system.advance(0.02)
    assert system.nbytes == water


def test_its_memory_counts_when_a_grid_is_refused(ctx, monkeypatch):
    cells = 32 * 16 * 24
    monkeypatch.setattr(LiquidFields, "bytes_per_cell", 0.9 * ctx.device.memory / cells - 60)
    with pytest.raises(clarion.DeviceError, match="do not fit"):
        block(ctx, (2, 2, 2), viscosity=10)
    system = block(ctx, (2, 2, 2))
    system.advance(0.02)
    system.model.viscosity = 10
    with pytest.raises(clarion.DeviceError, match="do not fit"):
        system.advance(0.02)


def test_a_solve_that_does_not_converge_warns_once_and_stays_stable(ctx, monkeypatch):
    monkeypatch.setattr(material, "_MOST_ITERATIONS", 5)
    system = block(ctx, (4, 4, 12), viscosity=1e9)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        system.advance(0.2)
        system.check()
    assert ["viscosity solve did not converge" in str(each.message) for each in caught] == [True]
    assert abs(system.read().velocity).max() < G * 0.2


def test_it_repeats_across_a_checkpoint(ctx, tmp_path):
    system = block(ctx, (4, 4, 8), height=3, velocity=(0.5, 0, 0), viscosity=5, surface_tension=1, stickiness=0.7)
    system.advance(0.1)
    system.save(tmp_path / "run")
    resumed = ps.System.load(ctx, tmp_path / "run")
    for each in system, resumed:
        each.advance(0.2)
    np.testing.assert_array_equal(resumed.read().position, system.read().position)


@pytest.mark.long
def test_a_thread_hangs_whole_from_a_hose_and_buckles(ctx):
    model = ps.Liquid(spacing=0.002, bounds=((-0.044, -0.044, 0), (0.044, 0.044, 0.14)), density=1400, viscosity=80)
    hose = ps.HoseEmitter(position=(0, 0, 0.13), rotation=(180, 0, 0), radius=0.005, speed=0.18)
    system = ps.System(ctx, 4000, model=model, emitters=[hose], forces=[ps.Gravity()])
    system.advance(0.6)
    swing = 0
    for _ in range(10):
        system.advance(0.1)
        places = system.read().position
        heights = np.sort(places[:, 2])
        assert heights[-1] > 0.128 and np.diff(heights).max() < 0.001
        swing = max(swing, np.hypot(*places[abs(places[:, 2] - 0.04) < 0.002, :2].mean(axis=0)))
    assert swing > 0.004
