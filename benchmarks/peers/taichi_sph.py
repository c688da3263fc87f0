"""Prints Taichi's milliseconds for an SPH step: python taichi_sph.py {cpu,cuda} SIDE STEPS_IN_A_ROUND

A weakly compressible dam break: a 1 m cube of SIDE**3 particles in a 3 x 1 x 2 m tank, with a support radius of two
spacings, a counting sort every step, and walls that only clamp.
"""

import sys
import time

import numpy as np
import taichi as ti


def sph(side):
    n, spacing, sound = side**3, 1 / side, 40.0
    h, mass, dt = 2 * spacing, 1000 * spacing**3, 0.375 * spacing / sound
    norm = 8 / (np.pi * h**3)
    nx, ny, nz = (int(length / h) + 3 for length in (3, 1, 2))
    x, v, sorted_x, sorted_v = (ti.Vector.field(3, ti.f32, n) for _ in range(4))
    pressure, rank, start = ti.field(ti.f32, n), ti.field(ti.i32, n), ti.field(ti.i32, nx * ny * nz + 1)
    lattice = np.indices((side,) * 3).reshape(3, -1).T + 0.5
    x.from_numpy(((lattice + np.random.default_rng(0).uniform(-0.1, 0.1, lattice.shape)) * spacing).astype("f4"))

    @ti.func
    def cell(p):
        c = ti.cast(p / h, ti.i32) + 1
        return (c.x * ny + c.y) * nz + c.z

    @ti.kernel
    def count():
        for c in start:
            start[c] = 0
        for i in x:
            rank[i] = ti.atomic_add(start[cell(x[i]) + 1], 1)

    @ti.kernel
    def serial_scan():
        ti.loop_config(serialize=True)
        for c in range(nx * ny * nz):
            start[c + 1] += start[c]

    @ti.kernel
    def solve():
        for i in x:
            j = start[cell(x[i])] + rank[i]
            sorted_x[j], sorted_v[j] = x[i], v[i]
        for i in x:
            p, total = sorted_x[i], 0.0
            home = cell(p)
            for a, b in ti.static(ti.ndrange((-1, 2), (-1, 2))):
                row = home + (a * ny + b) * nz
                for j in range(start[row - 1], start[row + 2]):
                    r2 = (p - sorted_x[j]).norm_sqr()
                    if r2 < h * h:
                        q = ti.sqrt(r2) / h
                        total += 2 * (1 - q) ** 3 - 8 * ti.max(0.5 - q, 0.0) ** 3
            density = ti.max(total * mass * norm, 1000.0)
            pressure[i] = 1000 * sound**2 / 7 * ((density / 1000) ** 7 - 1) / density**2
        for i in x:
            p, u, own, acceleration = sorted_x[i], sorted_v[i], pressure[i], ti.Vector([0.0, 0.0, -9.81])
            home = cell(p)
            for a, b in ti.static(ti.ndrange((-1, 2), (-1, 2))):
                row = home + (a * ny + b) * nz
                for j in range(start[row - 1], start[row + 2]):
                    d = p - sorted_x[j]
                    r2 = d.norm_sqr()
                    if 1e-14 < r2 < h * h:
                        r = ti.sqrt(r2)
                        slope = norm / h * (24 * ti.max(0.5 - r / h, 0.0) ** 2 - 6 * (1 - r / h) ** 2) / r
                        closing = ti.min((u - sorted_v[j]).dot(d), 0.0)
                        viscous = -0.02 * h * sound / 1000 * closing / (r2 + 0.01 * h * h)
                        acceleration -= mass * (own + pressure[j] + viscous) * slope * d
            u += dt * acceleration
            free = p + dt * u
            x[i] = ti.math.clamp(free, spacing / 2, ti.Vector([3.0, 1.0, 2.0]) - spacing / 2)
            v[i] = ti.select(x[i] == free, u, 0.0)

    executor = ti.algorithms.PrefixSumExecutor(start.shape[0]) if ON_GPU else None

    def step():
        count()
        executor.run(start) if executor else serial_scan()
        solve()

    return step, x, v


arch, side = sys.argv[1], int(sys.argv[2])
ON_GPU = arch == "cuda"
ti.init(arch=getattr(ti, arch), device_memory_GB=8, log_level="error", enable_fallback=False)
step, positions, velocities = sph(side)
repeats, times = int(sys.argv[3]), []
for _ in range(6):
    began = time.perf_counter()
    for _ in range(repeats):
        step()
    ti.sync()
    times.append((time.perf_counter() - began) / repeats)
assert 0.4 < positions.to_numpy()[:, 2].mean() < 0.55 and np.abs(velocities.to_numpy()).max() < 40
print(np.median(times[1:]) * 1e3)
