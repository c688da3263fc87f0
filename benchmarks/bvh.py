"""Building, refitting and querying a BVH of a million triangles. Answers are checked against the torus's formula."""

import numpy as np
from timing import milliseconds, row, short

import clarion
from clarion.geometry import BVH, Mesh

RING, TUBE = 2.5 / 7, 1 / 7


def height_above_torus(points):
    return np.hypot(np.hypot(points[:, 0], points[:, 1]) - RING, points[:, 2]) - TUBE


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    repeats = {"repeats": 10, "rounds": 3} if on_gpu else {"repeats": 1, "rounds": 1}
    width, height, count = (1920, 1080, 2_000_000) if on_gpu else (640, 360, 50_000)
    mesh = Mesh.primitive("torus", 1000)
    bvh, vertices = BVH(ctx, mesh), ctx.buffer(mesh.vertices)

    def timed(work, call, within=None):
        time = milliseconds(ctx, call, **repeats)
        return row(f"BVH of {short(len(mesh.triangles))} triangles: {work}", time, within=on_gpu and within)

    yield timed("build", bvh.rebuild, 5)
    yield timed("refit", lambda: bvh.refit(vertices), 1)
    yield timed("swept refit", lambda: bvh.refit(vertices, swept=True))

    y, x = (np.mgrid[:height, :width].reshape(2, -1) + 0.5 - [[height / 2], [width / 2]]) / width
    eye, aims = np.array([0, -0.8, 0.8]), np.stack([x, (y + 1) / 2**0.5, (y - 1) / 2**0.5], axis=1)
    origin, directions = ctx.buffer([eye], clarion.float3), ctx.buffer(aims, clarion.float3)
    hits = bvh.rays(origin, directions)
    t = hits.t.read()
    hit = np.isfinite(t)
    assert hit.mean() > 0.5 and np.abs(height_above_torus(eye + t[hit, None] * aims[hit])).max() < 1e-5
    yield timed(
        f"{width}x{height} camera rays, {hit.mean():.0%} hitting", lambda: bvh.rays(origin, directions, out=hits)
    )

    rng = np.random.default_rng(1)
    points = rng.uniform(*mesh.bounds, (count, 3)).astype("f4")
    steps = points - np.float32((0, 0, 0.01))
    heights, later = height_above_torus(points), height_above_torus(steps)
    starts, ends, clear = ctx.buffer(points), ctx.buffer(steps), (abs(heights) > 1e-5) & (abs(later) > 1e-5)
    crossings, nearest, inside = bvh.segments(starts, ends), bvh.closest(starts, 0.01), bvh.contains(starts)
    hit, near = crossings.triangle.read() >= 0, abs(heights) < 0.0099
    assert hit[clear & (heights * later < 0)].all() and not hit[abs(heights) > 0.0101].any()
    assert np.abs(nearest.distance.read() - abs(heights))[near].max() < 1e-5
    assert (inside.read() == (heights < 0))[clear].all()
    yield timed(
        f"{short(count)} scattered segments, {hit.mean():.0%} hitting",
        lambda: bvh.segments(starts, ends, out=crossings),
    )
    yield timed(f"{short(count)} closest points within 1% of its width", lambda: bvh.closest(starts, 0.01, out=nearest))
    yield timed(f"{short(count)} points, inside or out", lambda: bvh.contains(starts, out=inside))
