"""Pressure matrices of made-up liquids, and their solutions in float64. Arrays are indexed [z, y, x]."""

import numpy as np

from clarion.fields.grid import Grid
from clarion.fields.pressure import PressureSolver

AXES = (2, 1, 0)


class Problem:
    """`depth(x, y, z)` is positive in the liquid. `opening(axis, x, y, z)` is the open share of a cell's low face."""

    def __init__(self, shape, depth, opening=lambda *_: 1.0):
        self.grid = Grid((0, 0, 0), 1.0, shape)
        z, y, x = self.places = np.indices(shape[::-1])
        inner = np.pad(np.ones(np.subtract(x.shape, 2), bool), 1)
        level = depth(x, y, z) + np.zeros(x.shape)
        wet = inner & (level > 0)
        self.couplings, diagonal = np.zeros((3, *x.shape), "f4"), np.zeros(x.shape, "f4")
        for number, axis in enumerate(AXES):
            share = (opening(number, x, y, z) * (inner & np.roll(inner, 1, axis))).astype("f4")
            self.couplings[number] = share * (wet & np.roll(wet, 1, axis))
            for shift, face in (1, share), (-1, np.roll(share, -1, axis)):
                beyond = np.roll(level, shift, axis)
                to_surface = np.where(beyond > 0, 1, np.clip(level / np.maximum(level - beyond, 1e-9), 0.01, 1))
                diagonal += wet * face / to_surface
        self.diagonal, self.unknown = diagonal, diagonal > 0
        near = self.unknown
        for axis in AXES:
            near = near | np.roll(near, 1, axis) | np.roll(near, -1, axis)
        self.active = near.reshape(shape[2] // 8, 8, shape[1] // 8, 8, -1, 8).any((1, 3, 5))
        self.in_active = self.active.repeat(8, 0).repeat(8, 1).repeat(8, 2)

    def times(self, x):
        product = self.diagonal * x.astype("f8")
        for couplings, axis in zip(self.couplings.astype("f8"), AXES, strict=True):
            product -= couplings * np.roll(x, 1, axis) + np.roll(couplings * x, -1, axis)
        return product

    def rhs(self, seed=0):
        """The divergence of a fall, with noise."""
        noise = np.random.default_rng(seed).normal(size=self.couplings.shape) * 0.1
        noise[2] -= 1
        flux = self.couplings * noise
        return sum(each - np.roll(each, -1, axis) for each, axis in zip(flux, AXES, strict=True)).astype("f4")

    def exact(self, rhs, extra=lambda x: 0):
        """By conjugate gradients with only the diagonal as a preconditioner."""
        scale = self.unknown / np.where(self.unknown, self.diagonal, 1).astype("f8")
        x, residual = np.zeros(rhs.shape), rhs * self.unknown.astype("f8")
        direction, alignment = scale * residual, np.vdot(scale * residual, residual)
        goal = 1e-13 * alignment
        for _ in range(5000):
            if alignment <= goal:
                return x
            product = self.times(direction) + extra(direction)
            step = alignment / np.vdot(direction, product)
            x, residual = x + step * direction, residual - step * product
            alignment, before = np.vdot(scale * residual, residual), alignment
            direction = scale * residual + alignment / before * direction
        raise AssertionError("the reference did not converge")

    def upload(self, ctx, field):
        """Inactive tiles hold nothing of use."""
        return ctx.buffer(np.where(self.in_active, field, np.nan).astype("f4").ravel())

    def solver(self, ctx, solver=None):
        solver = solver or PressureSolver(ctx, self.grid)
        self.upload(ctx, self.couplings).copy_to(solver.couplings)
        self.upload(ctx, self.diagonal).copy_to(solver.diagonal)
        solver.prepare(ctx.buffer(self.active.astype("u4").ravel()))
        return solver

    def solve(self, ctx, solver, rhs, guess=0, **options):
        x = self.upload(ctx, guess)
        solver.solve(self.upload(ctx, rhs), x, **options)
        solver.check()
        return np.where(self.in_active, x.read().reshape(rhs.shape), 0)


def cases(shape):
    """Makers of problems, by name."""
    across, deep, high = shape

    def waves(x, y, z):
        return high * (0.6 + 0.15 * np.sin(9 * x / across) * np.cos(5 * y / deep)) - z

    def cut(axis, x, y, z):
        distance = np.hypot(x - across / 2 - 0.5 * (axis == 0), z - high / 4 - 0.5 * (axis == 2))
        return np.clip(distance - high / 5, 0, 1) ** 6

    def baffles(axis, x, y, z):
        """Walls of no thickness, with gaps at alternate ends."""
        wall = across // 5 | 1
        return ~((axis == 0) & (x % wall == 0) & np.where(x // wall % 2, y > 3, y < deep - 4))

    def cup(axis, *cell):
        """A round wall of no thickness."""
        x, y, z = np.array([cell, [each - (number == axis) for number, each in enumerate(cell)]]).swapaxes(0, 1)
        is_inside = np.hypot(np.hypot(x - 0.49 * across, y - 0.51 * deep), np.minimum(z - 0.45 * high, 0)) < deep / 3
        return is_inside[0] == is_inside[1]

    def drops(x, y, z):
        return np.sin(0.9 * x) * np.sin(0.7 * y + 1) * np.sin(0.8 * z) - 0.3

    return {
        "pool": lambda: Problem(shape, lambda x, y, z: high * 3 // 4 + 0.001 - z),
        "waves": lambda: Problem(shape, waves),
        "sheet": lambda: Problem(shape, lambda x, y, z: 0.9 - abs(waves(x, y, z))),
        "film": lambda: Problem(shape, lambda x, y, z: 2.7 - z),
        "drops": lambda: Problem(shape, drops),
        "cut cells": lambda: Problem(shape, waves, cut),
        "baffles": lambda: Problem(shape, waves, baffles),
        "cup": lambda: Problem(shape, waves, cup),
    }
