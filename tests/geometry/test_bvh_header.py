import numpy as np
import pytest

import clarion
from clarion.geometry import BVH, Mesh

from .brute_force import corners_of, distances

SOURCE = """
#include <clarion/bvh.h>
#define TREE global const float4 *nodes, global const float4 *triangles
#define RAYS global const float3 *origins, global const float3 *directions

kernel void visit(TREE, RAYS, float padding, float t_max, int count, global int *visits, global int *deepest) {
    int i = get_global_id(0);
    BVH_WALK(walk, origins[i], directions[i], padding);
    for (int leaf; (leaf = bvh_next(&walk, nodes, t_max)) >= 0;) {
        visits[i * count + bvh_original(triangles, leaf)]++;
        deepest[i] = max(deepest[i], walk.depth + 1);
    }
}

kernel void ask(TREE, RAYS, global int4 *answers) {
    int i = get_global_id(0);
    answers[i] = (int4)(bvh_occluded(nodes, triangles, origins[i], directions[i], 1),
                        bvh_segment(nodes, triangles, origins[i], origins[i] + directions[i]).triangle >= 0,
                        bvh_crosses_oddly(nodes, triangles, origins[i], directions[i]), 0);
}

kernel void project(global const float3 *corners, global float3 *points) {
    int i = get_global_id(0);
    points[i] = bvh_closest_on_triangle(points[i], corners[3 * i], corners[3 * i + 1], corners[3 * i + 2]);
}"""


@pytest.fixture(scope="module")
def program(ctx):
    return ctx.program(SOURCE)


def on_device(ctx, *arrays):
    return [ctx.buffer(np.reshape(array, (-1, 3)), clarion.float3) for array in arrays]


def walk(program, bvh, origins, directions, padding, t_max):
    ctx, count = bvh.context, len(bvh.mesh.triangles)
    visits, deepest = ctx.zeros((len(origins), count), "i4"), ctx.zeros(len(origins), "i4")
    rays = on_device(ctx, origins, directions)
    program.visit[len(origins)](bvh.nodes, bvh.triangles, *rays, padding, t_max, count, visits, deepest)
    assert np.isin(visits.read(), (0, 1)).all()
    return visits.read() > 0, deepest.read().max()


def boxes_met(corners, origins, directions, padding, t_max):
    low, high = corners.min(axis=1) - padding - origins[:, None], corners.max(axis=1) + padding - origins[:, None]
    step = np.where(directions == 0, 1, directions)[:, None]
    still, between = directions[:, None] == 0, (low <= 0) & (high >= 0)
    near = np.where(still, np.where(between, 0, np.inf), np.minimum(low / step, high / step)).max(axis=2)
    far = np.where(still, np.inf, np.maximum(low / step, high / step)).min(axis=2)
    return np.maximum(near, 0) <= np.minimum(far, t_max)


@pytest.mark.parametrize("padding", [0, 0.0625])
@pytest.mark.parametrize(("shift", "swept"), [(0, False), (0, True), (300, False)])
def test_a_walk_gives_the_boxes_on_its_way_and_no_others(ctx, program, padding, shift, swept):
    rng, mesh = np.random.default_rng(1), Mesh.primitive("torus", 16)
    mesh = mesh.with_vertices(mesh.vertices + shift)
    bvh, corners = BVH(ctx, mesh), corners_of(mesh)
    if swept:
        moved = mesh.with_vertices(mesh.vertices * 1.2 + 0.1)
        bvh.refit(moved.vertices, swept=True)
        corners = np.concatenate([corners, corners_of(moved)], axis=1)
    # Rays along, or up to, the very corners of boxes. Some components are zero, and some directions.
    directions = rng.normal(size=(512, 3)).astype("f4") * (rng.random((512, 3)) < 0.6)
    origins = (corners.max(axis=1)[rng.integers(len(corners), size=512)] + padding - directions).astype("f4")
    visited, _ = walk(program, bvh, origins, directions, padding, 1)
    rays = origins.astype("f8"), directions.astype("f8")
    assert (visited >= boxes_met(corners, *rays, padding, 1)).all()
    assert (visited <= boxes_met(corners, *rays, padding + 1e-5 * (1 + shift), 1)).all()


def test_the_most_lopsided_tree_fits_the_stack(ctx, program):
    # A triangle for each bit of the code, and a heap with equal codes at the deep end, which takes 11 more.
    places = np.r_[np.zeros((1024, 3)), (np.eye(3) * 0.5 ** np.arange(14)[:, None, None]).reshape(-1, 3)]
    bvh = BVH(ctx, Mesh(places, np.arange(len(places)).repeat(3).reshape(-1, 3)))
    visited, deepest = walk(program, bvh, np.zeros((1, 3)), np.zeros((1, 3)), np.inf, np.inf)
    assert visited.all() and deepest == 32 + 11


def test_single_rays_at_edges_and_vertices(ctx, program):
    mesh = Mesh.primitive("sphere", 16)
    bvh, corners = BVH(ctx, mesh), corners_of(mesh)
    targets = np.r_[mesh.vertices, ((corners + np.roll(corners, 1, axis=1)) / 2).reshape(-1, 3)]
    answers = ctx.empty(len(targets), clarion.int4)
    for start, reach, expected in (0, 2, [1, 1, 1]), (0, 0.5, [0, 0, 1]), (-2, 4, [1, 1, 0]), (2, 1, [0, 0, 0]):
        program.ask[len(targets)](bvh.nodes, bvh.triangles, *on_device(ctx, start * targets, reach * targets), answers)
        assert (answers.read()[:, :3] == expected).all()


@pytest.mark.parametrize("width", [1, 1e-3, 1e-6, 1e-8, 0])
def test_closest_point_on_needles(ctx, program, width):
    rng = np.random.default_rng(6)
    base, along = rng.normal(size=(2, 512, 1, 3))
    line = base + along * rng.integers(-2, 3, (512, 4, 1)) + width * rng.normal(size=(512, 4, 3))
    line[::2, 3] += rng.normal(size=(256, 3))
    corners, points = line[:, :3].astype("f4"), line[:, 3].astype("f4")
    buffers = on_device(ctx, corners, points)
    program.project[512](*buffers)
    found, corners = buffers[1].read(), corners.astype("f8")
    assert distances(corners, found).diagonal().max() < 1e-5
    assert np.abs(np.linalg.norm(found - points, axis=1) - distances(corners, points).diagonal()).max() < 1e-5
