"""Runs a gas: chooses the length of its steps, and queues each."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clarion.particles._core.solver import Solver
from clarion.particles.volumes.grid import GasGrid

if TYPE_CHECKING:
    from clarion.particles._core.run import Run
    from clarion.particles._solvers.gas.model import Gas


class GasSolver(Solver):
    model: Gas

    def _attach(self, run: Run) -> None:
        self._gas = GasGrid(self.context, self.model.bounds, self.model.spacing)
        self._gas.closed = self.model.closed
