"""Builds the rubber duck of the built-in `ducks` scene: one closed surface, with a colour at each vertex."""

from pathlib import Path

import meshio
import numpy as np

from clarion.geometry import Mesh

TARGET = Path(__file__).parents[1] / "src/clarion/scene/builtin/ducks/duck.ply"
YELLOW, ORANGE, BLACK = (255, 208, 24), (255, 104, 16), (16, 14, 18)
STEP = 0.03  # of the grid on which the surface is found; the duck is about 1 long, and faces +X


def ellipsoid(points, centre, radii, pitch=0.0):
    """Roughly the distance to it. `pitch` raises its rear."""
    cosine, sine = np.cos(pitch), np.sin(pitch)
    own = (points - centre) @ np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]]) / radii
    size = np.linalg.norm(own, axis=-1)
    return size * (size - 1) / np.linalg.norm(own / radii, axis=-1).clip(1e-9)


def blend(a, b, width):
    return np.minimum(a, b) - np.maximum(width - np.abs(a - b), 0) ** 2 / (4 * width)


def parts(points):
    """The distances to the yellow parts, to the beak and to the eyes."""
    points = np.stack([points[..., 0], np.abs(points[..., 1]), points[..., 2]], axis=-1)
    body = ellipsoid(points, (0, 0, 0), (0.44, 0.37, 0.23))
    body = blend(body, ellipsoid(points, (-0.38, 0, 0.13), (0.17, 0.12, 0.055), 0.8), 0.13)  # the tail
    body = blend(body, ellipsoid(points, (-0.05, 0.31, 0.06), (0.24, 0.08, 0.11), 0.25), 0.025)  # the wings
    body = blend(body, ellipsoid(points, (0.18, 0, 0.34), (0.19, 0.18, 0.18)), 0.06)  # the head
    beak = ellipsoid(points, (0.38, 0, 0.305), (0.125, 0.1, 0.042), -0.1)
    return body, beak, ellipsoid(points, (0.295, 0.11, 0.4), (0.036, 0.036, 0.04))


def distance(points):
    body, beak, eyes = parts(points)
    return blend(blend(body, beak, 0.02), eyes, 0.005)


def surface_nets():
    """A vertex in each cell that the surface crosses, and a quad across each edge that it cuts (Gibson 1998)."""
    low = np.array([-20.3, -16.5, -10.3]) * STEP
    inside = distance(low + np.moveaxis(np.indices((40, 34, 31)), 0, -1) * STEP) < 0
    quads = []
    for axis in range(3):
        first, second = np.roll(np.eye(3, dtype=int), -axis, axis=0)[1:]
        edges = np.argwhere(np.diff(inside, axis=axis))
        cells = edges[:, None] - np.array([first + second, second, 0 * first, first])
        quads.append(np.where(inside[tuple(edges.T)][:, None, None], cells, cells[:, ::-1]))
    cells, corners = np.unique(np.concatenate(quads).reshape(-1, 3), axis=0, return_inverse=True)
    return low + (cells + 0.5) * STEP, corners.reshape(-1, 4)


def settled(vertices, quads):
    """Spreads the vertices evenly, and puts them on the surface."""
    for _ in range(4):
        sums = np.zeros_like(vertices)
        np.add.at(sums, quads, vertices[quads].mean(axis=1, keepdims=True))
        vertices = sums / np.bincount(quads.ravel())[:, None]
        for _ in range(4):
            slope = np.stack([distance(vertices + step) - distance(vertices - step) for step in np.eye(3) * 1e-4], 1)
            vertices -= slope / np.linalg.norm(slope, axis=1, keepdims=True) * distance(vertices)[:, None]
    return vertices


if __name__ == "__main__":
    vertices, quads = surface_nets()
    vertices, triangles = settled(vertices, quads), quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype("i4")
    assert Mesh(vertices, triangles).closed
    body, beak, eyes = parts(vertices)
    colors = np.array(YELLOW, float)
    for color, part in (ORANGE, beak), (BLACK, eyes):
        colors = colors + (color - colors) * (0.5 + (body - part) / 0.012).clip(0, 1)[:, None]
    channels = dict(zip(("red", "green", "blue"), colors.round().astype("u1").T, strict=True))
    meshio.ply.write(TARGET, meshio.Mesh(vertices.astype("f4"), [("triangle", triangles)], point_data=channels))
