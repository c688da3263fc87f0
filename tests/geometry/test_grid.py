import numpy as np
import pytest

import clarion
from clarion.geometry import NeighbourGrid

SOURCE = """
#include <clarion/neighbours.h>
kernel void find(float16 layout, global const uint *starts, global const float4 *points, global const uint *order,
                 global const float4 *queries, global uint *counts, global uint *sums, global float *distances) {
    uint i = get_global_id(0);
    FOR_EACH_NEIGHBOUR(j, offset, layout, starts, points, queries[i].xyz) {
        counts[i]++;
        sums[i] += order[j] * order[j];
        distances[i] += length(offset);
    }
}"""
RNG = np.random.default_rng(0)
BOX = ((-3, -2, -1), (-1, 0.5, 0.3))
CLOUDS = {
    "negative coordinates": RNG.uniform(*BOX, (1500, 3)),
    "one cell": RNG.uniform(0, 0.01, (2000, 3)) - 1.5,
    "corners": np.array(BOX)[RNG.integers(2, size=(800, 3)), [0, 1, 2]] + RNG.integers(-3, 4, (800, 3)) * 0.0625,
    "outside": RNG.uniform(-5, 3, (2000, 3)),
    "one point": np.zeros((1, 3)),
}


def padded(ctx, points):
    return ctx.buffer(np.column_stack([points, np.arange(len(points))]).astype("f4"), clarion.float4)


@pytest.mark.parametrize("periodic", [False, True, (True, False, True)])
@pytest.mark.parametrize("radius", [0.003, 0.3, 0.64])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_neighbours_equal_brute_force(ctx, cloud, radius, periodic):
    points = CLOUDS[cloud].astype("f4")
    grid, positions = NeighbourGrid(ctx, 2000, radius, BOX, periodic), padded(ctx, points)
    grid.build(padded(ctx, points[::-1]))
    grid.build(positions)
    count = min(len(points), 400)
    results = [ctx.zeros(count, kind) for kind in ("u4", "u4", "f4")]
    ctx.program(SOURCE).find[count](grid.layout, grid.starts, grid.points, grid.order, positions, *results)

    offsets, period = points[:count, None].astype("f8") - points, np.subtract(BOX[1], BOX[0])
    distance = np.linalg.norm(offsets - period * np.rint(offsets / period) * periodic, axis=2)
    near, certain = distance < radius, (np.abs(distance - radius) > 2e-6).all(axis=1)  # not decided by a rounding
    expected = near.sum(1), (near @ np.arange(len(points)) ** 2) % 2**32, (near * distance).sum(1)
    assert certain.mean() > 0.05
    for result, right, tolerance in zip(results, expected, (0, 0, 1e-4), strict=True):
        np.testing.assert_allclose(result.read()[certain], right[certain], rtol=tolerance, atol=tolerance)


def test_the_order_is_stable_and_skips_what_is_not_finite(ctx):
    points = np.tile([(0.1, 0.1, 0.1), (np.nan, 0, 0), (-2.9, -1.9, -0.9), (0, np.inf, 0)], (300, 1))
    grid = NeighbourGrid(ctx, 1200, 0.2, BOX)
    grid.build(padded(ctx, points), count=1000)
    assert grid.starts.read()[-1] == 500
    np.testing.assert_array_equal(grid.order.read()[:500], [*range(2, 1000, 4), *range(0, 1000, 4)])
    np.testing.assert_array_equal(grid.points.read()[:500, 3], grid.order.read()[:500])


@pytest.mark.parametrize("sizes", [(1_000_000,), (1023, 1024, 1025, 1, 5000), (1100,) * 150])
def test_crowded_cells_keep_their_points_in_order(ctx, sizes):
    """Counting the smaller keys of a million points in one cell would take a quarter of an hour."""
    cells = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    grid = NeighbourGrid(ctx, len(cells), 0.5, ((0, 0, 0), (200, 1, 1)))
    positions = padded(ctx, np.outer(cells, (1, 0, 0)))
    for _ in range(2):
        grid.build(positions)
        np.testing.assert_array_equal(grid.order.read(), np.argsort(cells, kind="stable"))


def test_mistakes_are_named(ctx):
    with pytest.raises(clarion.ArgumentError, match="expected a Context"):
        NeighbourGrid(None, 1, 0.1, BOX)
    with pytest.raises(clarion.ArgumentError, match="a low corner, then a higher one"):
        NeighbourGrid(ctx, 1, 0.1, BOX[::-1])
    with pytest.raises(clarion.ArgumentError, match="twice the radius"):
        NeighbourGrid(ctx, 1, 1.0, BOX, periodic=True)
    with pytest.raises(clarion.ArgumentError, match="capacity of 1"):
        NeighbourGrid(ctx, 1, 0.1, BOX).build(ctx.zeros(2, clarion.float4))


def test_a_cell_can_be_ordered_by_w(ctx):
    points = np.zeros((4, 4), "f4")
    points[:, 3] = [3, 1, 4, 2]
    for order_by_w, expected in [(False, [0, 1, 2, 3]), (True, [1, 3, 0, 2])]:
        grid = NeighbourGrid(ctx, 4, 0.5, BOX, order_by_w=order_by_w)
        grid.build(ctx.buffer(points, clarion.float4))
        assert grid.order.read().tolist() == expected
