"""Alpha-blended sprites, sorted by depth in every frame, beside the same sort on the host. It draws through EGL."""

import numpy as np
from timing import milliseconds, row, short

import clarion
from clarion import gl, particles, render
from clarion.render._sprites.depth_order import DepthOrder
from clarion.render._sprites.headless import headless_current

SIZE = (1920, 1080)
DIAMETER = 3  # in pixels


def cloud(ctx, count):
    emitter = particles.BallEmitter(pool=count, radius=1, speed=0.05, lifetime=1000)
    appearance = particles.Appearance(colors=["#ff904040"])
    return particles.System(ctx, count, emitters=[emitter], forces=[particles.Drag(1)], appearance=appearance)


def frame(ctx, system, **look):
    """The step, the vertices, any sort, the drawing and the finished picture."""
    camera = render.Camera(position=(0, -4, 0), target=(0, 0, 0), orbit=20)
    renderer = render.SpriteRenderer(ctx, SIZE, render.Look(point_size=DIAMETER, **look), camera)
    repeats, rounds = (10, 5) if ctx.device.kind == "gpu" else (2, 3)
    time = milliseconds(ctx, lambda: renderer.draw(system, advance=1 / 60), repeats, rounds)
    columns, rows, _ = renderer.view.project(system.read().position).astype(int).T
    red = renderer.read()[..., 0]
    assert (red[rows, columns] > red[0, 0] + 10).all()
    renderer.release()
    return time, renderer.view


def sorting(ctx, system, view):
    """Keys and sort, into the shared index buffer; and NumPy's read-back, keys, sort and upload."""
    positions = ctx.empty(system.capacity, clarion.float4)
    system.write_vertices(positions)
    ahead = view.matrix[2].astype("f4")
    order = DepthOrder(ctx, system.capacity)
    with order.indices.acquire("write") as indices:
        time = milliseconds(ctx, lambda: order.sort(positions, indices, view))
        ours = indices.read()
        peer = milliseconds(ctx, lambda: indices.write(np.argsort(positions.read() @ -ahead).astype("u4")), 1, 3)
    depths = view.project(positions.read()[ours, :3])[:, 2]
    assert order.seen == np.count_nonzero(np.bincount(ours)) == system.capacity
    assert (np.diff(depths) < depths[1:] * 2**-15).all()
    order.indices.release()
    return time, peer


def measure(plain_ctx):
    with headless_current():
        ctx = gl.context(plain_ctx.device)
    on_gpu = ctx.device.kind == "gpu"
    count = 2_000_000 if on_gpu else 200_000
    system, work = cloud(ctx, count), f"{short(count)} sprites of {DIAMETER} pixels at 1080p"
    time, view = frame(ctx, system, mode="sprites", blend="alpha")
    yield row(f"A frame of {work}, sorted by depth", time, within=16.7 if on_gpu else None)
    with headless_current():
        times = sorting(ctx, system, view)
    yield row(
        f"Depth keys and sort of {short(count)} sprites",
        *times,
        "NumPy, with transfers",
        within=0.5 if on_gpu else None,
    )
    yield row(f"A frame of {work}, as lit spheres", frame(ctx, system, mode="spheres")[0])
