"""A quaternion Julia set with soft shadows, all described by one nested struct. Drag to orbit; Space pauses."""

from pathlib import Path

import numpy as np

from clarion import render

camera = render.Camera(position=(0.9, -3.7, 2.9), target=(0, 0, -0.15), fov=28, orbit=6)
sun = np.array([-0.5, -0.55, 0.65])
config = {
    "fractal": {"iterations": 11, "shell": (0.9, 0.3, 0.045), "core": (0.02, 0.36, 0.6)},
    "sun": {"direction": sun / np.linalg.norm(sun), "color": (3.2, 2.7, 2.1), "softness": 0.04},
    "floor": {"height": -1.1, "color": (0.035, 0.045, 0.07)},
    "sky": (0.4, 0.6, 1.0),
}

with render.Window("Quaternion Julia set", (960, 640), camera=camera) as window:
    program = window.context.program(Path(__file__).with_suffix(".cl"))
    for _ in window:
        sway = np.sin(window.time * np.array([0.23, 0.31, 0.17, 0.13]))
        config["fractal"]["c"] = (0.58, 0.12, 0.12, -0.45) + 0.1 * sway
        config["fractal"]["cut"] = np.sin(0.12 * window.time) ** 4  # it starts open, then closes and opens again
        config["camera"] = {"position": window.view.position, "rays": np.linalg.inv(window.view.matrix[:, :3])}

        # A CPU supersamples only while paused.
        config["samples_across"] = 2 if window.context.device.kind == "gpu" or window.paused else 1
        with window.canvas() as image:
            program.paint[window.size](image, config)
