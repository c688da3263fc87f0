"""What whitewater adds to a liquid's frame, and what their picture costs, as Kleefsman's dam break churns."""

import time

from kleefsman import DT, SIZE, VOLUME, dam
from timing import milliseconds, row, short

from clarion import particles, render


def measure(ctx):
    count, capacity = (4_000_000, 2_000_000) if ctx.device.kind == "gpu" else (84_000, 100_000)
    pool = dam(ctx, (VOLUME / count) ** (1 / 3))
    foam = particles.System(ctx, capacity, model=particles.Whitewater(pool))
    world = particles.World([pool, foam])
    world.advance(2)
    grains = foam.count
    assert grains > capacity / 10
    camera = render.Camera(position=(1.6, -3.4, 1.7), target=(1.6, 0, 0.25))
    renderer = render.SurfaceRenderer(ctx, SIZE, camera=camera)
    alone = milliseconds(ctx, lambda: renderer.draw(pool), repeats=5)
    yield row(f"The 1080p picture of a liquid of {short(pool.count)} particles", alone)
    both = milliseconds(ctx, lambda: renderer.draw(world), repeats=5)
    yield row(f"The same with {short(grains)} grains of whitewater", both, within=3 if count > 1e6 else None)

    spent = 0.0
    for _ in range(10):
        pool.advance(DT)
        ctx.finish()
        start = time.perf_counter()
        foam.advance(DT)
        ctx.finish()
        spent += time.perf_counter() - start
    yield row("1/60 s of that whitewater, with its births", spent / 10 * 1e3)
