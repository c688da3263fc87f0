import numpy as np
import pytest

import clarion
from clarion.render import Camera, Look, Splatter

SIZE = (65, 49)
POINTS = np.random.default_rng(0).normal(size=(500, 3)).astype("f4")


def lit(splatter):
    return splatter.read()[..., :3].max(axis=2) > 80


@pytest.mark.parametrize(
    "mode", ["additive", pytest.param("opaque", marks=pytest.mark.long), pytest.param("darts", marks=pytest.mark.long)]
)
def test_buffers_give_the_picture_of_a_system_with_the_same_particles(ctx, cloud, mode):
    ours, theirs = (Splatter(ctx, SIZE, Look(mode=mode), Camera(position=(0, -9, 0), target=(0, 0, 0))) for _ in "ab")
    velocities = POINTS[::-1].copy() if mode == "darts" else None
    for size in 0, 0.4:
        theirs.draw(cloud(POINTS, (1, 0.5, 0.25), size, velocities))
        ours.draw_buffers(
            POINTS, np.tile((1, 0.5, 0.25), (500, 1)), sizes=np.full(500, size, "f4"), velocities=velocities
        )
        assert lit(ours).mean() > 0.02
        assert (np.abs(ours.read().astype(int) - theirs.read()) > 2).mean() < 0.002


@pytest.mark.long
def test_every_layout_gives_the_same_picture(ctx):
    splatter = Splatter(ctx, SIZE)
    colors = np.random.default_rng(1).integers(0, 256, (500, 4)).astype("u1") | np.uint8([0, 0, 0, 255])
    wide = np.column_stack([POINTS, np.full(500, np.nan, "f4")])
    splatter.draw_buffers(POINTS.astype("f8"), colors[:, :3] / 255)
    expected = splatter.read().astype(int)
    for positions, shades in [
        (ctx.buffer(POINTS, clarion.float3), ctx.buffer(colors, clarion.uchar4)),
        (ctx.buffer(wide), ctx.buffer(colors[:, :3] / 255, clarion.float3)),
        (ctx.buffer(np.vstack([wide, wide * 9]), clarion.float4), ctx.buffer(colors / 255, clarion.float4)),
    ]:
        splatter.draw_buffers(positions, shades, count=500)
        assert np.abs(splatter.read() - expected).max() <= 1


def test_the_camera_frames_new_data_at_once_and_follows_swapped_buffers(ctx):
    splatter = Splatter(ctx, SIZE, camera=Camera(orbit=90))
    grid = np.stack(np.meshgrid(np.arange(64.0), 0, np.arange(1024) / 16), axis=-1).reshape(64, 1024, 3)
    for points in POINTS * 1e-3, grid.transpose(1, 0, 2).reshape(-1, 3) + 500, POINTS * 40 + 1000:
        splatter.draw_buffers(points)
        pixels = splatter.view.project(points)[:, :2]
        assert ((pixels > 0) & (pixels < SIZE)).all(axis=1).mean() > 0.95 and np.ptp(pixels[:, 1]) > 25
        assert lit(splatter).mean() > 0.02

    targets, azimuths = [], []
    for _ in range(20):
        splatter.draw_buffers(POINTS * 40 + 1300, advance=0.05)
        targets.append(splatter.view.target[0])
        azimuths.append(np.arctan2(*np.subtract(splatter.view.position, splatter.view.target)[:2] * (1, -1)))
    assert targets[0] < 1050 and targets == sorted(targets) and targets[-1] > 1250
    np.testing.assert_allclose(np.diff(azimuths), np.radians(4.5), rtol=1e-6)


def test_hidden_rows_and_empty_buffers_draw_nothing(ctx):
    splatter, colors = Splatter(ctx, SIZE), np.ones((500, 4), "f4")
    colors[100:, 3] = 0
    splatter.draw_buffers(np.vstack([POINTS[:100], POINTS[100:] * 1000]), colors)
    assert np.linalg.norm(splatter.view.position) < 30 and lit(splatter).any()
    splatter.draw_buffers(POINTS[:0], colors[:0])
    assert not lit(splatter).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"positions": None}, "positions must be a Buffer"),
        ({"positions": [(0, 0, 0)]}, "got list"),
        ({"positions": POINTS[:, :2]}, r"positions must hold .* shape \(500, 2\)"),
        ({"colors": np.ones((500, 4), "i4")}, "colors must hold .* not int32"),
        ({"sizes": np.ones(499)}, "499 sizes for 500"),
        ({"count": 501}, "500 positions for 501"),
        ({"count": -1}, "count"),
        ({"streak": 0.1}, "needs velocities"),
        ({"velocities": POINTS, "streak": np.nan}, "streak"),
        ({"advance": -1}, "advance"),
    ],
)
def test_a_wrong_argument_is_named(ctx, arguments, message):
    with pytest.raises(clarion.ArgumentError, match=message):
        Splatter(ctx, SIZE).draw_buffers(**{"positions": POINTS} | arguments)


def test_a_buffer_of_another_context_is_refused(ctx):
    with clarion.Context(ctx.device) as other, pytest.raises(clarion.ArgumentError, match="another Context"):
        Splatter(ctx, SIZE).draw_buffers(other.buffer(POINTS))
