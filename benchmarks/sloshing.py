"""How well a liquid keeps its volume through a minute of violent sloshing."""

import numpy as np
from timing import row, short

from clarion import particles

SIZE, DEPTH = (0.9, 0.3, 0.9), 0.36


def volume_change(ctx, spacing):
    """The tank is shaken near its resonance. The volume is judged from the centre of mass, once the water is calm."""
    water = particles.BoxEmitter(position=(SIZE[0] / 2, SIZE[1] / 2, DEPTH / 2), size=(*SIZE[:2], DEPTH), fill=True)
    gravity, count = particles.Gravity(), round(SIZE[0] * SIZE[1] * DEPTH / spacing**3)
    model = particles.Liquid(spacing=spacing, bounds=((0, 0, 0), SIZE))
    system = particles.System(ctx, count, model=model, emitters=[water], forces=[gravity])
    for frame in range(3600):
        gravity.acceleration = 6 * np.sin(2 * np.pi * frame / 70), 0, -9.81
        system.advance(1 / 60)
    assert abs(system.read().velocity).max() > 2
    gravity.acceleration = 0, 0, -9.81
    system.forces.append(particles.Drag(3))
    system.advance(5)
    assert system.count == count
    return count, 2 * system.read().position[:, 2].mean(dtype="f8") / DEPTH - 1


def measure(ctx):
    count, change = volume_change(ctx, 0.01 if ctx.device.kind == "gpu" else 0.02)
    yield row(
        f"Change of volume in a minute of sloshing, {short(count)} particles", 100 * abs(change), unit="%", within=1
    )
