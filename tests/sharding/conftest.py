"""A few make-ups of system serve every test here, since each new one is seconds of compiling."""

import functools

import numpy as np
import pytest

import clarion
from clarion.distributed.threads import run_in_threads
from clarion.scene import Scene

# Three stripes and a bit, which no number of shards divides. Its streams overfill it.
SPRAY = """
capacity = 13_001
seed = 5
size = [97, 61]
fps = 30
points = "cloud.ply"
forces = [{ type = "gravity" }]
colliders = [
    { type = "plane", position = [0, 0, -0.3], kill = true },
    { type = "mesh", mesh = "cube", size = 0.4, position = { times = [0.2, 0.4], values = [[0, 0, 0], [0.2, 0, 0]] } },
]
emitters = [
    { type = "ball", position = [0, 0, 0.5], pool = 4500, speed = 2, lifetime = 0.25, lifetime_spread = 0.3 },
    { type = "ring", position = [0, 0, 0.4], pool = 300, lifetime = 0.2, color = "#40ff80" },
    { type = "cone", rate = { times = [0, 0.4], values = [5000, 60_000] }, speed = 2, lifetime = 0.2 },
    { type = "point", position = [0.5, 0, 0], burst = 2500, every = 0.15, speed = 4, lifetime = 0.3 },
    { type = "hose", position = [-0.5, 0, 0], rate = 9000, budget = 2000, speed = 1 },
]
"""

# Lone pools, which have a clock in place of ages; a system that is mostly empty; and fewer particles than shards.
FLOWS = """
size = [97, 61]
fps = 30
[[systems]]
capacity = 21_000
model = { type = "lorenz" }
emitters = [{ type = "ball", radius = 9, position = [0, 0, 25], pool = 20_481, lifetime = 0.3 }]
[[systems]]
capacity = 900_000
model = { type = "lorenz" }
emitters = [{ type = "ring", radius = 12, position = [0, 0, 9], rate = 70_000 }]
[[systems]]
capacity = 9_000
points = "cloud.ply"
model = { type = "lorenz" }
emitters = [{ type = "ball", pool = 5_000, lifetime = 0.2 }]
[[systems]]
capacity = 2
model = { type = "lorenz" }
emitters = [{ type = "ball", rate = 100, lifetime = 0.05 }]
"""

# It never steps, so it compiles no step. Both shards have points, around a ball.
PAUSED = """
capacity = 5000
size = [97, 61]
time_scale = 0
points = "cloud.ply"
colliders = [{ type = "sphere", position = [0.6, 0.6, 0.6], radius = 0.35 }]
camera = { target = [0.6, 0.6, 0.6], position = { times = [0, 0.1], values = [[3, 0, 1], [0, 3, 1]] } }
"""


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    rows = np.random.default_rng(0).uniform(0.3, 1, (4900, 3))
    header = f"ply\nformat ascii 1.0\nelement vertex {len(rows)}\n" + "".join(f"property float {n}\n" for n in "xyz")
    np.savetxt(folder / "cloud.ply", rows, header=header + "end_header", comments="")
    texts = {
        "spray": SPRAY,
        "flows": FLOWS,
        "paused": PAUSED,
        "small": "[[systems]]".join(FLOWS.split("[[systems]]")[:2]),
    }
    for name, text in texts.items():
        (folder / f"{name}.toml").write_text(text)
    return {name: folder / f"{name}.toml" for name in texts}


@pytest.fixture(scope="session")
def in_shards(ctx):
    """Calls `work(context, comm)` in so many threads, and gives what each returns. Contexts keep their kernels."""
    context = functools.cache(lambda rank: clarion.Context(ctx.device) if rank else ctx)

    def run(shards, work):
        results = [None] * shards
        run_in_threads(shards, lambda comm: results.__setitem__(comm.rank, work(context(comm.rank), comm)))
        return results

    return run


@pytest.fixture(scope="session")
def load(scenes):
    return lambda name: Scene(scenes[name])
