"""Turns the glass and the frame of the built-in `hourglass` scene, and the shape that its sand starts in."""

from pathlib import Path

import meshio
import numpy as np
from make_umbrella import sheet

FOLDER = Path(__file__).parents[1] / "src/clarion/scene/builtin/hourglass"
HALF, BULB, NECK = 0.5, 0.235, 0.035  # half the glass's height, and its largest and smallest radii
SAND_TOP, GAP = 0.32, 0.011  # above the neck; between the sand and the glass
PLATE, THICKNESS, POSTS = 0.345, 0.05, 0.295  # the radius of a plate, its thickness, and how far out the posts stand


def radius(height):
    """The glass at a height above or below its neck: a hyperboloid that swells into a bulb."""
    height = np.abs(height)
    funnel = np.hypot(NECK, 0.95 * height)
    bulb = BULB * (1 - 0.2 * (np.maximum(height - 0.3, 0) / (HALF - 0.3)) ** 2.5)
    return (funnel**-4 + (1.06 * bulb) ** -4) ** -0.25


def turned(radii, heights, segments, x=0.0, y=0.0):
    """A surface of revolution about an upright axis."""
    ring = np.outer(radii, np.exp(2j * np.pi * np.arange(segments) / segments)) + x + 1j * y
    return sheet(np.stack(np.broadcast_arrays(ring.real, ring.imag, np.asarray(heights)[:, None]), axis=-1))


def glass():
    """One sheet, open at both ends."""
    along = np.linspace(-1, 1, 45)
    heights = HALF * along * (0.4 + 0.6 * np.abs(along))
    return [turned(radius(heights), heights + HALF, 40)]


def sand():
    heights = np.linspace(0.01, SAND_TOP, 10)
    return [turned(np.r_[0, radius(heights) - GAP, 0], np.r_[heights[0], heights, SAND_TOP] + HALF, 32)]


def frame():
    """Two plates with rounded rims, and three beaded posts."""
    angles = np.linspace(-np.pi / 2, np.pi / 2, 7)
    rim = PLATE + THICKNESS / 2 * (np.cos(angles) - 1)
    radii, rise = np.r_[0, rim[0] - 0.01, rim, rim[0] - 0.01, 0], THICKNESS / 2 * np.r_[-1, -1, np.sin(angles), 1, 1]
    parts = [turned(radii, rise + middle, 48) for middle in (-THICKNESS / 2, 2 * HALF + THICKNESS / 2)]
    heights = np.linspace(-HALF, HALF, 81)
    beads = sum(0.011 * np.exp(-(((np.abs(heights) - at) / 0.02) ** 2)) for at in (0, 0.4, 0.5))
    girth = 0.011 + 0.006 * np.sin(np.pi * np.minimum(np.abs(heights) / 0.38, 1)) ** 2 + beads
    for place in POSTS * np.exp(1j * np.radians([-30, 90, 210])):
        parts.append(turned(girth, heights + HALF, 10, place.real, place.imag))
    return parts


if __name__ == "__main__":
    for shape in glass, sand, frame:
        vertices, triangles = zip(*shape(), strict=True)
        starts = np.cumsum([0, *map(len, vertices[:-1])])
        joined = np.vstack([each + start for each, start in zip(triangles, starts, strict=True)]).astype("i4")
        mesh = meshio.Mesh(np.vstack(vertices).astype("f4"), [("triangle", joined)])
        meshio.ply.write(FOLDER / f"{shape.__name__}.ply", mesh)
