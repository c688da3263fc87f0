"""The pressure solver: a tank with waves and a submerged ball, solved from zero to a relative residual of 1e-4."""

import numpy as np
from timing import milliseconds, row, short

from clarion.fields.grid import Grid
from clarion.fields.pressure import PressureSolver

TOLERANCE = 1e-4
TANK = """
float depth(int3 cell, int3 shape) {
    float3 at = convert_float3(cell) / convert_float3(shape);
    return shape.z * (0.19f + 0.08f * sin(9 * at.x) * cos(5 * at.y)) - cell.z;
}

float opening(int3 a, int3 b, int3 shape) {
    if (any(min(a, b) < 1) || any(max(a, b) > shape - 2)) return 0;
    float3 ball = convert_float3(shape) * (float3)(0.4f, 0.5f, 0.1f);
    return clamp(distance(convert_float3(a + b) / 2, ball) - 0.12f * shape.z, 0.0f, 1.0f);
}

kernel void tank(int3 shape, global float *couplings, global float *diagonal, global float *rhs, global uint *active) {
    size_t index = get_global_id(0);
    int3 cell = (int3)(index % shape.x, index / shape.x % shape.y, index / shape.x / shape.y);
    float own = depth(cell, shape);
    if (own > -2) active[(cell.z / 8 * (shape.y / 8) + cell.y / 8) * (shape.x / 8) + cell.x / 8] = 1;
    for (int face = 0; face < 6 && own > 0; face++) {
        int axis = face / 2, side = face % 2 * 2 - 1;
        int3 other = cell + side * (int3)(axis == 0, axis == 1, axis == 2);
        float open = opening(cell, other, shape), beyond = depth(other, shape);
        if (side < 0 && beyond > 0) couplings[axis * get_global_size(0) + index] = open;
        diagonal[index] += beyond > 0 ? open : open / max(own / (own - beyond), 0.01f);
        if (axis == 2) rhs[index] += side * open;
    }
}
"""


def tank(ctx, shape):
    """A solver with its matrix, the active tiles, and the divergence of a fall."""
    grid = Grid((0, 0, 0), 1, shape)
    solver, active, rhs = PressureSolver(ctx, grid), ctx.zeros(grid.tiles, "u4"), ctx.zeros(grid.cells, "f4")
    ctx.program(TANK).tank[grid.cells](shape, solver.couplings, solver.diagonal, rhs, active)
    solver.prepare(active)
    return solver, active, rhs


def solves(ctx, shape):
    solver, active, rhs = tank(ctx, shape)
    x = ctx.zeros(len(rhs), "f4")

    def solve():
        x.fill(0)
        solver.prepare(active)
        solver.solve(rhs, x, TOLERANCE)

    time = milliseconds(ctx, solve, repeats=5, rounds=3)
    solver.check()
    assert 0 < solver.residual <= TOLERANCE
    unknowns = np.count_nonzero(solver.diagonal.read())
    return row(f"Pressure solve, {short(unknowns)} unknowns", time, columns={"Iterations": str(solver.iterations)})


def measure(ctx):
    shapes = [(296, 96, 96)] + [(832, 272, 272)] * (ctx.device.kind == "gpu")
    return [solves(ctx, shape) for shape in shapes]
