"""Prints Numba's milliseconds for a Lorenz step: python numba_lorenz.py PARTICLES"""

import sys
import timeit

import numba
import numpy as np
from lorenz_reference import DT, check
from numpy import float32 as f4


@numba.njit(fastmath=True, inline="always")
def flow(x, y, z):
    return f4(10) * (y - x), x * (f4(28) - z) - y, x * y - f4(8 / 3) * z


@numba.njit(parallel=True, fastmath=True)
def step(xs, ys, zs, ages, dt):
    half, sixth, two = f4(0.5) * dt, dt / f4(6), f4(2)
    for i in numba.prange(len(xs)):
        x, y, z = xs[i], ys[i], zs[i]
        ax, ay, az = flow(x, y, z)
        bx, by, bz = flow(x + half * ax, y + half * ay, z + half * az)
        cx, cy, cz = flow(x + half * bx, y + half * by, z + half * bz)
        dx, dy, dz = flow(x + dt * cx, y + dt * cy, z + dt * cz)
        xs[i] = x + sixth * (ax + two * (bx + cx) + dx)
        ys[i] = y + sixth * (ay + two * (by + cy) + dy)
        zs[i] = z + sixth * (az + two * (bz + cz) + dz)
        ages[i] += dt


rng = np.random.default_rng(0)
arrays = [rng.uniform(-20, 20, int(sys.argv[1])).astype("f4") for _ in range(4)]
before = np.column_stack(arrays[:3])
step(*arrays, f4(DT))
check(before, np.column_stack(arrays[:3]))
print(np.median(timeit.repeat(lambda: step(*arrays, f4(DT)), number=20, repeat=8)[1:]) / 20 * 1e3)
