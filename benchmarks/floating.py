"""Rigid bodies in a liquid: the heave of a floating sphere, and the time that a dozen meshes take.

A half-submerged sphere 0.3 m across heaves with a period of 0.756 s (Hulme 1982, J. Fluid Mech. 121, 443-463).
Buoyancy alone, with no added mass, would give 0.634 s. The tank is wide enough that no wave comes back in time.
"""

import numpy as np
from timing import milliseconds, row, short

from clarion import particles
from clarion.geometry import Mesh
from clarion.scene import builtin_scenes

DT, SECONDS, PERIOD = 1 / 60, 1.7, 0.756
WIDTH, DEPTH, RADIUS, LIFT = 1.8, 0.6, 0.15, 0.03


def pool(ctx, spacing, size, colliders):
    """A tank that is filled to this size, with room above."""
    low, high = (-size[0] / 2, -size[1] / 2, 0), (size[0] / 2, size[1] / 2, size[2] + 0.4)
    water = particles.BoxEmitter(position=(0, 0, size[2] / 2), size=size, fill=True)
    capacity = int(np.prod(np.divide(size, spacing) + 0.25))
    model = particles.Liquid(spacing=spacing, bounds=(low, high))
    return particles.System(
        ctx, capacity, model=model, emitters=[water], forces=[particles.Gravity()], colliders=colliders
    )


def heave(ctx, spacing):
    """The sphere's height above the still surface in each frame, and the system."""
    ball = particles.SphereCollider(radius=RADIUS, position=(0, 0, DEPTH + LIFT), density=500)
    system, heights = pool(ctx, spacing, (WIDTH, WIDTH, DEPTH), [ball]), []
    for _ in range(round(SECONDS / DT)):
        system.advance(DT)
        heights.append(system.pose(ball)[2, 3] - DEPTH)
    return np.array(heights), system


def fit(heights):
    """The period, the rate of decay and the resting height of the damped sine that fits best."""
    times, fits = np.arange(1, len(heights) + 1) * DT, []
    for period in np.arange(0.5, 1, 0.002):
        for decay in np.arange(0, 3, 0.05):
            wave = np.exp((2j * np.pi / period - decay) * times)
            terms = np.column_stack([wave.real, wave.imag, np.ones(len(times))])
            weights, error, *_ = np.linalg.lstsq(terms, heights, rcond=None)
            fits.append((error[0], period, decay, weights[2]))
    return min(fits)[1:]


def raft(ctx, spacing, density):
    """A dozen ducks that are dropped into a small pool, where they jostle."""
    duck = Mesh.load(builtin_scenes()["ducks"].with_name("duck.ply"))
    places = [(0.3 * x - 0.45, 0.25 * y - 0.25, 0.38) for x, y in np.ndindex(4, 3)]
    ducks = [particles.MeshCollider(duck, scale=0.26, position=place, density=density) for place in places]
    for number, each in enumerate(ducks):
        each.rotation = (0, 0, 3 * number)
        each.velocity = (-each.position[0], -each.position[1], 0) if density else (0, 0, 0)
    return pool(ctx, spacing, (1.4, 1, 0.3), ducks)


def measure(ctx):
    is_gpu = ctx.device.kind == "gpu"
    heights, system = heave(ctx, 0.01 if is_gpu else 0.025)
    period = fit(heights)[0]
    assert abs(period / PERIOD - 1) < 0.05, period
    work = f"A floating sphere's period of heave, {short(system.count)} particles; theory gives {PERIOD} s"
    yield row(work, period, unit="s", charted=False)
    system = raft(ctx, 0.0075 if is_gpu else 0.025, 350)
    frame = milliseconds(ctx, lambda: system.advance(DT), repeats=10)
    heights = [system.pose(each)[2, 3] for each in system.colliders]
    assert 0.25 < min(heights) < max(heights) < 0.45, heights
    triangles = len(system.colliders[0].mesh.triangles)
    yield row(f"12 floating meshes of {triangles:,} triangles, 1/60 s, {short(system.count)} particles", frame)
