"""Prints Taichi's milliseconds for a Lorenz step: python taichi_lorenz.py {cpu,cuda} PARTICLES"""

import sys
import timeit

import numpy as np
import taichi as ti
from lorenz_reference import DT, check

arch, count = sys.argv[1], int(sys.argv[2])
ti.init(arch=getattr(ti, arch), device_memory_GB=8, log_level="error", enable_fallback=False)
state = ti.Vector.field(4, ti.f32, count, layout=ti.Layout.SOA)


@ti.func
def flow(p):
    return ti.Vector([10 * (p.y - p.x), p.x * (28 - p.z) - p.y, p.x * p.y - 8 / 3 * p.z])


@ti.kernel
def scatter():
    for i in state:
        state[i] = 40 * ti.Vector([ti.random(), ti.random(), ti.random(), ti.random()]) - 20


@ti.kernel
def step(dt: ti.f32):
    for i in state:
        p = state[i].xyz
        a = flow(p)
        b = flow(p + 0.5 * dt * a)
        c = flow(p + 0.5 * dt * b)
        p += dt / 6 * (a + 2 * b + 2 * c + flow(p + dt * c))
        state[i] = ti.Vector([p.x, p.y, p.z, state[i].w + dt])


def sample():
    return np.array([state[i].to_numpy()[:3] for i in range(0, count, count // 100)])


def twenty_steps():
    for _ in range(20):
        step(DT)
    ti.sync()


scatter()
before = sample()
step(DT)
check(before, sample())
print(np.median(timeit.repeat(twenty_steps, number=1, repeat=8)[1:]) / 20 * 1e3)
