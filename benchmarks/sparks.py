"""Fireworks in a steady state: rockets burst into sparks, which are stepped and drawn as streaks or ribbons."""

import numpy as np
from timing import milliseconds, row, short

from clarion import particles, render

DT, SIZE = 1 / 60, (1920, 1080)
BURSTS, LIFETIME = 30, 2.0  # bursts a second, and the seconds that a spark lives
STREAK, TRAIL = 0.2, 0.5


def fireworks(ctx, live):
    """The rockets and the sparks, once as many sparks die as are born. There is room for a quarter more."""
    each = round(1.03 * live / (BURSTS * LIFETIME))
    launcher = particles.BoxEmitter(size=(80, 20, 20), velocity=(0, 0, 30), rate=BURSTS, lifetime=2.8)
    rockets = particles.System(
        ctx, 128, emitters=[launcher], forces=[particles.Gravity()], appearance=particles.Appearance(streak=STREAK)
    )
    burst = particles.EventEmitter(
        rockets, on="death", count=each, speed=24, speed_spread=0.3, lifetime=LIFETIME, lifetime_spread=0.2
    )
    look = particles.Appearance(colors=["#fff0d0", "#ffa040", "#e04020c0"], streak=STREAK)
    forces = [particles.Gravity(), particles.Drag(1.2)]
    sparks = particles.System(ctx, live * 5 // 4, emitters=[burst], forces=forces, appearance=look)
    world = particles.World([rockets, sparks])
    world.advance(6)
    return world


def streak_lengths(sparks, view):
    """In pixels, of every 101st slot's streak that is wholly in the picture; and the share that are."""
    ends = sparks.context.zeros((sparks.capacity // 101 + 1, 8), "f4")
    source = f"""
        #define VISIT_PARAMETERS global float8 *ends
        #define VISIT_ARGUMENTS ends
        void visit(Particle p, VISIT_PARAMETERS) {{
            float3 tail = p.position - p.velocity * fmin(p.age, {STREAK}f);
            if (p.slot % 101 == 0) ends[p.slot / 101] = (float8)(p.position, 1, tail, 1);
        }}"""
    sparks.visit(particles.Visitor(source, arguments={"ends": ends}))
    found = ends.read().reshape(-1, 2, 4)
    pixels = view.project(found[found[:, 0, 3] > 0, :, :3])[..., :2]
    inside = ((pixels >= 0) & (pixels < SIZE)).all(axis=(1, 2))
    return np.linalg.norm(pixels[inside, 0] - pixels[inside, 1], axis=1), inside.mean()


def timed(world):
    """The milliseconds of a frame, and its view."""
    ctx = world.systems[0].context
    splatter = render.Splatter(ctx, SIZE, camera=render.Camera(position=(0, -115, 30), target=(0, 0, 42)))
    time = milliseconds(ctx, lambda: splatter.draw(world, DT), repeats=12, rounds=5)
    assert (splatter.read()[..., :3].max(axis=2) > 60).mean() > 0.1
    return time, splatter.view


def ribbon_row(ctx, live):
    world = fireworks(ctx, live)
    sparks = world.systems[-1]
    sparks.appearance.streak, sparks.appearance.trail = 0, TRAIL
    world.advance(TRAIL)
    time, _ = timed(world)
    return row(f"Step and 1080p picture, {short(sparks.count)} such sparks, with trails of {TRAIL} s", time)


def frame_row(ctx, live, within=None):
    world = fireworks(ctx, live)
    sparks = world.systems[-1]
    time, view = timed(world)
    lengths, inside = streak_lengths(sparks, view)
    assert sparks.count >= live and not sparks.dropped and inside > 0.95
    work = f"Step and 1080p picture, {short(sparks.count)} sparks born from events"
    return row(f"{work}, as streaks of {lengths.mean():.0f} pixels on average", time, within=within)


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    yield frame_row(ctx, 200_000)
    if on_gpu:
        yield frame_row(ctx, 20_000_000, within=16.7)
    yield ribbon_row(ctx, 1_000_000 if on_gpu else 20_000)
