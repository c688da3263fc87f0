"""Solves Poisson equations on a grid, by conjugate gradients preconditioned with multigrid."""

from clarion.fields.pressure.solver import PressureSolver

__all__ = ["PressureSolver"]
