"""A substep of MLS-MPM beside Taichi's, on the same falling block of the same neo-Hookean material.

Clarion's time is that of whole steps over their substeps, so it includes the sort and all else that a step does.
"""

import numpy as np
from timing import milliseconds, peer, row, short

from clarion import particles


def substep_time(ctx, side, dt):
    model = particles.Jelly(
        spacing=0.5 / side, bounds=((0, 0, 0), (1, 1, 1)), stiffness=1.04e5, poisson_ratio=0.3, viscosity=0
    )
    block = particles.BoxEmitter(position=(0.5, 0.5, 0.5), size=0.5, fill=True)
    system = particles.System(ctx, side**3, model=model, emitters=[block], forces=[particles.Gravity()])
    time = milliseconds(ctx, lambda: system.step(dt), repeats=1, rounds=3)
    state = system.read()
    assert len(state) == side**3 and np.allclose(state.velocity[:, 2], -9.81 * system.time, rtol=0.01)
    return time / system._run.solver._substeps, system.nbytes / side**3


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    for side in 100, 200:
        time, nbytes = substep_time(ctx, side, 1 / 60 if on_gpu else 1 / 240)
        theirs = peer("taichi_mpm.py", "cuda" if on_gpu else "cpu", side, 10 if on_gpu else 2)
        work = f"MPM substep, {short(side**3)} particles of {nbytes:.0f} bytes"
        yield row(work, time, theirs, "Taichi", speed_up=2.5 if on_gpu else 2)
