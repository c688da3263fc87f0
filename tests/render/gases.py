"""Made-up gases, and what the tests of their pictures share."""

import numpy as np

from clarion import particles, render
from clarion.particles.volumes.grid import gas_grid_of

SIZE = 96, 64
CUBE = (-0.5, -0.5, -0.5), (0.5, 0.5, 0.5)
DARK = {"sun": 0, "sky": (0, 0, 0), "horizon": (0, 0, 0)}


def gas(
    ctx, smoke=1.0, kelvins=293.0, *, bounds=CUBE, cells=24, color=(1, 1, 1), colliders=(), velocity=None, closed="all"
):
    """`smoke` is a number, or a function of points."""
    model = particles.Gas(spacing=(bounds[1][0] - bounds[0][0]) / cells, bounds=bounds, closed=closed, color=color)
    system = particles.System(ctx, 0, model=model, colliders=list(colliders))
    density = smoke(centres(system)) if callable(smoke) else smoke
    system.write_volume(smoke=density, temperature=kelvins, velocity=velocity)
    return system


def centres(system):
    volume = system.volume()
    return np.add(volume.origin, (np.moveaxis(np.indices(volume.smoke.shape), 0, -1) + 0.5) * volume.voxel_size)


def blob(centre=(0, 0, 0), width=0.15):
    return lambda points: np.exp(-0.5 * np.square((points - centre) / width).sum(axis=-1))


def set_alight(system):
    """Turns its smoke into burning fuel."""
    fields = gas_grid_of(system).fields
    cells = fields.read()
    values = cells.view("f4").reshape(-1, 4)
    values[:, 3], values[:, 0] = np.sqrt(values[:, 0]), 0
    fields.write(cells)


def renderer(ctx, kind=render.Splatter, eye=(0, -3, 0), light=DARK, size=SIZE, camera=None, **look):
    """With a fixed exposure, no glow and a transparent background."""
    look = {"smoke_density": 1, "glow": 0, "auto_exposure": False, "background": (0, 0, 0, 0)} | look
    made = kind(ctx, size, render.Look(**look), render.Camera(position=eye, **{"target": (0, 0, 0)} | (camera or {})))
    made.light = render.Light(**light)
    return made


def color_of(drawer, systems):
    """The film's linear light, without the further kernels that layers need."""
    drawer.draw(systems)
    return drawer._film.color.read().astype("f8")


def rays(view):
    """A unit vector through each pixel."""
    rows, columns = np.indices(view.size[::-1]) + 0.5
    ways = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(view.matrix[:, :3]).T
    return ways / np.linalg.norm(ways, axis=-1, keepdims=True)


def chords(origins, ways, bounds=CUBE):
    """The length of each ray within a box."""
    with np.errstate(divide="ignore"):
        low, high = (np.subtract(corner, origins) / ways for corner in bounds)
    return np.maximum(np.maximum(low, high).min(axis=-1) - np.maximum(np.minimum(low, high).max(axis=-1), 0), 0)


def pixel_of(view, point):
    column, row, _ = view.project(point)
    return int(row), int(column)
