"""The built-in `lorenz` scene, as `clarion run` plays it: its step alone, and with a 1080p picture."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
import release
from peers.lorenz_reference import DT, check
from timing import copy_share, milliseconds, peer, row, short

from clarion import particles
from clarion.render import Camera
from clarion.scene import Player, Scene


def player(ctx, count):
    made = Player(ctx, Scene("lorenz"), size=(1920, 1080), particles=count)
    made.step()  # includes the scene's warm-up
    return made


def checked(system, step):
    before = system.sample(10_000).result()
    step()
    after = system.sample(10_000).result()
    assert system.count == system.capacity
    check(before[before[:, 3] == 1, :3], after[after[:, 3] == 1, :3])


def step_time(ctx, count):
    (system,) = player(ctx, count).systems
    time = milliseconds(ctx, lambda: system.step(DT))
    checked(system, lambda: system.step(DT))
    return time, system.nbytes


def added_step_time(ctx, count):
    """Numba's particles, given to `add`. Unlike a pool's, each has a stored age."""
    system = particles.System(ctx, count, model=particles.Lorenz())
    system.add(np.random.default_rng(0).uniform(-20, 20, (3, count)).T)
    time = milliseconds(ctx, lambda: system.step(DT))
    checked(system, lambda: system.step(DT))
    assert np.allclose(system.read().age, system.time, rtol=1e-4)
    return time


def frame_time(ctx, count):
    playing = player(ctx, count)
    time = milliseconds(ctx, playing.step, repeats=10 if count > 10**6 else 200)
    checked(playing.systems[0], playing.step)
    assert (playing.renderer.read()[..., :3].max(axis=2) > 60).mean() > 0.01
    return time, playing.systems[0].nbytes


def held_frame_time(ctx, count):
    """As a program with a camera of its own draws it, so with no keyframes and no framing."""
    playing = player(ctx, count)
    splatter, (system,) = playing.renderer, playing.systems
    splatter.camera = Camera(position=splatter.view.position, target=splatter.view.target)
    time = milliseconds(ctx, lambda: splatter.draw(system, DT), repeats=200)
    checked(system, lambda: splatter.draw(system, DT))
    assert (splatter.read()[..., :3].max(axis=2) > 60).mean() > 0.01
    return time


def frame_times_beside_release(count):
    """Today's and the release's, which take turns in processes of their own, and must draw the same picture."""
    with tempfile.TemporaryDirectory() as folder, release.environment() as released:
        sides = {Path(folder, "today.npy"): None, Path(folder, "released.npy"): released}
        turns = [[peer("clarion_lorenz.py", count, path, env=env) for path, env in sides.items()] for _ in range(3)]
        ours, theirs = (np.load(path).astype(int) for path in sides)
    assert (ours[..., :3].max(axis=2) > 60).mean() > 0.01
    assert np.abs(ours - theirs).max() <= 2, "the release draws another picture"
    return map(statistics.median, zip(*turns, strict=True))


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    count = 200_000_000 if on_gpu else 2_000_000
    time, nbytes = step_time(ctx, count)
    work, share = f"Lorenz step, {short(count)} particles of {nbytes / count:.0f} bytes", copy_share(ctx, nbytes, time)
    if on_gpu:
        yield row(
            "Lorenz step and 1080p picture, 20,000 particles, by a given camera",
            held_frame_time(ctx, 20_000),
            within=0.2,
        )
        for drawn, target in (20_000, 0.2), (500_000_000, 16.7), (10**9, 16.7):
            frame, held = frame_time(ctx, drawn)
            columns = copy_share(ctx, nbytes, frame * nbytes / held) if drawn > count else None
            yield row(f"Lorenz step and 1080p picture, {short(drawn)} particles", frame, columns=columns, within=target)
    else:
        frames, drawing = frame_times_beside_release(count), f"Lorenz step and 1080p picture, {short(count)} particles"
        yield row(drawing, *frames, release.NAME, speed_up=2, charted=False)
    theirs = peer("taichi_lorenz.py", "cuda" if on_gpu else "cpu", count)
    yield row(work, time, theirs, "Taichi", columns=share, speed_up=1 if on_gpu else 6)
    if not on_gpu:
        yield row(work, time, peer("numba_lorenz.py", count), "Numba", columns=share, speed_up=1 / 1.15)
        # The two are within a machine's drift of each other, so they take turns.
        turns = [(added_step_time(ctx, count), peer("numba_lorenz.py", count)) for _ in range(7)]
        times = map(statistics.median, zip(*turns, strict=True))
        yield row(f"Lorenz step, {short(count)} particles given to `add`", *times, "Numba", speed_up=1, charted=False)
