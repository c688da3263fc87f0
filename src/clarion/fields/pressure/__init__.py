"""Solves Poisson equations on a grid, by conjugate gradients preconditioned with multigrid.

Coarse levels sum the coefficients, so they keep thin walls. The host never waits: it queues a few more iterations than
recent solves needed, and the spare ones do nothing. It reads those counts two solves late.
"""

from clarion.fields.pressure.solver import PressureSolver

__all__ = ["PressureSolver"]
