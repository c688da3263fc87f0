"""Time and memory at one size and at ten times that size. Each kind of work yields the call to be timed."""

import functools
import gc
import tempfile
import tracemalloc
from pathlib import Path

import collision
import flock
import fluid
import numpy as np
from timing import device_bytes, milliseconds, row, short

import clarion
from clarion import algorithms, particles
from clarion.geometry import BVH
from clarion.scene import CacheWriter, Player, Scene

DT = 1 / 60


def lorenz(ctx, count):
    player = Player(ctx, Scene("lorenz"), size=(1920, 1080), particles=count)
    player.step()
    yield player.step
    assert player.systems[0].count == count and player.read()[..., :3].std() > 1


def spraying(ctx, count):
    """Nearly full, with a twentieth of its particles born in each step."""
    spray = particles.ConeEmitter(rate=0.95 * count * 3, speed=5, lifetime=1 / 3)
    system = particles.System(ctx, count, emitters=[spray], forces=[particles.Gravity()])
    system.advance(0.5)
    return system


def births(ctx, count):
    system = spraying(ctx, count)
    yield lambda: system.step(DT)
    assert abs(system.count / count - 0.95) < 0.01


def ball(triangles):
    return collision.ball(round((triangles / 4) ** 0.5))


def rain(ctx, count, triangles):
    system = collision.raining(ctx, ball(triangles), count)
    system.advance(0.6)
    yield lambda: system.step(DT)
    places = system.sample(10_000).result()
    assert 0.9 < np.linalg.norm(places[places[:, 3] == 1, :3], axis=1).min() < 1.05


def water(ctx, count):
    side = round(count ** (1 / 3))
    system = fluid.dam(ctx, side)
    yield lambda: system.step(fluid.time_step(side))
    assert system.count == side**3


def birds(ctx, count):
    system = flock.flock(ctx, count)
    yield lambda: system.advance(DT)
    assert system.count == count


def sort(ctx, count):
    unsorted = ctx.buffer(np.random.default_rng(1).integers(0, 2**32, count, "u4"))
    keys, values = ctx.empty(count, "u4"), ctx.zeros(count, "u4")
    yield lambda: (unsorted.copy_to(keys), algorithms.sort(keys, values))
    result = keys.read()
    assert (result[1:] >= result[:-1]).all() and result[0] < result[-1]


def tree(ctx, triangles):
    bvh = BVH(ctx, ball(triangles))
    yield bvh.rebuild
    assert list(bvh.contains([(0.1, 0.2, 0.3), (0, 0, 2)])) == [True, False]


def read(ctx, count):
    system = spraying(ctx, count)
    yield system.read
    assert len(system.read()) == system.count


def checkpoint(ctx, count):
    system = spraying(ctx, count)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.checkpoint")
        yield lambda: system.save(path)
        assert particles.System.load(ctx, path).count == system.count


def cache(ctx, count):
    system = spraying(ctx, count)
    with tempfile.TemporaryDirectory() as folder, CacheWriter(Path(folder, "%d.ply"), 60) as writer:
        yield lambda: (writer.write(system), writer.flush())
        assert Path(folder, "0.ply").stat().st_size > 12 * system.count


def cases(on_gpu):
    """A label, the work, the smaller size, and how many calls make a round. A GPU is busy even at the smaller size."""
    drops, faces = (1_000_000, 100_000) if on_gpu else (20_000, 10_000)
    more_drops, more_faces = functools.partial(rain, triangles=faces), lambda ctx, size: rain(ctx, drops, size)
    table = [
        ("Lorenz step and 1080p picture, {} particles", lorenz, 20_000_000, 200_000, 5),
        ("Ballistic step with births, {} particles", births, 5_000_000, 200_000, 5),
        (f"Collision step on {short(faces)} triangles, {{}} particles", more_drops, drops, drops, 3),
        (f"Collision step of {short(drops)} particles, {{}} triangles", more_faces, faces, faces, 3),
        ("SPH step, {} particles", water, 400_000, 10_000, 5),
        ("Flock step, {} boids", birds, 500_000, 10_000, 3),
        ("Sort {} keys with values", sort, 4_000_000, 400_000, 3),
        ("Build a BVH of {} triangles", tree, 100_000, 50_000, 3),
        ("`System.read`, {} slots", read, 300_000, 200_000, 1),
        ("Save a checkpoint, {} slots", checkpoint, 300_000, 200_000, 1),
        ("Write a frame of a PLY cache, {} slots", cache, 300_000, 200_000, 1),
    ]  # fmt: skip
    return [(label, work, gpu if on_gpu else cpu, repeats) for label, work, gpu, cpu, repeats in table]


def cost(ctx, work, size, repeats, held):
    """Milliseconds a call, device bytes beyond `held`, and the peak of Python's and NumPy's up to the first call."""
    gc.collect()
    running = work(ctx, size)
    tracemalloc.start()
    call = next(running)
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    costs = milliseconds(ctx, call, repeats, rounds=5 if repeats > 1 else 3), device_bytes(ctx) - held, peak
    next(running, None)
    return costs


def grown(small, large):
    """A ratio to less than a mebibyte would be noise."""
    ratio = f", {large / small:.1f}\N{MULTIPLICATION SIGN}" if small >= 2**20 else ""
    return f"{large / 2**20:,.1f} MiB{ratio}"


def measure(first_ctx):
    for label, work, size, repeats in cases(first_ctx.device.kind == "gpu"):
        with clarion.Context(first_ctx.device) as ctx:  # a context keeps scratch memory, which would go uncounted
            held = device_bytes(ctx)
            for call in work(ctx, size):  # builds the kernels, whose memory is no part of the work's
                call()
            del call
            small, large = (cost(ctx, work, each, repeats, held) for each in (size, 10 * size))
        columns = {
            "Time, over a tenth's": f"{large[0] / small[0]:.1f}\N{MULTIPLICATION SIGN}",
            "Device memory": grown(small[1], large[1]),
            "Host memory": grown(small[2], large[2]),
        }
        yield row(label.format(short(10 * size)), large[0], columns=columns)
