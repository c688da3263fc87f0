"""Paints the sunset that the built-in `picture` scene emits."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

WIDTH, HEIGHT, OVERSAMPLING = 480, 270, 3
HORIZON = -0.12
TARGET = Path(__file__).parents[1] / "src/clarion/scene/builtin/sunset.png"


def gradient(share, *colors):
    stops = np.array([ImageColor.getrgb(color) for color in colors])
    return np.stack([np.interp(share, np.linspace(0, 1, len(stops)), channel) for channel in stops.T], axis=-1)


def ridge(x, rng, peak):
    waves = sum((1 - 2 * abs(np.sin(x * 2.4 * 2.1**k + rng.uniform(0, 6)))) / 2.2**k for k in range(6))
    return HORIZON + peak * (1.2 + 0.45 * waves) * np.clip(abs(x) * 1.7 - 0.12, 0, 1)


def paint():
    rng = np.random.default_rng(5)
    x, y = np.meshgrid(
        np.linspace(-0.5, 0.5, WIDTH * OVERSAMPLING) * WIDTH / HEIGHT, np.linspace(0.5, -0.5, HEIGHT * OVERSAMPLING)
    )
    depth = np.maximum(HORIZON - y, 0)
    # The lake mirrors the sky through ripples that widen towards the viewer.
    ripples = np.sin(26 / (depth + 0.22) + 1.5 * np.sin(9 * x)) + 0.6 * np.sin(61 / (depth + 0.22) + 14 * x)
    x, y = x + 0.11 * depth * ripples, HORIZON + abs(y - HORIZON)
    from_sun = np.hypot(x, y - 0.09)
    sky = (y - HORIZON) / 0.62 * 0.8 + 0.3 * abs(x)
    picture = gradient(sky, "#ff9a3c", "#f0486a", "#9c2a96", "#40228c", "#141a58")
    picture[from_sun < 0.17] = gradient((0.26 - y) / 0.34, "#fff7c8", "#ffe070", "#ffb040")[from_sun < 0.17]
    for peak, color in (0.24, "#4a2488"), (0.15, "#201c68"), (0.07, "#081028"):
        picture[y < ridge(x, rng, peak)] = ImageColor.getrgb(color)
    picture[depth > 0] = (picture * (0.85 - depth[..., None] * (0.5, 1.0, 0.9)) + (0, 6, 24))[depth > 0]
    return Image.fromarray(picture.clip(0, 255).astype("u1")).reduce(OVERSAMPLING)


if __name__ == "__main__":
    paint().save(TARGET, optimize=True)
