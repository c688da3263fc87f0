"""A block of sand, half a metre wide, that falls on a ball and slumps, and its lit and shadowed 1080p picture."""

import time

import numpy as np
from timing import milliseconds, row, short

from clarion import particles, render

DT, SIZE, SECONDS = 1 / 60, (1920, 1080), 2


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    side = 100 if on_gpu else 30
    model = particles.Sand(spacing=0.5 / side, bounds=((-1, -1, 0), (1, 1, 1)))
    block = particles.BoxEmitter(position=(0, 0, 0.5), size=0.5, fill=True)
    colliders = [particles.PlaneCollider(), particles.SphereCollider(position=(0.1, 0, 0), radius=0.2)]
    sand = particles.System(
        ctx, side**3, model=model, emitters=[block], forces=[particles.Gravity()], colliders=colliders
    )
    camera = render.Camera(position=(0.6, -1.9, 1), target=(0, 0, 0.2), orbit=10)
    renderer = render.Splatter(ctx, SIZE, render.Look(mode="grains"), camera)
    renderer.draw(sand, DT)
    frames = []
    for _ in range(round(SECONDS / DT)):
        ctx.finish()
        start = time.perf_counter()
        renderer.draw(sand, DT)
        ctx.finish()
        frames.append((time.perf_counter() - start) * 1e3)

    state = sand.read()
    assert len(state) == side**3 and state.position[:, 2].max() < 0.3 and np.abs(state.velocity).mean() < 0.02
    assert np.linalg.norm(state.position - (0.1, 0, 0), axis=1).min() > 0.2
    picture = renderer.read().astype(int)
    assert np.mean(picture[..., 0] - picture[..., 2] > 30) > 0.1  # sand
    stiffness = 2.5 * model._moduli().mu
    work = f"Sand, 1/60 s and its 1080p picture: {short(side**3)} particles, {stiffness / 1e6:.2f} MPa"
    yield row(work, np.mean(frames), within=16.7 if on_gpu else None)
    yield row("Its slowest frame", max(frames), charted=False)
    yield row("That picture alone", milliseconds(ctx, lambda: renderer.draw(sand), repeats=20 if on_gpu else 3))
