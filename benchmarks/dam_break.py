"""The built-in `dam-break` scene with its surface at 1080p, from the column's release through the splash."""

import time

import numpy as np
from timing import row

from clarion.scene import Player, Scene


def measure(ctx):
    frames = 240 if ctx.device.kind == "gpu" else 20
    player = Player(ctx, Scene("dam-break"), size=(1920, 1080), fps=60)
    (system,) = player.systems
    player.step()  # builds the kernels
    ctx.finish()
    began, simulated = time.perf_counter(), system.time
    for _ in range(frames):
        player.step()
    ctx.finish()
    elapsed, state = time.perf_counter() - began, system.read()
    assert np.isclose(system.time - simulated, frames / 60) and np.median(state.density) < 1010
    assert player.read()[..., :3].std() > 10
    work = f"Dam break of {len(state):,} particles: 1/60 s and its 1080p surface, over the first {frames / 60:.2g} s"
    yield row(work, elapsed / frames * 1e3, within=16.7 if ctx.device.kind == "gpu" else None)
