"""Whole SPH steps, sort included, with the default (deterministic) settings, on the Taichi peer's scene."""

import numpy as np
from timing import milliseconds, peer, row, short

from clarion import particles


def dam(ctx, side):
    spacing = 1 / side
    lattice = np.indices((side,) * 3).reshape(3, -1).T + 0.5
    fluid = particles.Fluid(spacing=spacing, bounds=((0, 0, 0), (3, 1, 2)))
    system = particles.System(ctx, side**3, model=fluid, forces=[particles.Gravity()])
    system.add((lattice + np.random.default_rng(0).uniform(-0.1, 0.1, lattice.shape)) * spacing)
    return system


def time_step(side):
    return 0.375 / side / 40  # the peer's


def step_time(ctx, side, repeats):
    system = dam(ctx, side)
    time = milliseconds(ctx, lambda: system.step(time_step(side)), repeats, rounds=5)
    state = system.read(order="slot")
    assert len(state) == side**3 and 0.4 < state.position[:, 2].mean() < 0.5 and np.median(state.density) < 1050
    return time, system.nbytes / side**3


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    for side, repeats in ((100, 100), (200, 25)) if on_gpu else ((40, 8),):
        time, nbytes = step_time(ctx, side, repeats)
        theirs = peer("taichi_sph.py", "cuda" if on_gpu else "cpu", side, repeats)
        work = f"SPH step, {short(side**3)} particles of {nbytes:.0f} bytes"
        yield row(work, time, theirs, "Taichi", speed_up=1.25 if on_gpu else 1.5)
