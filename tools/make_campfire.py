"""Builds the logs and the stones of the built-in `campfire` scene."""

from pathlib import Path

import meshio
import numpy as np
from make_umbrella import sheet

FOLDER = Path(__file__).parents[1] / "src/clarion/scene/builtin/campfire"
RANDOM = np.random.default_rng(7)


def waves(points, wavelength, count=12):
    """Smooth noise of about unit size: a sum of plane waves. `wavelength` may differ along each axis."""
    vectors = RANDOM.normal(size=(3, count)) * (2 * np.pi / np.sqrt(3) / np.reshape(wavelength, (-1, 1)))
    return np.sin(points @ vectors + RANDOM.uniform(0, 2 * np.pi, count)).sum(axis=-1) * np.sqrt(2 / count)


def log(start, end, radius):
    """A crooked trunk with furrowed bark and sawn ends."""
    length = np.linalg.norm(along := np.subtract(end, start))
    angle = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    height = np.r_[0, np.linspace(0, length, 20), length][:, None] + 0 * angle
    points = np.stack([radius * np.cos(angle) + 0 * height, radius * np.sin(angle) + 0 * height, height], axis=-1)
    bark = 0.07 * waves(points, (0.1, 0.1, 0.4)) - 0.09 * abs(waves(points, (0.03, 0.03, 0.22)))
    points[..., :2] *= (1.1 - 0.2 * height / length + bark)[..., None]
    points[[0, -1], :, :2] = 0
    points[..., 0] += 0.008 * np.sin(9 * height + RANDOM.uniform(0, 6))
    side = np.cross(along, (0, 0, 1))
    axes = np.array([side, np.cross(along, side), along])
    vertices, triangles = sheet(points @ (axes / np.linalg.norm(axes, axis=1, keepdims=True)) + start)
    return vertices, triangles[:, ::-1]


def stone(angle, distance, size, rings=12):
    """A lump that some random planes have worn down, half sunk in the ground."""
    polar, around = np.linspace(0, np.pi, rings + 1)[:, None], np.arange(3 * rings // 2) * (4 * np.pi / 3 / rings)
    ball = np.stack([np.sin(polar) * np.cos(around), np.sin(polar) * np.sin(around), np.cos(polar) + 0 * around], -1)
    planes = RANDOM.normal(size=(3, 18))
    planes *= RANDOM.uniform(1, 1.5, 18) / np.linalg.norm(planes, axis=0)
    radii = (1 + (np.maximum(ball @ planes, 0) ** 24).sum(axis=-1)) ** (-1 / 24) + 0.025 * waves(ball, 0.8)
    x, y, z = np.moveaxis(ball * radii[..., None] * size * (0.9, 1.2, RANDOM.uniform(0.6, 0.9)), -1, 0)
    place = ((x + 1j * y) * np.exp(1j * RANDOM.normal(0, 0.3)) + distance) * np.exp(1j * angle)
    return sheet(np.stack([place.real, place.imag, z + 0.2 * size], axis=-1))


def at(degrees, distance, height):
    return distance * np.cos(np.radians(degrees)), distance * np.sin(np.radians(degrees)), height


def save(name, parts):
    """Joins the vertices that coincide, so that each part is closed."""
    corners = np.concatenate([vertices[triangles] for vertices, triangles in parts]).round(5) + 0.0
    vertices, triangles = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    triangles = triangles.reshape(-1, 3).astype("i4")
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    meshio.ply.write(FOLDER / name, meshio.Mesh(vertices.astype("f4"), [("triangle", triangles)]))


if __name__ == "__main__":
    lying = [log(at(20, 0.3, 0.035), at(170, 0.27, 0.04), 0.045), log(at(-25, 0.29, 0.035), at(215, 0.26, 0.04), 0.04)]
    leaning = (-62, 0.3, 0.044), (8, 0.27, 0.036), (75, 0.33, 0.04), (140, 0.26, 0.042), (228, 0.24, 0.038)
    save("logs.ply", lying + [log(at(a, 0.35, 0.03), at(a + 75, 0.055, top), radius) for a, top, radius in leaning])
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False) + RANDOM.normal(0, 0.03, 16)
    ring = [stone(angle, RANDOM.normal(0.48, 0.012), RANDOM.uniform(0.075, 0.105)) for angle in angles]
    sizes = 0.008 + 0.035 * RANDOM.random(110) ** 4
    strays = [
        stone(2.4 * k, 0.6 + 1.7 * RANDOM.random() ** 1.5, size, 6 if size > 0.02 else 4)
        for k, size in enumerate(sizes)
    ]
    save("stones.ply", ring + strays)
