"""The Mandelbrot set, in bands that all the devices share: python examples/mandelbrot.py [--double]"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

import clarion

WIDTH, HEIGHT, BAND = 960, 640, 16
CENTER = (-0.743643887037151, 0.131825904205330)
DOUBLE = "--double" in sys.argv
# Doubles zoom in to where floats could not tell one pixel from the next.
VIEW_WIDTH, STEPS = (3e-8, 3000) if DOUBLE else (0.012, 600)


def set_up(ctx):
    program = ctx.program(Path(__file__).with_suffix(".cl"), defines={"USE_DOUBLE": DOUBLE})
    band = ctx.empty((BAND, WIDTH), clarion.uchar4)
    return program.paint[WIDTH, BAND].bind(pixel_size=VIEW_WIDTH / WIDTH, steps=STEPS, pixels=band), band


def paint_band(top):
    paint, band = pool.state
    paint(corner=(CENTER[0] - VIEW_WIDTH / 2, CENTER[1] + (HEIGHT / 2 - top) * VIEW_WIDTH / WIDTH))
    return band.read(), pool.context.device


with clarion.Pool(clarion.devices(extensions=["cl_khr_fp64"] if DOUBLE else []), setup=set_up) as pool:
    bands, painters = zip(*pool.map(paint_band, range(0, HEIGHT, BAND)), strict=True)

for device, count in Counter(painters).items():
    print(f"{count} bands on {device.name}")
path = Path(tempfile.mkdtemp()) / "mandelbrot.png"
Image.fromarray(np.concatenate(bands)).save(path)
print(f"Saved the picture to {path}")
