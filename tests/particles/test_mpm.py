"""Sand, snow and jelly in their tank. test_mpm_walls.py has them among colliders."""

import itertools
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.geometry import Mesh
from clarion.particles._solvers.mpm.substeps import grid_program

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SPACING, TANK = 0.02, ((-0.4, -0.4, 0), (0.4, 0.4, 0.6))


@pytest.fixture
def cases(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(BENCHMARKS), *sys.path])
    return runpy.run_path(str(BENCHMARKS / "solid_cases.py"))


def block(shape, low):
    return (np.indices(shape).reshape(3, -1).T + 0.5) * SPACING + low


def system_of(ctx, model, sites, velocity=(0, 0, 0), gravity=(0, 0, -9.81)):
    system = ps.System(ctx, len(sites), model=model, forces=[ps.Gravity(gravity)])
    system.add(sites, velocity)
    return system


def textbook_mpm(x, v, substeps, dt, density, stress_of):
    """MLS-MPM in float64, with a deformation gradient. `stress_of` returns that after yielding, and the stress."""
    cell, origin = 2 * SPACING, np.array(TANK[0]) - SPACING
    affine, deformation, stress = np.zeros((len(x), 3, 3)), np.tile(np.eye(3), (len(x), 1, 1)), 0
    for _ in range(substeps):
        nodes = np.rint((x - origin) / cell).astype(int)[:, None] + list(itertools.product((-1, 0, 1), repeat=3))
        arms = origin + nodes * cell - x[:, None]
        gaps = np.abs(arms) / cell
        weights = np.where(gaps < 0.5, 0.75 - gaps**2, 0.5 * (1.5 - gaps) ** 2).prod(axis=2)
        slope = affine - 4 * dt / (density * cell**2) * stress
        _, index = np.unique(nodes @ (1, 100, 10_000), return_inverse=True)
        shares = weights[..., None] * (v[:, None] + np.einsum("pij,pnj->pni", slope, arms))
        momentum = np.stack([np.bincount(index.ravel(), shares[..., k].ravel()) for k in range(3)], axis=1)
        speeds = (momentum / (np.bincount(index.ravel(), weights.ravel())[:, None] + 1e-300))[index.reshape(-1, 27)]
        v = np.einsum("pn,pni->pi", weights, speeds)
        affine = 4 / cell**2 * np.einsum("pn,pni,pnj->pij", weights, speeds, arms)
        x = x + dt * v
        deformation, stress = stress_of((np.eye(3) + dt * affine) @ deformation, deformation)
    return x, v


def neo_hookean(deformation, before):
    volume = np.log(np.linalg.det(deformation))[:, None, None]
    return deformation, 4e4 * (deformation @ deformation.transpose(0, 2, 1) - np.eye(3)) + 6e4 * volume * np.eye(3)


def clamped_hencky(deformation, before):
    """A strain that shrinks does so twice as fast as the matter springs back."""
    left, stretches, right = np.linalg.svd(deformation)
    now, then = (np.linalg.norm(np.log(each), axis=1) for each in (stretches, np.linalg.svd(before)[1]))
    stretches = stretches.clip(0.975, 1.0075) ** np.minimum(now / (then + 1e-30), 1)[:, None]
    principal = 8e4 * np.log(stretches) + 8e4 / 3 * np.log(stretches).sum(axis=1, keepdims=True)
    return left * stretches[:, None] @ right, left * principal[:, None] @ left.transpose(0, 2, 1)


@pytest.mark.parametrize(
    ("model", "stress_of", "tolerance"),
    [
        (ps.Jelly(spacing=SPACING, bounds=TANK, stiffness=1.04e5, poisson_ratio=0.3, viscosity=0), neo_hookean, 2e-4),
        (ps.Snow(spacing=SPACING, bounds=TANK, stiffness=9.6e4, hardening=0, lumpiness=0), clamped_hencky, 0.01),
    ],
    ids=["jelly", "snow"],
)
def test_it_moves_as_the_textbook_method_does_in_float64(ctx, model, stress_of, tolerance):
    """The block flies, spins and is squeezed. Snow turns its strain at Jaumann's rate, which differs a little."""
    sites = block((8, 8, 8), (-0.2, -0.08, 0.22)) + np.random.default_rng(0).uniform(-0.004, 0.004, (512, 3))
    arms = sites - sites.mean(axis=0)
    velocities = (3, 0, 0) + np.cross((0, 4, 6), arms) + arms * (-12, 8, 0)
    system = system_of(ctx, model, sites, velocities, gravity=(0, 0, 0))
    system.step(0.03)
    count, state = system._run.solver._substeps, system.read(order="slot")
    x, v = textbook_mpm(sites, velocities, count, 0.03 / count, model.density, stress_of)
    assert np.abs(v - velocities).max() > 0.5
    assert np.abs(state.velocity - v).max() < 4 * tolerance and np.abs(state.position - x).max() < 0.1 * tolerance


def test_matter_that_bursts_from_its_block_in_one_step_keeps_its_momentum(ctx):
    sites = block((6, 6, 6), (-0.06, -0.06, 0.24))
    velocities = (sites - (0, 0, 0.3)) * 60 + (1, -2, 0.5)
    system = system_of(ctx, ps.Sand(spacing=SPACING, bounds=TANK), sites, velocities, gravity=(0, 0, 0))
    system.step(0.04)
    state = system.read()
    assert np.ptp(state.position, axis=0).min() > 0.28
    assert state.velocity.mean(axis=0) == pytest.approx((1, -2, 0.5), abs=1e-3)


def test_a_strain_is_clamped_as_its_eigenvalues_would_be(ctx):
    """Some have two or three eigenvalues alike, or on a limit, where eigenvectors are ill defined."""
    rng = np.random.default_rng(0)
    values = np.vstack(
        [rng.normal(0, 0.03, (500, 3)), list(itertools.product((-0.1, -0.025, 0, 0.0075, 0.02), repeat=3))]
    )
    axes = np.linalg.qr(rng.normal(size=(len(values), 3, 3)))[0]

    def six(values):
        return (axes * values[:, None] @ axes.transpose(0, 2, 1))[:, [0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]]

    source = """
        #include "tensors.cl"
        kernel void clamp_each(global float *all) {
            global float *s = all + 6 * get_global_id(0);
            Symmetric out = beyond_limits(symmetric(s[0], s[1], s[2], s[3], s[4], s[5]), -0.025f, 0.0075f);
            s[0] -= out.xx, s[1] -= out.yy, s[2] -= out.zz, s[3] -= out.xy, s[4] -= out.yz, s[5] -= out.zx;
        }"""
    strains = ctx.buffer(six(values).astype("f4").ravel())
    folder = Path(grid_program.__code__.co_filename).parent
    ctx.program(source, {"LANES": 1, "SERIAL_TILES": 0}, [folder]).clamp_each[len(values)](strains)
    assert np.abs(strains.read().reshape(-1, 6) - six(values.clip(-0.025, 0.0075))).max() < 3e-5


def test_a_jelly_bar_rings_at_its_frequency(ctx, cases):
    assert abs(cases["bar_error"](ctx, 32)) < 0.02


@pytest.mark.long
@pytest.mark.parametrize(("aspect", "across"), [(0.5, 24), (3, 14)])
def test_a_sand_column_spreads_by_lubes_law_and_keeps_its_volume(ctx, cases, aspect, across):
    radius, volume = cases["column_errors"](cases["collapsed_column"](ctx, aspect, across), aspect)
    assert abs(radius) < 0.15 and abs(volume) < 0.05


def test_a_pile_comes_to_rest_and_stays_there(ctx):
    system = system_of(ctx, ps.Sand(spacing=SPACING, bounds=TANK), block((10, 10, 12), (-0.1, -0.1, 0)))
    system.advance(4)
    before = system.read(order="slot").position
    system.advance(4)
    moved = np.linalg.norm(system.read(order="slot").position - before, axis=1)
    assert 0.06 < before[:, 2].max() < 0.18 and np.mean(moved > 0.01 * SPACING) < 0.005


@pytest.mark.long
@pytest.mark.parametrize(("tilt", "flows"), [(-4, False), (4, True)])
def test_a_bed_of_sand_flows_once_it_is_tilted_past_its_friction_angle(ctx, tilt, flows):
    """The bed is long, and only its middle is judged, which its ends have yet to affect."""
    angle = np.radians(25 + tilt)
    model = ps.Sand(spacing=SPACING, bounds=((0, 0, 0), (2.4, 0.08, 0.4)), friction_angle=25, wall_friction=0)
    system = system_of(ctx, model, block((120, 4, 8), (0, 0, 0)))
    system.colliders.append(ps.PlaneCollider(position=(0, 0, 0.001), friction=2))
    system.advance(0.3)
    for share in np.linspace(0, 1, 13)[1:]:
        system.forces[0].acceleration = 9.81 * np.sin(angle * share), 0, -9.81 * np.cos(angle * share)
        system.advance(1 / 60)
    system.advance(0.4)
    state = system.read()
    speed = state.velocity[(abs(state.position[:, 0] - 1.2) < 0.2) & (state.position[:, 2] > 0.1), 0].mean()
    assert speed > 0.1 if flows else abs(speed) < 0.02


def test_a_fill_is_disordered_but_stays_on_its_side_of_a_sheet(ctx):
    sheet = Mesh([(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)], [(0, 1, 2), (0, 2, 3)])
    wall = ps.MeshCollider(sheet, position=(0, 0, 0.3), rotation=(45, 35.26, 0))  # across the lattice's diagonal
    counts = []
    for kind in ps.Sand, ps.Jelly:
        fill = ps.BoxEmitter(position=(0, 0, 0.3), size=0.4, fill=True)
        system = ps.System(ctx, 8000, model=kind(spacing=SPACING, bounds=TANK), emitters=[fill], colliders=[wall])
        positions = system.read().position
        heights = (positions - wall.position) @ wall.transform[:3, 2]
        assert np.abs(heights).min() > 0.29 * SPACING
        counts.append(len(np.unique(positions[:, 0].round(5))))
    assert counts[0] > 1000 and counts[1] == 20


def test_cohesion_holds_up_a_wall_of_sand_that_is_low_enough(ctx):
    """A vertical bank stands to a height of about 4 cohesion / (density g), or more with friction."""

    def height_left(cohesion):
        model = ps.Sand(spacing=SPACING, bounds=TANK, cohesion=cohesion)
        system = system_of(ctx, model, block((8, 8, 12), (-0.08, -0.08, 0)))
        system.advance(0.7)
        return system.read().position[:, 2].mean() / 0.12

    needed = 1600 * 9.81 * 0.24 / 4
    assert height_left(2 * needed) > 0.95 and height_left(needed / 10) < 0.7


@pytest.mark.parametrize("kind", [ps.Sand, ps.Snow, ps.Jelly])
def test_the_pressure_at_rest_bears_the_weight(ctx, kind):
    """Between smooth walls, the mean stress is (1 + v) / (3 - 3 v) of the weight above, for Poisson's ratio v.

    Sand's is a tenth more, as it sheds some shear in settling.
    """
    own, poisson = {
        ps.Sand: ({"friction_angle": 45}, 0.25),
        ps.Snow: ({"lumpiness": 0}, 0.2),
        ps.Jelly: ({"stiffness": 3e5}, 0.35),
    }[kind]
    model = kind(spacing=SPACING, bounds=((0, 0, 0), (0.12, 0.12, 0.6)), wall_friction=0, **own)
    system = system_of(ctx, model, block((6, 6, 16), (0, 0, 0)))
    for share in [*np.linspace(0, 1, 30), *[1] * 15]:
        system.forces[0].acceleration = 0, 0, -9.81 * share
        system.advance(1 / 60)
    state = system.read()
    weight = model.density * 9.81 * 0.16
    assert state.pressure.mean() == pytest.approx(weight * (1 + poisson) / (3 - 3 * poisson), rel=0.15)
    assert np.median(state.density) == pytest.approx(model.density, rel=0.05)


def test_thrown_snow_stays_packed_and_jelly_springs_back(ctx):
    def height_left(kind, **own):
        model = kind(spacing=SPACING, bounds=((0, 0, 0), (0.12, 0.12, 1)), wall_friction=0, **own)
        system = system_of(ctx, model, block((6, 6, 12), (0, 0, 0.02)), (0, 0, -5), gravity=(0, 0, 0))
        heights = []
        for _ in range(30):
            system.advance(0.005)
            heights.append(system.read().position[:, 2].std() * 12**0.5 / 0.24)
        return np.mean(heights[-12:])

    assert height_left(ps.Snow, lumpiness=0) < 0.93 < height_left(ps.Jelly) < 1.1


@pytest.mark.long
@pytest.mark.parametrize("rate", [1500, 0], ids=["a thin shower", "a full hose"])
def test_poured_sand_piles_up_to_its_volume(ctx, cases, rate):
    aim = {"position": (0, 0, 0.4), "rotation": (180, 0, 0), "speed": 1, "stop": 2, "lifetime": 99}
    spout = ps.DiscEmitter(radius=0.1, rate=rate, **aim) if rate else ps.HoseEmitter(radius=0.06, **aim)
    model = ps.Sand(spacing=SPACING, bounds=TANK)
    system = ps.System(ctx, 4000, model=model, emitters=[spout], forces=[ps.Gravity()])
    system.advance(3)
    positions = system.read().position
    assert cases["volume_of_pile"](positions, SPACING) == pytest.approx(1, abs=0.1) and positions[:, 2].max() > 0.1


@pytest.mark.long
def test_forces_other_than_gravity_reach_it(ctx):
    forces = [ps.Gravity(), ps.Drag(2)]
    system = ps.System(ctx, 64, model=ps.Jelly(spacing=SPACING, bounds=TANK), forces=forces)
    system.add(block((4, 4, 4), (0, 0, 0.45)))
    system.advance(0.25)
    assert system.read().velocity[:, 2] == pytest.approx(-9.81 / 2 * (1 - np.exp(-0.5)), rel=1e-3)


def test_a_stiffness_that_needs_too_many_substeps_is_refused(ctx):
    with pytest.raises(clarion.ArgumentError, match=r"needs [\d,]+ substeps.*lower its stiffness"):
        ps.System(ctx, 8, model=ps.Sand(spacing=SPACING, bounds=TANK, stiffness=7e10))
    system = system_of(ctx, ps.Jelly(spacing=SPACING, bounds=TANK), block((2, 2, 2), (0, 0, 0)))
    system.model.viscosity = 1e7
    with pytest.raises(clarion.ArgumentError, match="viscosity"):
        system.advance(0.1)


def test_a_grid_that_does_not_fit_is_refused(ctx):
    with pytest.raises(clarion.DeviceError, match=r"Snow: a grid of .* a spacing of [\d.]+ would"):
        ps.System(ctx, 8, model=ps.Snow(spacing=1e-4, bounds=TANK, max_substeps=10**6))


def test_a_speed_that_the_substeps_cannot_follow_is_warned_of(ctx):
    system = system_of(
        ctx, ps.Sand(spacing=SPACING, bounds=TANK, max_substeps=20), block((2, 2, 2), (0, 0, 0)), (900, 0, 0)
    )
    with pytest.warns(clarion.ClarionWarning, match="the sand is slowed"):
        system.advance(1 / 60)
    assert np.abs(system.read().position[:, 0]).max() <= 0.4


def test_matter_that_is_crushed_past_the_range_of_the_sums_raises(ctx):
    sites = block((16, 16, 16), (-0.16, -0.16, 0.14))
    model = ps.Jelly(spacing=SPACING, bounds=TANK, stiffness=1, viscosity=0)
    system = system_of(ctx, model, sites, ((0, 0, 0.3) - sites) * 50, gravity=(0, 0, 0))
    with pytest.raises(clarion.SimulationError, match="crushed"):
        system.step(0.02)
        system.check()


def test_a_rule_reads_the_pressure_while_particles_die(ctx):
    rule = ps.Rule(on_step="p.load = p.pressure; if (p.position.x > 0 && t > 0.02) kill();")
    model = ps.Sand(spacing=SPACING, bounds=TANK)
    system = ps.System(ctx, 64, model=model, forces=[ps.Gravity()], attributes={"load": "float"}, rules=[rule])
    system.add(block((4, 4, 4), (-0.04, -0.04, 0)))
    system.advance(0.1)
    state = system.read()
    assert 0 < len(state.id) <= 32 and state.pressure.max() > 0
    assert state.attributes["load"] == pytest.approx(state.pressure, abs=0.01)
