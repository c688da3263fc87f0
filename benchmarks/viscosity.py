"""A liquid's viscosity and surface tension against exact solutions, and the speed of the scene `honey`.

    python benchmarks/viscosity.py

prints the errors. Each is a share of the exact value.
"""

import math
import time

import numpy as np
from timing import row, short

import clarion
from clarion import geometry, particles
from clarion.scene import Player, Scene

GRAVITY, DENSITY, TENSION = 9.81, 1000, 0.072


def lattice(counts, spacing):
    """Particles at rest density, centred on the origin."""
    axes = ((np.arange(count) + 0.5 - count / 2) * spacing for count in counts)
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 3)


def channel_error(ctx, viscosity, cells=8, walls="tank", offset=0.0, tilt=0):
    """A slab falls between two plates H apart, at a peak speed of g H^2 / (8 nu).

    The plates are the tank's sides, or "planes" or "sheets" that lie `offset` cells off the grid and lean by `tilt`.
    """
    width, nu = 0.08, viscosity / DENSITY
    cell, peak, seconds = width / cells, GRAVITY * width**2 / (8 * nu), max(0.6 * width**2 / nu, 0.1)
    sine, cosine = math.sin(math.radians(tilt)), math.cos(math.radians(tilt))
    across, up = np.array([cosine, 0, -sine]), np.array([sine, 0, cosine])
    middle, reach = offset * cell * across, cell * math.ceil((3 * width + peak * seconds) / cell)
    places = [
        {"position": tuple(middle - way * width / 2 * across), "rotation": (0, tilt + way * 90, 0)} for way in (-1, 1)
    ]
    plates = [particles.PlaneCollider(**place) for place in places if walls == "planes"]
    plates += [
        particles.MeshCollider(geometry.Mesh.primitive("quad"), scale=2, **place)
        for place in places
        if walls == "sheets"
    ]
    side = cell * math.ceil((width + sine * reach) / cell) if plates else width / 2
    bounds = (-side, -6 * cell, -reach), (side, 6 * cell, reach)
    points = middle + lattice((2 * cells, 12, 8 * cells), cell / 2) @ [across, [0, 1, 0], up]
    model = particles.Liquid(spacing=cell / 2, bounds=bounds, viscosity=viscosity)
    gravity = particles.Gravity(acceleration=tuple(-GRAVITY * up))
    system = particles.System(ctx, len(points), model=model, forces=[gravity], colliders=plates)
    system.add(position=points)
    system.advance(seconds)
    state = system.read()
    aside, heights = (state.position - middle) @ across, state.position @ up
    core = (abs(aside) < cell / 2) & (abs(heights - np.median(heights)) < width / 2)
    return float(np.mean(-state.velocity[core] @ up / (1 - (2 * aside[core] / width) ** 2))) / peak - 1


def column_error(ctx, viscosity=2000, cells=4):
    """A column of height H stands on a slippery floor. By Trouton's law its top sinks at g H^2 / (6 nu)."""
    cell, height = 0.04 / cells, 0.16
    points = lattice((2 * cells, 2 * cells, 8 * cells), cell / 2) + np.array([0, 0, height / 2])
    model = particles.Liquid(
        spacing=cell / 2, bounds=((-0.06, -0.06, 0), (0.06, 0.06, 0.2)), viscosity=viscosity, stickiness=0
    )
    system = particles.System(ctx, len(points), model=model, forces=[particles.Gravity()])
    system.add(position=points)
    system.advance(1 / 15)
    state = system.read()
    top = state.position[:, 2] > state.position[:, 2].max() - cell
    return (
        float(-state.velocity[top, 2].mean())
        / (GRAVITY * (2 * state.position[:, 2].mean()) ** 2 * DENSITY / (6 * viscosity))
        - 1
    )


def puddle_error(ctx, seconds=2):
    """A puddle of volume V spreads to a radius of 0.894 (g V^3 t / 3 nu)^(1/8) (Huppert 1982). It ends 3 cells deep."""
    spacing, viscosity = 0.0025, 10
    points = lattice((28, 28, 16), spacing) + np.array([0, 0, 8 * spacing])
    points = points[np.hypot(*points[:, :2].T) < 14 * spacing]
    bounds = (-0.1, -0.1, 0), (0.1, 0.1, 0.06)
    model = particles.Liquid(spacing=spacing, bounds=bounds, viscosity=viscosity, surface_tension=0)
    system = particles.System(ctx, len(points), model=model, forces=[particles.Gravity()])
    system.add(position=points)
    system.advance(seconds)
    radius = math.sqrt(7 / 3 * (system.read().position[:, :2] ** 2).sum(axis=1).mean())  # for his profile
    return (
        radius / (0.894 * (GRAVITY * (len(points) * spacing**3) ** 3 * seconds * DENSITY / (3 * viscosity)) ** 0.125)
        - 1
    )


def vortex_viscosity(ctx, viscosity, cells=16, speed=0.2):
    """The viscosity that a Taylor-Green vortex shows by its decay, exp(-2 nu k^2 t), in a slippery tank."""
    side, cell = 0.16, 0.16 / cells
    k, points = math.pi / side, lattice((2 * cells, 2 * cells, 4), cell / 2) + np.array([side / 2, side / 2, cell])
    seconds = min(DENSITY / (4 * viscosity * k**2), 1)

    def flow(at):
        x, y = k * at[:, 0], k * at[:, 1]
        return np.column_stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * x])

    bounds = (0, 0, 0), (side, side, 2 * cell)
    model = particles.Liquid(spacing=cell / 2, bounds=bounds, viscosity=viscosity, surface_tension=0, stickiness=0)
    system = particles.System(ctx, len(points), model=model, forces=[particles.Gravity(acceleration=(0, 0, 0))])
    system.add(position=points, velocity=speed * flow(points))
    strengths = []
    for span in 1 / 30, seconds:
        system.advance(span)
        state = system.read()
        strengths.append((state.velocity * flow(state.position)).sum())
    return DENSITY * math.log(strengths[0] / strengths[1]) / (2 * k**2 * seconds)


def drop_errors(ctx, cells):
    """A weightless drop of water, `cells` in radius, wobbles. The errors of its pressure, 2 sigma / R, and period."""
    spacing = 0.0015
    points = lattice([4 * cells] * 3, spacing)
    points = points[np.linalg.norm(points, axis=1) < 2 * cells * spacing]
    radius, side = (0.75 * len(points) / math.pi) ** (1 / 3) * spacing, 2 * spacing * (cells + 5)
    frequency = math.sqrt(8 * TENSION / (DENSITY * radius**3))  # Rayleigh (1879)
    model = particles.Liquid(spacing=spacing, bounds=((-side,) * 3, (side,) * 3))
    system = particles.System(ctx, len(points), model=model, forces=[particles.Gravity(acceleration=(0, 0, 0))])
    system.add(position=points + np.array([0.3, 0.1, 0.7]) * spacing, velocity=points * (-0.05, -0.05, 0.1) * frequency)
    stretches, pressures = [], []
    for _ in range(20):
        system.advance(2 * math.pi / frequency / 16)
        state = system.read()
        offsets = state.position - state.position.mean(axis=0)
        stretches.append((offsets**2 @ (-1, -1, 2)).mean())
        pressures.append(state.attributes["pressure"][np.linalg.norm(offsets, axis=1) < radius / 2].mean())
    period = np.interp(0, stretches[13:], np.arange(14, 21)) / 16
    return float(np.mean(pressures)) * radius / (2 * TENSION) - 1, float(period) - 1


def measure(ctx):
    assert abs(channel_error(ctx, 1000)) < 0.05
    count = 100_000 if ctx.device.kind == "gpu" else None
    player = Player(ctx, Scene("honey"), size=(1920, 1080), fps=60, particles=count)
    system = player.systems[0]
    system.advance(3)
    next(player.frames(1))
    start = time.perf_counter()
    for _ in player.frames(30):
        pass
    frame = (time.perf_counter() - start) / 30 * 1e3
    solve = system._run.solver.material.budget.latest
    assert solve.residual < 0.1
    yield row(
        f"`honey`, 1/60 s and its 1080p picture, {short(system.count)} particles, {solve.iterations} iterations", frame
    )


if __name__ == "__main__":
    with clarion.Context() as context:
        for viscosity in 20, 1000, 100_000:
            print(f"between plates 8 cells apart, {viscosity} Pa s: {channel_error(context, viscosity):+.1%}")
        for walls in "planes", "sheets":
            errors = (
                channel_error(context, 100, 8, walls, *place) for place in ((0, 0), (0.3, 0), (0.5, 0), (0.3, 25))
            )
            print(f"between {walls}, on the grid, off it and tilted:", *(f"{each:+.1%}" for each in errors))
        print(f"a spreading puddle: {puddle_error(context):+.1%}")
        print(f"a sinking column: {column_error(context):+.1%}")
        for viscosity in 0.001, 0.03, 0.1, 1, 10:
            print(f"a vortex at {viscosity} Pa s shows {vortex_viscosity(context, viscosity):.3g}")
        for cells in 4, 8:
            print(
                f"a drop of {cells} cells' radius: pressure {{:+.1%}}, period {{:+.1%}}".format(
                    *drop_errors(context, cells)
                )
            )
