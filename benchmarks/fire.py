"""A fire that fills its grid with flame and smoke, and its lit 1080p picture, from a camera that circles it."""

import time

import numpy as np
from timing import milliseconds, row, short

from clarion import particles, render

DT, SIZE, SIDE = 1 / 60, (1920, 1080), 4.0


def bonfire(ctx, cells):
    """Seven burners round a boulder. The air is simulated in every cell, in one step a frame."""
    bounds = (-SIDE / 2, -SIDE / 2, 0), (SIDE / 2, SIDE / 2, SIDE)
    model = particles.Gas(spacing=SIDE / round(cells ** (1 / 3)), bounds=bounds, max_substeps=1, color="#a0a0a0")
    places = 1.15 * np.exp(2j * np.pi * np.arange(7) / 7)
    burners = [particles.BallEmitter(position=(at.real, at.imag, 0.1), radius=0.35, fuel=1) for at in places]
    colliders = [particles.PlaneCollider(), particles.SphereCollider(position=(0, 0, 0.4), radius=0.6)]
    return particles.System(ctx, 0, model=model, emitters=burners, colliders=colliders)


def measure(ctx):
    is_gpu = ctx.device.kind == "gpu"
    cells, frames = (8_000_000, 180) if is_gpu else (216_000, 20)
    fire = bonfire(ctx, cells)
    camera = render.Camera(position=(0, -7.5, 2.6), target=(0, 0, 1.7), orbit=20)
    renderer = render.Splatter(ctx, SIZE, render.Look(flame_brightness=2), camera)
    fire.advance(3)
    for _ in range(3):
        renderer.draw(fire, DT)
    solver, residuals = fire._run.solver.fields.solver, []
    ctx.finish()
    start = time.perf_counter()
    for _ in range(frames):
        renderer.draw(fire, DT)
        residuals.append(solver.residual)
    ctx.finish()
    frame = (time.perf_counter() - start) / frames * 1e3

    fire.check()
    volume, picture = fire.volume(velocity=False), renderer.read().astype(int)
    smoky = np.mean(volume.smoke > 0)
    assert volume.smoke.size == cells and smoky > 0.25 and volume.temperature.max() > 1500
    assert np.mean(picture[..., 0] - picture[..., 2] > 120) > 0.02  # flame
    state = f"{short(cells)} cells, {smoky:.0%} with smoke, residual at most {max(residuals):.0e}"
    yield row(f"A fire, 1/60 s and its lit 1080p picture: {state}", frame, within=16.7 if is_gpu else None)

    def draw_turned():
        camera.position = camera.position[0] + 0.001, *camera.position[1:]  # so that nothing is kept from the last
        renderer.draw(fire)

    yield row("That picture alone", milliseconds(ctx, draw_turned, repeats=20 if is_gpu else 2))
