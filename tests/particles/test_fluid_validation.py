"""The default fluid against experiment, another simulation and formulas."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from clarion import particles as ps

validation = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "fluid_cases.py"))


@pytest.mark.parametrize("across", [8, 12, 16])
def test_a_dam_break_matches_experiment_and_gains_no_energy(ctx, across):
    run = validation["dam_break"](ctx, across)
    assert run.energy.max() < 1.005 and run.energy[-1] > 0.9
    if across > 8:
        delayed = run.error(validation["EXPERIMENT"], delay=0.175)
        assert np.sqrt(np.mean(delayed**2)) < 0.06 and np.abs(delayed).max() < 0.10
        assert np.abs(run.error(validation["VIOLEAU"])).max() < 0.05


def test_a_tank_stays_at_rest(ctx):
    state, hydrostatic = validation["tank"](ctx, across=8, seconds=10)
    assert np.linalg.norm(state.velocity, axis=1).max() < 0.03
    assert state.pressure.mean() == pytest.approx(hydrostatic.mean(), rel=0.05)
    assert np.corrcoef(state.pressure, hydrostatic)[0, 1] > 0.95
    assert np.abs(state.density / 1000 - 1).mean() < 0.01


def test_surface_tension_rounds_a_drop_and_gives_laplaces_pressure(ctx):
    fluid = ps.Fluid(spacing=0.001, bounds=((-0.02,) * 3, (0.02,) * 3), viscosity=0.05)
    system = ps.System(ctx, 1000, model=fluid, emitters=[ps.BoxEmitter(size=(0.01, 0.01, 0.01), fill=True)])
    system.advance(0.4)
    state = system.read()
    distance, radius = np.linalg.norm(state.position, axis=1), 0.01 * (3 / 4 / np.pi) ** (1 / 3)
    assert distance.max() < 1.1 * radius
    assert state.pressure[distance < radius / 2].mean() == pytest.approx(2 * 0.072 / radius, rel=0.3)


def test_viscosity_damps_a_vortex_at_the_rate_of_taylor_and_green(ctx):
    spacing, viscosity = 1 / 24, 20.0
    fluid = ps.Fluid(spacing=spacing, bounds=((0, 0, 0), (1, 1, 3 * spacing)), viscosity=viscosity, surface_tension=0)
    points = (np.indices((24, 24, 3)).reshape(3, -1).T + 0.5) * spacing
    x, y, _ = np.pi * points.T
    swirl = 0.02 * np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * x], axis=1)
    system = ps.System(ctx, len(points), model=fluid)
    system.add(points, swirl)
    system.advance(1)
    kept = (system.read().velocity * swirl).sum() / (swirl**2).sum()
    assert -np.log(kept) == pytest.approx(2 * np.pi**2 * viscosity / 1000, rel=0.25)
