"""Prints Clarion's milliseconds for a 1080p Lorenz frame: python clarion_lorenz.py PARTICLES LAST_PICTURE.npy

It uses only what the last release has too.
"""

import sys
import timeit

import numpy as np

import clarion
from clarion.scene import Player, Scene

ctx = clarion.Context()
player = Player(ctx, Scene("lorenz"), size=(1920, 1080), particles=int(sys.argv[1]))


def ten_frames():
    for _ in range(10):
        player.step()
    ctx.finish()


times = timeit.repeat(ten_frames, number=1, repeat=6)[1:]
np.save(sys.argv[2], player.renderer.read())
print(np.median(times) / 10 * 1e3)
