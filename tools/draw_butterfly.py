"""Paints the butterfly of the built-in `morph` scene."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

WIDTH, HEIGHT, OVERSAMPLING = 512, 384, 3
TARGET = Path(__file__).parents[1] / "src/clarion/scene/builtin/butterfly.png"
# Each wing's reach from the thorax, at angles in degrees from straight out to the side; its veins; and its colours.
HINDWING = (-84, -76, -66, -52, -36, -20, -6, 6), (0.1, 0.5, 0.68, 0.75, 0.74, 0.68, 0.56, 0.1), 7
FOREWING = (-8, -3, 5, 15, 26, 35, 42, 50, 62), (0.1, 0.66, 0.76, 0.85, 1.05, 1.14, 1.0, 0.6, 0.1), 8
HINDWING_COLORS = "#401880", "#b020a0", "#ff4060", "#ffa020", "#ffe070"
FOREWING_COLORS = "#301890", "#2040ff", "#1090ff", "#20e0f0", "#b0ffe0"


def wing(picture, place, angles, reaches, veins, colors):
    fine = np.linspace(angles[0], angles[-1], 200)
    bell = np.hanning(21) / np.hanning(21).sum()
    reach = np.convolve(np.pad(np.interp(fine, angles, reaches), 10, "edge"), bell, "valid")
    angle = np.degrees(np.angle(place))
    cell = (angle - angles[0]) / (angles[-1] - angles[0]) * veins
    across = abs(cell % 1 - 0.5) * 2  # 0 in the middle of a cell, and 1 on a vein
    along = abs(place) / np.interp(angle, fine, reach, left=1e-6, right=1e-6) / (1 - 0.025 * across**2)
    stops = np.array([(*ImageColor.getrgb(color), 255) for color in colors])
    paint = np.stack([np.interp(along, np.linspace(0, 0.8, len(stops)), channel) for channel in stops.T], axis=-1)
    paint[..., :3] *= (1 - 0.35 * across**2)[..., None]
    paint[(across**4 + (along / 0.8) ** 12 > 0.72) & (along < 0.97)] = 0  # veins and a dark border
    paint[along >= 0.97] = stops[1]
    paint[np.hypot((along - 0.875) / 0.04, across / 0.42) < 1] = 255, 244, 220, 255
    picture[along < 1] = paint[along < 1]


def paint():
    x, y = np.meshgrid(np.linspace(-1, 1, WIDTH * OVERSAMPLING), np.linspace(0.78, -0.72, HEIGHT * OVERSAMPLING))
    x = abs(x)
    picture = np.zeros((*x.shape, 4))
    wing(picture, x + 1j * y, *HINDWING, HINDWING_COLORS)
    wing(picture, x + 1j * y, *FOREWING, FOREWING_COLORS)
    antenna = (abs(x - 0.015 - 1.2 * (y - 0.15) ** 2) < 0.004) & (y > 0.15) & (y < 0.52)
    ovals = (0, 0.15, 0.032, 0.032), (0, 0.02, 0.04, 0.11), (0, -0.2, 0.028, 0.19), (0.18, 0.52, 0.013, 0.013)
    body = np.any([np.hypot((x - cx) / rx, (y - cy) / ry) < 1 for cx, cy, rx, ry in ovals], axis=0)
    picture[antenna | body] = 255, 200, 120, 255
    return Image.fromarray(picture.astype("u1")).reduce(OVERSAMPLING)


if __name__ == "__main__":
    paint().save(TARGET, optimize=True)
