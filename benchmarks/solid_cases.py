"""Sand and jelly against an experiment and a formula, with the default settings. The tests run them coarser."""

import numpy as np
from timing import row, short

from clarion import particles

RADIUS = 0.1


def lube_radius(aspect):
    """Lube, Huppert, Sparks and Hallworth (2004), Axisymmetric collapses of granular columns."""
    return RADIUS * (1 + (1.24 * aspect if aspect < 1.7 else 1.6 * aspect**0.5))


def volume_of_pile(positions, spacing):
    """Returns it over the volume at rest. A ring's height is twice the mean of its particles'."""
    edges = np.arange(0, np.hypot(*positions[:, :2].T).max() + 2 * spacing, 2 * spacing)
    counts, _ = np.histogram(np.hypot(*positions[:, :2].T), edges)
    return 2 * positions[:, 2].sum() / (counts**2 * spacing**3 / (np.pi * np.diff(edges**2))).sum()


def collapsed_column(ctx, aspect, across):
    """Returns a system whose column, with so many particles to its radius, has come to rest on the rough floor."""
    spacing, side = RADIUS / across, 1.4 * lube_radius(aspect)
    sites = np.indices((2 * across, 2 * across, round(aspect * across))).reshape(3, -1).T + 0.5 - (across, across, 0)
    sites = sites[np.hypot(*sites[:, :2].T) < across]
    model = particles.Sand(spacing=spacing, bounds=((-side, -side, 0), (side, side, 3.2 * RADIUS)))
    system = particles.System(ctx, len(sites), model=model, forces=[particles.Gravity()])
    system.add((sites + np.random.default_rng(0).uniform(-0.3, 0.3, sites.shape)) * spacing)
    system.advance(0.8)
    return system


def column_errors(system, aspect):
    """The pile's edge is the circle that holds all but a thousandth of it, as an experiment leaves out stray grains."""
    positions = system.read().position
    radius = np.percentile(np.hypot(*positions[:, :2].T), 99.9)
    return radius / lube_radius(aspect) - 1, volume_of_pile(positions, system.model.spacing) - 1


def bar_error(ctx, along):
    """A free bar, eight times as long as it is thick, rings lengthwise at sqrt(E / density) / (2 length)."""
    length, stiffness, spacing = 0.8, 5e4, 0.8 / along
    model = particles.Jelly(spacing=spacing, bounds=((-0.5, -0.15, -0.15), (0.5, 0.15, 0.15)), stiffness=stiffness)
    sites = (np.indices((along, along // 8, along // 8)).reshape(3, -1).T + 0.5) * spacing - (0.4, 0.05, 0.05)
    shape = np.sin(np.pi * sites[:, 0] / length)
    system = particles.System(ctx, len(sites), model=model)
    system.add(sites, np.outer(shape, (0.05, 0, 0)))
    frequency, speeds = (stiffness / model.density) ** 0.5 / (2 * length), []
    for _ in range(60):
        system.advance(0.05 / frequency)
        speeds.append(system.read(order="slot").velocity[:, 0] @ shape)
    speeds = np.array(speeds)
    before = np.flatnonzero(speeds[:-1] * speeds[1:] < 0)
    crossings = before + speeds[before] / (speeds[before] - speeds[before + 1])
    assert len(crossings) == 6
    return 10 / np.diff(crossings).mean() - 1


def measure(ctx):
    across = 40 if ctx.device.kind == "gpu" else 24
    for aspect in 0.5, 1, 3:
        system = collapsed_column(ctx, aspect, across)
        radius, volume = column_errors(system, aspect)
        name = f"A sand column of aspect ratio {aspect}, {short(system.count)} particles"
        yield row(f"{name}: its radius against Lube's law ({radius:+.1%})", 100 * abs(radius), unit="%", within=15)
        yield row(f"The change of its volume ({volume:+.1%})", 100 * abs(volume), unit="%", within=5)
    yield row("A jelly bar's lowest lengthwise frequency: error", 100 * abs(bar_error(ctx, 96)), unit="%", within=5)
