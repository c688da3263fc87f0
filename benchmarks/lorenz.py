"""The built-in `lorenz` scene, as `clarion run` plays it: its step alone, and with a 1080p picture."""

from peers.lorenz_reference import DT, check
from timing import copy_share, milliseconds, peer, row, short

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


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    count = 200_000_000 if on_gpu else 2_000_000
    time, nbytes = step_time(ctx, count)
    work, share = f"Lorenz step, {short(count)} particles of {nbytes / count:.0f} bytes", copy_share(ctx, nbytes, time)
    if on_gpu:
        yield row(
            "Lorenz step and 1080p picture, 20,000 particles, by a given camera",
            held_frame_time(ctx, 20_000),
            within=0.3,
        )
    for drawn, target in ((20_000, 0.3), (500_000_000, 16.7), (10**9, 16.7)) if on_gpu else ((count, None),):
        frame, held = frame_time(ctx, drawn)
        columns = copy_share(ctx, nbytes, frame * nbytes / held) if drawn > count else None
        yield row(f"Lorenz step and 1080p picture, {short(drawn)} particles", frame, columns=columns, within=target)
    theirs = peer("taichi_lorenz.py", "cuda" if on_gpu else "cpu", count)
    yield row(work, time, theirs, "Taichi", columns=share, speed_up=1 if on_gpu else 6)
    if not on_gpu:
        yield row(work, time, peer("numba_lorenz.py", count), "Numba", columns=share, speed_up=1 / 1.15)
