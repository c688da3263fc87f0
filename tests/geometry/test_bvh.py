import numpy as np
import pytest

import clarion
from clarion.geometry import BVH, Mesh

from .brute_force import check_queries, corners_of, distances, winding_numbers


def soup(corners):
    vertices = np.reshape(corners, (-1, 3))
    return Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3))


def scattered(count):
    rng = np.random.default_rng(count)
    return rng.normal(size=(count, 1, 3)) + 0.3 * rng.normal(size=(count, 3, 3))


KNOT = Mesh.primitive("knot", 12)
ONE = np.eye(3)[None]
MESHES = {
    **{f"{count} triangles": soup(scattered(count)) for count in (1, 2, 3, 4, 5, 17, 64, 65, 257)},
    "knot": KNOT,
    "flat": Mesh.primitive("quad"),
    "far": KNOT.with_vertices(KNOT.vertices + 1000),
    "tiny": KNOT.with_vertices(KNOT.vertices * 1e-6),
    "huge": KNOT.with_vertices(KNOT.vertices * 1e8),
    "duplicates": soup(ONE.repeat(300, axis=0)),
    "one centre": soup((ONE - 0.5) * np.linspace(1, 2, 100)[:, None, None]),
    "degenerate": soup([*scattered(40), *scattered(9)[:, [0, 0, 1]], *scattered(8)[:, [0, 0, 0]]]),
}


@pytest.mark.parametrize("name", MESHES)
def test_queries_match_brute_force(ctx, name):
    check_queries(BVH(ctx, MESHES[name]), MESHES[name])


def test_no_triangles(ctx):
    bvh = BVH(ctx, Mesh([(0, 0, 0)], []))
    bvh.refit([(1, 1, 1)], swept=True)
    bvh.rebuild()
    assert bvh.rays((0, 0, -1), (0, 0, 1)).triangle == bvh.closest((0, 0, 0)).triangle == -1
    assert not bvh.contains((0, 0, 0)) and len(bvh.triangles) == len(bvh.earlier) == 0


@pytest.mark.parametrize("name", ["cube", "sphere", "cylinder", "cone"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-4, 0), (3, 500), (1e6, 0)])
def test_no_shot_at_an_edge_or_vertex_escapes(ctx, name, scale, shift):
    mesh = Mesh.primitive(name, 32)
    mesh = mesh.with_vertices(mesh.vertices * scale + shift)
    bvh, corners = BVH(ctx, mesh), corners_of(mesh)
    ends = np.roll(corners, 1, axis=1)
    targets = np.reshape([corners + share * (ends - corners) for share in (0, 1e-6, 0.3, 0.5)], (-1, 3))
    for start in np.array([(0, 0, 0), (0.1, 0, 0), (0.07, -0.11, 0.013)]) * scale + shift:
        assert np.abs(bvh.rays(start, targets - start).t - 1).max() < 1e-3
        assert np.abs(bvh.segments(start, 2 * targets - start).t - 0.5).max() < 1e-3


@pytest.mark.parametrize("name", ["cube", "sphere", "torus", "knot"])
def test_contains_ignores_winding(ctx, name):
    rng, mesh = np.random.default_rng(2), Mesh.primitive(name, 8)
    # These lie in line with vertices and edges along the axes.
    lined_up = np.concatenate([mesh.vertices[:60] * np.roll((0.4, 1, 1), axis) for axis in range(3)])
    points = np.r_[rng.uniform(-0.6, 0.6, (600, 3)), lined_up, np.mgrid[-3:4, -3:4, -3:4].reshape(3, -1).T / 4]
    corners = corners_of(mesh)
    points = points[distances(corners, points).min(axis=1) > 1e-5]
    expected = winding_numbers(corners, points) > 0.5
    flipped = np.where(rng.random((len(corners), 1, 1)) < 0.5, corners, corners[:, ::-1])
    assert expected.any() and (BVH(ctx, soup(flipped)).contains(points) == expected).all()


def test_contains_forgives_a_hole(ctx):
    cube = Mesh.primitive("cube")
    points = np.random.default_rng(3).uniform(-1, 1, (500, 3))
    assert (BVH(ctx, Mesh(cube.vertices, cube.triangles[1:])).contains(points) == (abs(points) < 0.5).all(1)).all()


def test_limits_of_reach(ctx):
    bvh = BVH(ctx, Mesh.primitive("quad"))
    assert bvh.rays((0, 0, 2), [(0, 0, -1), (0, 0, -0.5), (0, 0, 1), (0, 0, 0)], 2).t.tolist() == [2, *[np.inf] * 3]
    assert bvh.segments((0, 0, 1), [(0, 0, 0), (0, 0, 0.01), (0, 0, -3)]).t.tolist() == [1, np.inf, 0.25]
    assert bvh.closest([(0, 0, 1), (0, 0, 2)], 1.5).distance.tolist() == [1, np.inf]
    assert bvh.rays([], []).uv.shape == (0, 2)


@pytest.mark.parametrize("kind", ["array", "packed", "float3", "float4"])
def test_refit_and_rebuild(ctx, kind):
    moved = np.random.default_rng(4).normal(KNOT.vertices * (2, 1, 3), 0.05).astype("f4")
    given = {
        "array": moved,
        "packed": ctx.buffer(moved),
        "float3": ctx.buffer(moved, clarion.float3),
        "float4": ctx.buffer(np.c_[moved, moved[:, 0]], clarion.float4),
    }[kind]
    bvh = BVH(ctx, KNOT)
    for change in lambda: bvh.refit(given), bvh.rebuild:
        change()
        check_queries(bvh, KNOT.with_vertices(moved), 60)


def test_earlier_holds_the_last_positions(ctx):
    def check(before, now):
        for buffer, vertices in (bvh.earlier, before), (bvh.triangles, now):
            corners = buffer.read().reshape(-1, 3, 4)
            order = corners[:, 0, 3].view("u4")
            assert sorted(order) == list(range(len(KNOT.triangles)))
            assert (corners[..., :3] == vertices[KNOT.triangles[order]]).all()

    bvh, poses = BVH(ctx, KNOT), [np.roll(KNOT.vertices, k, axis=1) + k for k in range(4)]
    check(poses[0], poses[0])
    for k in 1, 2:
        bvh.refit(poses[k], swept=True)
        check(poses[k - 1], poses[k])
    bvh.rebuild()
    check(poses[1], poses[2])
    bvh.refit(poses[3])
    check(poses[3], poses[3])


def test_repeated_calls_allocate_nothing(ctx, monkeypatch):
    bvh, vertices = BVH(ctx, KNOT), ctx.buffer(KNOT.vertices * 2)
    bvh.refit(vertices, swept=True)
    nearest = bvh.closest(vertices)
    nearest.distance.fill(7)
    monkeypatch.setattr(clarion.Buffer, "__init__", lambda *_: pytest.fail("a buffer was made"))
    bvh.refit(KNOT.vertices)
    bvh.refit(vertices, swept=True)
    bvh.rebuild()
    assert bvh.closest(vertices, out=nearest).distance.read().max() < 1e-6


def test_what_is_not_finite_in_a_buffer_is_left_out(ctx):
    mesh = soup(scattered(50))
    bvh, broken = BVH(ctx, mesh), mesh.vertices.copy()
    broken[[-1, -4, -7], [0, 1, 2]] = np.nan, np.inf, -1e30
    for change in lambda: bvh.refit(ctx.buffer(broken)), bvh.rebuild:
        change()
        check_queries(bvh, soup(mesh.vertices[:-9]))
    lost = ctx.buffer(broken[[-1, -4]])
    for result in bvh.rays(lost, (0, 0, 1)), bvh.rays((0, 0, 0), lost), bvh.closest(lost):
        assert (result.triangle.read() == -1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda bvh: BVH(bvh.context, "cube"), "expected a Mesh"),
        (lambda bvh: BVH(bvh.context, soup(ONE * 1e12)), "beyond"),
        (lambda bvh: bvh.refit(np.zeros((7, 3))), "8 vertices, got 7"),
        (lambda bvh: bvh.refit(np.full((8, 3), np.nan)), "row 0 is not finite"),
        (lambda bvh: bvh.refit(bvh.context.zeros((8, 3), "i4")), "expected a buffer of float3"),
        (lambda bvh: bvh.rays(np.zeros((2, 3)), np.ones((3, 3))), "2 origins and 3 directions"),
        (lambda bvh: bvh.rays((0, 0, 0), (0, 0, 1), -1), "t_max"),
        (lambda bvh: bvh.closest([(0, 0)]), "rows of 3"),
        (lambda bvh: bvh.contains(np.zeros((9, 3)), out=bvh.context.empty(8, clarion.uchar)), "9 elements"),
    ],
)
def test_bad_input(ctx, call, message):
    with pytest.raises(clarion.ArgumentError, match=message):
        call(BVH(ctx, Mesh.primitive("cube")))


def test_closed_meshes():
    assert {name for name in Mesh.PRIMITIVES if not Mesh.primitive(name, 8).closed} == {"bowl", "quad"}
    corners = corners_of(KNOT)
    assert soup(corners).closed and soup([*corners, corners[0, [0, 0, 1]]]).closed
    assert not soup(corners[1:]).closed and not Mesh([(0, 0, 0)], []).closed


def test_with_vertices_shares_the_rest():
    mesh = Mesh(ONE[0], [(0, 1, 2)], colors=ONE[0])
    assert mesh.bounds.max() == 1
    moved = mesh.with_vertices(2 * ONE[0])
    assert moved.triangles is mesh.triangles and moved.colors is mesh.colors and moved.bounds.max() == 2
    for bad in np.zeros((4, 3)), np.full((3, 3), np.inf):
        with pytest.raises(clarion.ArgumentError, match=r"Mesh\.vertices"):
            mesh.with_vertices(bad)
