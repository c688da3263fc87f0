"""A liquid among walls: how still water lies in a thin, tilted bowl, and the time that moving colliders take."""

import numpy as np
from timing import row, short

from clarion import particles
from clarion.geometry import Mesh

DT, RADIUS, LEVEL = 1 / 60, 0.4, -0.14
KERNELS = "measure_walls", "weigh_faces", "survey_cells"


def liquid(ctx, spacing, bounds, water, volume, colliders):
    model = particles.Liquid(spacing=spacing, bounds=bounds)
    capacity = round(1.1 * volume / spacing**3)
    return particles.System(
        ctx, capacity, model=model, emitters=[water], forces=[particles.Gravity()], colliders=colliders
    )


def rest_in_bowl(ctx, spacing, seconds=4):
    """Returns the particles' RMS speed, the RMS height of the surface above its mean, and how many have left."""
    bowl = particles.MeshCollider(Mesh.primitive("bowl", size=2 * RADIUS), rotation=(7, 11, 0))
    bowl.vertices = bowl.vertices - (0, 0, bowl.vertices[:, 2].max())
    below = particles.Region(shape="plane", position=(0, 0, LEVEL))
    water = particles.BallEmitter(radius=0.995 * RADIUS, fill=True, within=below)
    system = liquid(ctx, spacing, ((-0.5, -0.5, -0.5), (0.5, 0.5, 0.1)), water, 0.07, [bowl])
    system.advance(seconds)
    state = system.read()
    x, y, z = state.position.T
    columns = (np.floor(x / 0.06) * 100 + np.floor(y / 0.06))[inner := np.maximum(abs(x), abs(y)) < 0.24]
    tops = [z[inner][columns == each].max() for each in np.unique(columns)]
    lost = (np.linalg.norm(state.position, axis=1) > RADIUS).sum()
    return np.sqrt((state.velocity**2).sum(axis=1).mean()), np.std(tops), lost, system.count


def update_time(ctx, spacing, colliders, frames=10):
    """The device's milliseconds for the walls in a step of Kleefsman's tank, while the colliders turn."""
    water = particles.BoxEmitter(position=(1.61, 0, 0.105), size=(3.22, 1, 0.21), fill=True)
    system = liquid(ctx, spacing, ((0, -0.5, 0), (3.22, 0.5, 1)), water, 0.68, colliders)

    def turn():
        for collider in colliders:
            collider.rotation = 20, 0, 30 * (system.time + DT)
        system.advance(DT)

    turn()
    turn()
    with ctx.profile() as profile:
        for _ in range(frames):
            turn()
    return 1e3 * sum(profile[name].total for name in KERNELS) / profile[KERNELS[0]].calls, system.count


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    speed, unevenness, lost, count = rest_in_bowl(ctx, 0.005 if on_gpu else 0.0125)
    columns = {"Notes": f"level within {1e3 * unevenness:.1f} mm RMS; {lost} lost"}
    yield row(
        f"Water at rest in a thin bowl, {short(count)}: RMS speed",
        1e3 * speed,
        unit="mm/s",
        columns=columns,
        charted=False,
    )
    knot = Mesh.primitive("knot", 32, size=0.7)
    sets = {
        f"a turning mesh of {len(knot.triangles):,} triangles": [particles.MeshCollider(knot, position=(1.6, 0, 0.3))],
        "a turning box": [particles.BoxCollider(size=(0.2, 0.9, 0.6), position=(1.6, 0, 0.3))],
    }
    for name, colliders in sets.items():
        time, count = update_time(ctx, 0.0055 if on_gpu else 0.02, colliders)
        yield row(f"A liquid's walls, {short(count)}: {name}", time, charted=False)
