"""The pressure solver, against float64 solves in NumPy."""

import json

import numpy as np
import pytest

import clarion
from clarion.fields.pressure import PressureSolver, budget
from clarion.fields.pressure.solver import Tiling

from .poisson import AXES, Problem, cases

SHAPE = 40, 24, 32
CASES = cases(SHAPE)
norm = np.linalg.norm


@pytest.fixture(autouse=True, params=["own", pytest.param("gpu", marks=pytest.mark.long)])
def tiling(request, monkeypatch):
    """Either way, the grid has a coarse level with launches of its own."""
    own = Tiling.of
    chosen = {"own": lambda device: own(device)._replace(coarsest_tiles=2), "gpu": lambda _: Tiling(4, 64, 5, 2, 60)}
    monkeypatch.setattr(Tiling, "of", chosen[request.param])


def pockets_of(problem):
    """Each unknown's lowest connected index, by flooding."""
    labels = np.arange(problem.unknown.size).reshape(problem.unknown.shape)
    while True:
        before = labels
        for couplings, axis in zip(problem.couplings, AXES, strict=True):
            for shift, joined in (1, couplings > 0), (-1, np.roll(couplings, -1, axis) > 0):
                labels = np.where(joined, np.minimum(labels, np.roll(labels, shift, axis)), labels)
        if (labels == before).all():
            return labels


def boxes():
    """A pool, of which closed walls make sealed boxes below and open ones above."""
    return Problem(SHAPE, lambda x, y, z: 25.3 - z, lambda axis, *cell: cell[axis] % (13, 9, 11)[axis] != 0)


def prepared(ctx, problem, minds_walls):
    solver = PressureSolver(ctx, problem.grid)
    solver.restore(solver.state() | {"wall_solves": 9 * minds_walls})
    return problem.solver(ctx, solver)


@pytest.mark.parametrize("minds_walls", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_it_matches_float64_in_few_iterations(ctx, name, minds_walls):
    problem = CASES[name]()
    solver, rhs = prepared(ctx, problem, minds_walls), problem.rhs()
    x, exact = problem.solve(ctx, solver, rhs, tolerance=1e-5), problem.exact(rhs)
    assert (
        solver.iterations <= (8 if name not in ("baffles", "cup") else 12 if minds_walls else 22)
        and solver.residual <= 1e-5
    )
    assert norm(problem.times(x) - rhs) < 3e-5 * norm(rhs)
    assert abs(x - exact).max() < 1e-3 * abs(exact).max()
    assert not x[~problem.unknown].any() and not solver.has_failed


def test_a_guess_helps_at_any_scale_and_a_bad_one_does_no_harm(ctx):
    problem = CASES["waves"]()
    solver, rhs = problem.solver(ctx), problem.rhs()
    x = problem.solve(ctx, solver, rhs, tolerance=1e-5)
    cold = solver.iterations
    for scale in 0.5, 1, 30:
        problem.solve(ctx, solver, rhs, scale * x, tolerance=1e-4)
        assert solver.iterations == 0
    for guess in np.nan, np.inf, 1e25, 1e6 * problem.rhs(1):
        again = problem.solve(ctx, solver, rhs, guess, tolerance=1e-5)
        assert solver.iterations <= cold + 1 and abs(again - x).max() < 1e-3 * abs(x).max()


def test_a_rough_solve_starts_from_zero_and_keeps_no_record(ctx):
    problem = CASES["waves"]()
    solver, rhs = problem.solver(ctx), problem.rhs()
    before, exact = solver.state(), problem.exact(rhs)
    errors = [norm(problem.solve(ctx, solver, rhs, 7, iterations=count) - exact) / norm(exact) for count in (0, 2, 4)]
    assert errors[0] == 1 and 1e-4 < errors[1] < 0.1 and errors[2] < errors[1] / 5
    assert solver.state() == before


@pytest.mark.parametrize("kind", ["boxes", "tank", "maze"])
@pytest.mark.parametrize("minds_walls", [False, True])
def test_sealed_pockets_lose_their_mean_and_others_do_not(ctx, kind, minds_walls):
    rng = np.random.default_rng(0)
    problem = {
        "boxes": boxes,
        "tank": lambda: Problem(SHAPE, lambda *_: 1),
        "maze": lambda: Problem((16, 16, 16), lambda x, y, z: 12.5 - z, lambda _, x, y, z: rng.random(x.shape) < 0.22),
    }[kind]()
    rhs = (problem.rhs() + 0.3) * problem.unknown
    labels, aired = pockets_of(problem), problem.times(problem.unknown) > 1e-3
    sealed = problem.unknown & ~np.isin(labels, labels[aired])
    means = np.bincount(labels.ravel(), rhs.ravel())[labels] / np.bincount(labels.ravel())[labels]
    solver = prepared(ctx, problem, minds_walls)
    x = problem.solve(ctx, solver, rhs, 5.0, tolerance=1e-4)
    assert sealed.any() and norm(problem.times(x) - (rhs - sealed * means)) < 2e-4 * norm(rhs)
    assert abs(x).max() < 500


def test_nothing_to_solve_gives_zero(ctx):
    full, empty = boxes(), Problem(SHAPE, lambda *_: -1)
    solver = full.solver(ctx)
    assert not full.solve(ctx, solver, 0 * full.rhs(), full.rhs()).any()
    for is_active in False, True:
        empty.active[:] = empty.in_active[:] = is_active
        assert not empty.solve(ctx, empty.solver(ctx, solver), full.rhs(), 3).any()
    assert (solver.iterations, solver.residual, solver.has_failed) == (0, 0, False)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e25])
def test_a_wild_right_hand_side_is_reported_and_leaves_no_trace(ctx, bad):
    problem = boxes()
    solver, rhs = problem.solver(ctx), problem.rhs()
    expected = problem.solve(ctx, solver, rhs)
    wild = rhs.copy()
    wild[5, 5, 5] = bad
    assert np.isfinite(problem.solve(ctx, solver, wild, expected)).all() and solver.has_failed
    assert problem.solve(ctx, solver, rhs).tobytes() == expected.tobytes()


def test_an_extra_term_is_part_of_the_matrix(ctx):
    problem = CASES["waves"]()
    x, _, z = problem.places[::-1]
    body = (problem.unknown & (abs(x - 20) < 4)) * ((z == 4) * 0.3 - (z == 9) * 0.3)

    def extra(vector, product):
        product.write(product.read() + (body * np.vdot(body, vector.read())).astype("f4").ravel())

    rhs = problem.rhs()
    exact = problem.exact(rhs, lambda vector: body * np.vdot(body, vector))
    found = problem.solve(ctx, problem.solver(ctx), rhs, tolerance=1e-5, extra=extra)
    assert abs(found - exact).max() < 1e-3 * abs(exact).max() < 0.1 * abs(problem.exact(rhs) - exact).max()


def test_a_restored_solver_repeats_a_run_whose_budget_runs_short(ctx):
    problems = [CASES[name]() for name in ["drops"] * 4 + ["baffles"] * 7] + [boxes()]

    def run(solver, problems):
        for problem in problems:
            x = problem.solve(ctx, problem.solver(ctx, solver), problem.rhs())
            yield x.tobytes(), solver.residual, json.dumps(solver.state())

    whole = list(run(PressureSolver(ctx, problems[0].grid), problems))
    assert whole[4][1] > 1e-4 >= whole[10][1]
    assert json.loads(whole[9][2])["wall_solves"]
    for stop in 3, 5, 9:
        solver = PressureSolver(ctx, problems[0].grid)
        solver.restore(json.loads(whole[stop][2]))
        assert list(run(solver, problems[stop + 1 :])) == whole[stop + 1 :]
    with pytest.raises(clarion.ArgumentError, match="pressure needs"):
        solver.restore({"needs": [-1], "reports": []})


def test_thin_walls_are_minded_while_solves_are_slow(ctx, monkeypatch):
    monkeypatch.setattr(budget, "_WALL_SOLVES", 6)
    problem = CASES["baffles"]()
    solver, slow = PressureSolver(ctx, problem.grid), ""
    for _ in range(17):
        problem.solve(ctx, problem.solver(ctx, solver), problem.rhs())
        slow += "S" if solver.iterations > 10 else "."
        assert solver.residual <= 1e-4
    assert slow == "SSSSS......SSSSS."  # three slow solves, and two more before the last is read


def test_it_fails_once_no_more_iterations_are_allowed(ctx, monkeypatch):
    monkeypatch.setattr(budget, "MOST", 3)
    problem = CASES["baffles"]()
    solver = problem.solver(ctx)
    for _ in range(3):
        problem.solve(ctx, solver, problem.rhs())
    assert solver.has_failed and solver.iterations == 3


def test_it_takes_the_memory_that_it_declares(ctx):
    grid = CASES["pool"]().grid._replace(shape=(128, 64, 64))
    assert 0 <= PressureSolver.bytes_per_cell - PressureSolver(ctx, grid).nbytes / grid.cells < 1
