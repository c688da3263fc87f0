"""Grows the sea shell of the built-in `morph` scene."""

from pathlib import Path

import meshio
import numpy as np
from PIL import ImageColor

TARGET = Path(__file__).parents[1] / "src/clarion/scene/builtin/shell.ply"
TURNS, RIBS, SIDES = 3, 24, 12  # ribs in a turn, and sides round the tube
GROWTH = 2.5  # in a turn
COLORS = "#ffe080", "#ff9830", "#ff4050", "#d030b0", "#6040ff", "#20b0ff", "#40ffd0"  # from the tip to the mouth


def shell():
    """A ribbed tube along a logarithmic spiral in the XY plane, after Raup (1966)."""
    steps = np.arange(TURNS * RIBS * 3)[:, None]  # three rings to a rib
    turn, is_rib = steps / (RIBS * 3), steps % 3 == 2
    around = np.linspace(0, 2 * np.pi, SIDES, endpoint=False)
    scale, girth = GROWTH ** (turn - TURNS), 0.425 + 0.012 * is_rib
    swept = 2 * np.pi * turn + 0.12 * np.sin(2 * np.cos(around))  # The ribs curve.
    across = scale * (1 + girth * np.cos(around)) * np.exp(1j * swept)
    vertices = np.dstack([across.real, across.imag, 0.8 * scale * girth * np.sin(around)]).reshape(-1, 3)

    stops = np.array([ImageColor.getrgb(color) for color in COLORS])
    share = np.broadcast_to((turn / TURNS) ** 2, across.shape)
    paint = np.dstack([np.interp(share, np.linspace(0, 1, len(stops)), channel) for channel in stops.T])
    colors = (paint * np.where(is_rib, 1, 0.3)[..., None]).reshape(-1, 3).astype("u1")

    grid = np.arange(len(vertices), dtype="i4").reshape(-1, SIDES)
    beside = np.roll(grid, -1, axis=1)
    triangles = np.dstack([grid[:-1], grid[1:], beside[1:], grid[:-1], beside[1:], beside[:-1]]).reshape(-1, 3)
    channels = dict(zip(("red", "green", "blue"), colors.T, strict=True))
    return meshio.Mesh(vertices.astype("f4"), [("triangle", triangles)], channels)


if __name__ == "__main__":
    meshio.ply.write(TARGET, shell())
