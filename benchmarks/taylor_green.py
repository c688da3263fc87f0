"""A gas's numerical viscosity, from a planar Taylor-Green vortex, whose velocity decays as exp(-2 nu k² t)."""

import numpy as np
from timing import row

from clarion import particles

SECONDS, WAVENUMBER, VISCOSITY = 2, 2 * np.pi, 1e-3


def share_left(ctx, cells, viscosity):
    """The vortices are 1 m/s fast, and repeat every metre. Steps are the default 1/60 s."""
    bounds = (0, 0, 0), (1, 1, 4 / cells)
    model = particles.Gas(spacing=1 / cells, bounds=bounds, closed="all", viscosity=viscosity, vorticity=0)
    system = particles.System(ctx, 0, model=model)
    x, y, _ = np.moveaxis(WAVENUMBER * system.volume().centres, -1, 0)
    vortex = np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * x], axis=-1)
    system.write_volume(velocity=vortex)
    system.advance(SECONDS)
    velocity = system.volume().velocity
    left = (velocity * vortex).sum() / (vortex**2).sum()
    assert abs(velocity - left * vortex).max() < 0.05
    return left


def measure(ctx):
    def viscosity_of(cells, given):
        return -np.log(share_left(ctx, cells, given)) / (2 * WAVENUMBER**2 * SECONDS)

    error = abs(viscosity_of(64, VISCOSITY) / VISCOSITY - 1)
    yield row(
        "Taylor-Green vortex at 0.001 m²/s, 64 cells a metre: error of its decay", 100 * error, unit="%", within=10
    )
    for cells in 32, 64, 128:
        yield row(f"A gas's numerical viscosity, {cells} cells a metre", 1e6 * viscosity_of(cells, 0), unit="mm²/s")
