"""Builds the umbrella of the built-in `rain` scene."""

from pathlib import Path

import meshio
import numpy as np

TARGET = Path(__file__).parents[1] / "src/clarion/scene/builtin/rain/umbrella.ply"
PANELS, STEPS, RINGS = 8, 6, 10  # steps are across a panel
RADIUS, OPENING = 0.62, 1.12  # of the sphere on which the ribs lie, and their angle from its pole


def sheet(points):
    """The vertices and triangles of rows of points, each of which is a closed loop."""
    grid = np.arange(points[..., 0].size).reshape(points.shape[:2])
    beside = np.roll(grid, -1, axis=1)
    corners = grid[:-1], grid[1:], beside[1:], grid[:-1], beside[1:], beside[:-1]
    return points.reshape(-1, 3), np.stack(corners, axis=-1).reshape(-1, 3)


def canopy():
    """Cloth that is stretched between ribs. It sags a little between them, and its hem is scalloped."""
    rib, step = np.divmod(np.arange(PANELS * STEPS), STEPS)
    share = step / STEPS
    slack = 4 * share * (1 - share)
    polar = np.linspace(0.02, OPENING, RINGS)[:, None] * (1 - 0.1 * slack)
    chord = (1 - share + share * np.exp(2j * np.pi / PANELS)) * np.exp(2j * np.pi * rib / PANELS)
    across = RADIUS * np.sin(polar) * chord * (1 - 0.015 * slack)
    return sheet(np.stack([across.real, across.imag, RADIUS * (np.cos(polar) - 1)], axis=-1))


def shaft():
    """A tube from the tip to the end of the crook. Its path is in the XZ plane, as complex numbers."""
    crook = -0.055 - 0.84j + 0.055 * np.exp(-1j * np.linspace(0, 3.5, 9))
    path = np.r_[0.09j, 0.085j, 0, -0.72j, -0.725j, crook, crook[-1] + 0.004j]
    radii = np.r_[0.001, 0.005, 0.013, 0.007, np.full(10, 0.014), 0.001]
    sideways = 1j * np.gradient(path) / abs(np.gradient(path))
    angle = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    ring = path[:, None] + np.outer(radii * sideways, np.cos(angle))
    return sheet(np.stack([ring.real, np.outer(radii, np.sin(angle)), ring.imag], axis=-1))


if __name__ == "__main__":
    (cloth, cloth_triangles), (tube, tube_triangles) = canopy(), shaft()
    triangles = np.vstack([cloth_triangles, tube_triangles + len(cloth)]).astype("i4")
    meshio.ply.write(TARGET, meshio.Mesh(np.vstack([cloth, tube]).astype("f4"), [("triangle", triangles)]))
