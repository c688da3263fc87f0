"""Whole SPH steps, sort included, with the default (deterministic) settings, on the Taichi peer's scene."""

import numpy as np
from timing import milliseconds, peer, row

from clarion import particles


def dam(ctx, side):
    spacing = 1 / side
    lattice = np.indices((side,) * 3).reshape(3, -1).T + 0.5
    fluid = particles.Fluid(spacing=spacing, bounds=((0, 0, 0), (3, 1, 2)))
    system = particles.System(ctx, side**3, model=fluid, forces=[particles.Gravity()])
    system.add((lattice + np.random.default_rng(0).uniform(-0.1, 0.1, lattice.shape)) * spacing)
    return system


def step_time(ctx, side):
    system, dt = dam(ctx, side), 0.375 / side / 40  # the peer's step
    time = milliseconds(ctx, lambda: system.step(dt), repeats=100 if ctx.device.kind == "gpu" else 8, rounds=5)
    state = system.read()
    assert len(state) == side**3 and 0.4 < state.position[:, 2].mean() < 0.5 and np.median(state.density) < 1050
    return time, system.nbytes / side**3


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    for side in (100, 200) if on_gpu else (40,):
        time, nbytes = step_time(ctx, side)
        theirs = peer("taichi_sph.py", "cuda" if on_gpu else "cpu", side)
        yield row(f"SPH step, {side**3:,} particles, at {nbytes:.0f} bytes each", time, theirs, "Taichi")
