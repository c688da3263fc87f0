"""Prints Taichi's milliseconds for a substep of MLS-MPM: python taichi_mpm.py {cpu,cuda} SIDE SUBSTEPS

A block of SIDE³ neo-Hookean particles, eight to a cell and in their cells' order, falls through a dense grid that is
twice as wide.
"""

import sys
import timeit

import numpy as np
import taichi as ti

arch, side, substeps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
ti.init(arch=getattr(ti, arch), log_level="error", enable_fallback=False)
CELL, DENSITY, MU, LAMBDA, ROUNDS = 1 / side, 1000.0, 4e4, 6e4, 4
DT = 0.3 * CELL / ((LAMBDA + 2 * MU) / DENSITY) ** 0.5

position, velocity = (ti.Vector.field(3, float, side**3) for _ in range(2))
affine, deformation = (ti.Matrix.field(3, 3, float, side**3) for _ in range(2))
momentum, mass = ti.Vector.field(3, float, (side,) * 3), ti.field(float, (side,) * 3)


@ti.func
def stencil(point):
    base = int(point / CELL - 0.5)
    f = point / CELL - base
    return base, f, ti.Matrix.rows([0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2])


@ti.kernel
def substep():
    for node in ti.grouped(mass):
        momentum[node], mass[node] = ti.Vector.zero(float, 3), 0
    for p in position:
        base, f, w = stencil(position[p])
        one = ti.Matrix.identity(float, 3)
        deformed = (one + DT * affine[p]) @ deformation[p]
        deformation[p] = deformed
        stress = MU * (deformed @ deformed.transpose() - one) + LAMBDA * ti.log(deformed.determinant()) * one
        slope = affine[p] - DT * 4 / (CELL * CELL * DENSITY) * stress
        for o in ti.static(ti.grouped(ti.ndrange(3, 3, 3))):
            weight = w[o[0], 0] * w[o[1], 1] * w[o[2], 2]
            momentum[base + o] += weight * (velocity[p] + slope @ ((o - f) * CELL))
            mass[base + o] += weight
    for node in ti.grouped(mass):
        if mass[node] > 0:
            v = momentum[node] / mass[node] + DT * ti.Vector([0, 0, -9.81])
            momentum[node] = ti.select(((node < 3) & (v < 0)) | ((node > side - 4) & (v > 0)), 0, v)
    for p in position:
        base, f, w = stencil(position[p])
        v, gradient = ti.Vector.zero(float, 3), ti.Matrix.zero(float, 3, 3)
        for o in ti.static(ti.grouped(ti.ndrange(3, 3, 3))):
            share = w[o[0], 0] * w[o[1], 1] * w[o[2], 2] * momentum[base + o]
            v += share
            gradient += 4 / CELL * share.outer_product(o - f)
        velocity[p], affine[p] = v, gradient
        position[p] += DT * v


def one_round():
    for _ in range(substeps):
        substep()
    ti.sync()


cells = np.indices((side // 2,) * 3).reshape(3, -1).T
corners = np.indices((2, 2, 2)).reshape(3, -1).T
position.from_numpy(((cells[:, None] + (corners + 0.5) / 2).reshape(-1, 3) * CELL + 0.25).astype("f4"))
deformation.from_numpy(np.broadcast_to(np.eye(3, dtype="f4"), (side**3, 3, 3)).copy())
times = timeit.repeat(one_round, number=1, repeat=ROUNDS)
assert np.isclose(velocity.to_numpy()[:, 2].mean(), -9.81 * ROUNDS * substeps * DT, rtol=0.01), "it should fall freely"
print(np.median(times[1:]) / substeps * 1e3)
