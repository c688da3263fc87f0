import itertools
from pathlib import Path

import numpy as np
import pytest

import clarion.render
from clarion import particles
from clarion.render import Camera, Look, Splatter
from clarion.render._film.film import Film
from clarion.render._splat import glow, staging
from clarion.render._splat.resolve import AdditiveResolver

SOURCE = """
#include "accumulation.cl"
kernel void add(global ulong *sums, uint pixels, global const uint4 *items) {
    uint4 item = items[get_global_id(0)];
    accum_add(sums + item.w, pixels, item.xyz);
}
kernel void total(global const ulong *sums, global float4 *totals) {
    size_t i = get_global_id(0);
    totals[i] = (float4)(accum_total(sums[i], sums[i + get_global_size(0)]), 0);
}"""
SIZE = (64, 48)


@pytest.fixture
def program(ctx, wide_atomics):
    folder = Path(clarion.render.__file__).parent / "_splat"
    return ctx.program(SOURCE, include=[folder], defines={"WIDE_ATOMICS": int(wide_atomics)})


def totals(ctx, program, sums):
    result = ctx.zeros((len(sums) // 2, 4), "f4")
    program.total[len(sums) // 2](sums, result)
    return result.read()[:, :3]


@pytest.fixture
def light(ctx, program, monkeypatch):
    """Draws systems and gives the light in each pixel, in particles, before it is resolved."""

    def draw(systems, point_size):
        seen = []
        monkeypatch.setattr(
            AdditiveResolver,
            "resolve",
            lambda resolver, look, view, unit, *rest: seen.append(totals(ctx, program, resolver.accum) / unit),
        )
        splatter = Splatter(ctx, SIZE, Look(point_size=point_size), Camera(position=(1, -4, 2), target=(0, 0, 0)))
        splatter.draw(systems)
        return seen[0].reshape(SIZE[1], SIZE[0], 3), splatter.view

    return draw


def test_sums_are_exact_through_many_carries(ctx, program):
    rng = np.random.default_rng(0)
    pixel = rng.integers(0, 8, 400_000)
    # Each pixel has its own mix of hot and dark channels, so a carry that leaks into a neighbour shows.
    added = rng.integers(0, 2**21, (len(pixel), 3)) * (pixel[:, None] >> np.arange(3) & 1)
    added[:20] += added[:20] == 0
    sums = ctx.zeros(16, "u8")
    program.add[len(pixel)](sums, 8, ctx.buffer(np.column_stack([added, pixel]).astype("u4")))
    expected = np.zeros((8, 3), "i8")
    np.add.at(expected, pixel, added)
    assert expected.max() > 2**35
    np.testing.assert_allclose(totals(ctx, program, sums), expected, rtol=2e-7)


def test_points_equal_a_histogram(cloud, light):
    points = np.random.default_rng(1).normal(size=(20_000, 3)).astype("f4") * 2
    drawn, view = light(cloud(points), point_size=1)
    x, y, depth = view.project(points).T
    expected = np.histogram2d(y[depth > 0], x[depth > 0], SIZE[::-1], [(0, SIZE[1]), (0, SIZE[0])])[0]
    assert (depth < 0).any() and 1000 < expected.sum() < 19_000
    # float32 may put a point that lies on a pixel's edge on its other side
    assert np.abs(drawn - expected[..., None]).sum(axis=(0, 1)).max() <= 4


@pytest.mark.parametrize("color", [(1, 0, 0), (0, 1, 0), (1, 0, 1)])
def test_a_million_particles_in_one_pixel_do_not_wrap(cloud, light, color):
    drawn, _ = light(cloud(np.full((1_200_000, 3), 0.01), color), point_size=1)
    assert np.count_nonzero(drawn.any(axis=2)) == 1
    np.testing.assert_allclose(drawn.sum(axis=(0, 1)), np.multiply(color, 1_200_000), rtol=1e-5)


def test_light_fainter_than_one_step_is_right_on_average(cloud, light):
    color = np.array([0.1, 0.05, 0.2])
    drawn, _ = light(cloud(np.zeros((20_000, 3)), color=(*color, 0.02)), point_size=1)
    np.testing.assert_allclose(drawn.sum(axis=(0, 1)), 20_000 * 0.02 * color**2, rtol=0.01)


def test_discs_follow_their_profile_and_are_clipped_at_the_edges(cloud, light):
    points = np.random.default_rng(2).uniform(-2, 2, (60, 3)).astype("f4")
    drawn, view = light(cloud(points, size=0.4), point_size=0)
    rows, columns = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5
    expected = sum(
        np.maximum(1 - ((columns - x) ** 2 + (rows - y) ** 2) / (0.2 * view.focal / depth) ** 2, 0) ** 2
        for x, y, depth in view.project(points)
    )
    assert all(edge.any() for edge in (expected[0], expected[-1], expected[:, 0], expected[:, -1]))
    np.testing.assert_allclose(drawn[..., 1], expected, atol=2e-3)


@pytest.mark.parametrize("kind", [staging.StagingBuffer, staging.PrivatePlanes])
def test_staging_changes_no_sum_even_when_its_words_would_overflow(ctx, monkeypatch, kind):
    count = 2**26 if ctx.device.kind == "gpu" else 300_000
    if kind is staging.PrivatePlanes and not ctx.device.prefers_long_loops:
        pytest.skip("only a CPU has private planes")
    # Most lie in a few pixels, each of which gets many times the light that a word holds.
    emitters = [
        particles.BallEmitter(radius=0.01, pool=count - 999, color="#ffffff"),
        particles.BallEmitter(radius=1, pool=999, color="#ff8040"),
    ]
    system, sums = particles.System(ctx, count, emitters=emitters), []
    monkeypatch.setattr(
        AdditiveResolver, "resolve", lambda resolver, *_: (sums.append(resolver.accum.read()), resolver.accum.fill(0))
    )
    splatter = Splatter(ctx, (63, 47), Look(point_size=1), Camera(position=(1, -4, 2), target=(0, 0, 0)))
    for chosen in None, kind, kind:
        monkeypatch.setattr(staging, "kind_for", lambda *_, chosen=chosen: chosen)
        splatter._frame = splatter._bare = None
        splatter.draw(system)
    assert splatter._staging and sums[0].reshape(2, -1)[1].any() and np.count_nonzero(sums[0]) > 500
    assert np.array_equal(sums[0], sums[1]) and np.array_equal(sums[0], sums[2])


@pytest.mark.parametrize("size", [(61, 47), (33, 411), (40, 2300)])
def test_resolving_by_rows_and_by_pixels_agree(ctx, program, wide_atomics, monkeypatch, size):
    """The sizes have glow cells of 2, 3 and 17 pixels. Some pixels have carried."""
    rng, pixels, pictures = np.random.default_rng(0), size[0] * size[1], []
    dim = np.column_stack([rng.integers(0, 2**12, (pixels // 4, 3)), rng.integers(0, pixels, pixels // 4)])
    hot = np.column_stack([rng.integers(0, 2**21, (2, 3)), [5, pixels - 1]])
    items = ctx.buffer(np.concatenate([dim, hot.repeat(5000, axis=0)]).astype("u4"))
    backdrop = Film(ctx, size, linear=False)
    backdrop.picture.write(rng.integers(0, 200, backdrop.picture.shape, "u1"))
    for by_rows, behind in itertools.product((False, True), (None, backdrop)):
        monkeypatch.setattr(glow, "works_by_rows", lambda ctx, by_rows=by_rows: by_rows)
        resolver = AdditiveResolver(Film(ctx, size, linear=False), wide_atomics)
        program.add.over(len(items), group=1)(resolver.accum, pixels, items)
        resolver.resolve(Look(glow=3), None, 64.0, np.inf, behind)
        pictures.append(resolver.film.picture.read().astype(int))
        assert not resolver.accum.read().any()
    for by_pixels, by_rows in zip(pictures[:2], pictures[2:], strict=True):
        assert by_pixels[..., 0].std() > 20 and abs(by_pixels - by_rows).max() <= 1
