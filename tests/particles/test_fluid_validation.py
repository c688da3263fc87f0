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
    assert np.linalg.norm(state.velocity, axis=1).max() < 0.1  # a wave here runs at 3.8 m/s
    assert state.pressure.mean() == pytest.approx(hydrostatic.mean(), rel=0.05)
    assert np.corrcoef(state.pressure, hydrostatic)[0, 1] > 0.95
    assert np.abs(state.density / 1000 - 1).mean() < 0.01


@pytest.mark.parametrize(("tension", "least", "most"), [(0, 0.95, 1.05), (0.072, -0.6, 0.6)])
def test_surface_tension_rounds_a_drop_within_rayleighs_period(ctx, tension, least, most):
    fluid = ps.Fluid(spacing=0.01 / 12, bounds=((-0.02,) * 3, (0.02,) * 3), viscosity=0.01, surface_tension=tension)
    system = ps.System(
        ctx, 2000, model=fluid, emitters=[ps.BallEmitter(radius=0.005, scale=(0.8, 0.8, 1.56), fill=True)]
    )

    def stretch():
        return (system.read().position ** 2 @ (-1, -1, 2)).mean()

    first = stretch()
    system.advance(2 * np.pi * np.sqrt(1000 * 0.005**3 / (8 * 0.072)))
    assert least < stretch() / first < most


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
